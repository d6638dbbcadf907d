import copy
import stat

import dspy
import pytest

import emotune
from emotune.core.errors import InputError
from emotune.signatures import RecognizeEmotion, SoftExample
from emotune.spaces.space import Space
from tests.fakes import create_scripted_lm, format_response

EXAMPLES = [
    {"text": "My dog won the show and I am overjoyed.", "label": "glad"},
    {"text": "The exam results broke my heart, I cried all night.", "label": "sad"},
]


def test_emotion_retriever_matches_emotion_and_semantic_retriever_matches_topic():
    text = "My dog lost the show and I am miserable."
    assert emotune.EmotionRetriever(EXAMPLES, k=1)(text)[0].label == "sad"
    assert emotune.SemanticRetriever(EXAMPLES, k=1)(text)[0].label == "glad"


def test_soft_labels_match_paper_equation():
    retrieve = emotune.EmotionRetriever(k1=3, alpha=0.2)
    recognize = emotune.EICL(lm="none")
    for demo in retrieve("I can't wait!"):
        probabilities = recognize(text=demo.text).probabilities
        top = sorted(probabilities, key=probabilities.get)[-3:]
        others = {name: 0.2 * probabilities[name] for name in top if name != demo.label}
        assert demo.soft_label == pytest.approx({demo.label: 1 - sum(others.values()), **others}, abs=1e-4)
        assert next(iter(demo.soft_label)) == demo.label


def test_query_is_excluded_from_results(examples):
    retrieve = emotune.EmotionRetriever(examples * 2, k=50)
    results = [demo.text for demo in retrieve(examples[0]["text"].replace(" ", "\xa0", 1) + "\r\n")]
    assert sorted(results) == sorted(row["text"] for row in examples[1:])


def test_bank_is_cached_with_private_permissions(examples, cache_directory, monkeypatch):
    first = emotune.EmotionRetriever(examples)("I am livid.")
    encode, encoded = Space.encode, []
    monkeypatch.setattr(Space, "encode", lambda self, texts: encoded.extend(texts) or encode(self, texts))
    assert emotune.EmotionRetriever(examples)("I am livid.") == first
    assert not {row["text"] for row in examples} & set(encoded)
    assert stat.S_IMODE(cache_directory.stat().st_mode) == 0o700


def test_bank_is_refitted_after_space_version_changes(examples, monkeypatch, capsys):
    first = emotune.EmotionRetriever(examples)
    results = first("I am livid.")
    monkeypatch.setattr(first.bank.space, "identity", "v2")
    assert emotune.EmotionRetriever(examples)("I am livid.") == results
    assert "another version" in capsys.readouterr().err


def test_examples_outside_explicit_labels_are_rejected(examples):
    with pytest.raises(InputError, match="scared"):
        emotune.EmotionRetriever(examples, labels=["cross", "glad"])


@pytest.mark.parametrize("kind", ["EmotionRetriever", "SemanticRetriever"])
def test_retrievers_and_signatures_compose_in_custom_module(examples, kind):
    class RetrievalTriage(dspy.Module):
        def __init__(self):
            self.retrieve = getattr(emotune, kind)(examples, k=2)
            self.predict = dspy.Predict(RecognizeEmotion)

        def forward(self, text):
            soft_examples = [
                SoftExample(text=demo.text, soft_label=demo.soft_label) for demo in self.retrieve(text)
            ]
            return self.predict(
                labels=["cross", "glad"], examples=soft_examples, candidates=[], context=[], text=text
            )

    triage, lm = RetrievalTriage(), create_scripted_lm(lambda prompt: format_response(prompt, "cross"))
    clone = copy.deepcopy(triage)
    with dspy.context(lm=lm):
        assert clone(text="I am furious, this is an outrage.").emotion == "cross"
    assert examples[0]["text"] in lm.engine.prompts[0]
    assert clone.retrieve.bank is triage.retrieve.bank
