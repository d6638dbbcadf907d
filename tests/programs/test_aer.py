import itertools
import re

import dspy
import pytest

import emotune
from emotune.lm.client.labels import LabelPrediction
from emotune.programs.baselines import RandomExamples, ZeroShotTurns
from emotune.programs.voting import combine_predictions, find_majority_label, is_majority_final
from tests.fakes import create_scripted_lm
from tests.lm.helpers import ADAPTERS, SMALL_LM

FURIOUS = "This is outrageous, I am furious with you."
TEXT = "That is outrageous and I am furious."
PARAPHRASES = [f"I am livid with you, this is {word}." for word in ("shameful", "appalling", "vile", "awful")]


def create_paper_aer(examples, votes, paraphrases=PARAPHRASES, **settings):
    lms = {
        "lm": create_scripted_lm(votes),
        "paraphrase_lm": create_scripted_lm(paraphrases, "scripted/writer"),
    }
    return emotune.AER(examples, paper=True, **lms, **settings)


def extract_examples(prompt):
    return re.findall(r'^Text: "(.*)"\s+Emotion: (\w+)', prompt, re.M)


def test_rounds_differ_only_in_nearest_example_wording(examples):
    program = create_paper_aer(examples, ["glad", "cross", "scared", "cross", "cross"])
    result = program(text=TEXT)
    assert (result.emotion, result.votes) == ("cross", {"glad": 1, "cross": 3, "scared": 1})
    assert (result.lm_calls, result.confidence, result.candidates) == (9, None, [])
    rounds = list(map(extract_examples, program.named_lm.engine.prompts))
    assert [each[-1] for each in rounds] == [(text, "cross") for text in [FURIOUS, *PARAPHRASES]]
    assert all(each[:-1] == rounds[0][:-1] for each in rounds)
    assert sorted(label for _, label in rounds[0]) == ["cross", "glad", "scared"]
    assert "%" not in program.named_lm.engine.prompts[0]


def test_voting_stops_early_and_paraphrases_are_cached(examples):
    assert create_paper_aer(examples, "glad")(text=TEXT).lm_calls == 3 + 2
    again = create_paper_aer(examples, "glad")
    assert again(text=TEXT).lm_calls == 3
    assert not again.paraphrase_lm.engine.prompts


def test_early_stopping_preserves_majority():
    stopped_early = 0
    for votes in itertools.product("abc", repeat=5):
        vote_count = next(
            n for n in range(1, 6) if is_majority_final(list(map(LabelPrediction, votes[:n])), 5 - n)
        )
        assert find_majority_label(votes[:vote_count]) == find_majority_label(votes)
        stopped_early += vote_count < 5
    assert stopped_early
    assert find_majority_label(["b", "a", "a", "b"]) == "b"


def test_default_averages_scores_and_paper_mode_counts_votes():
    choices = [LabelPrediction("a", {"a": 0.55, "b": 0.45})] * 2 + [
        LabelPrediction("b", {"a": 0.1, "b": 0.9})
    ]
    assert combine_predictions(choices, by_majority=False) == ("b", pytest.approx({"a": 0.4, "b": 0.6}))
    assert combine_predictions(choices, by_majority=True).label == "a"


def test_duplicate_or_drifted_paraphrase_skips_round(examples):
    paraphrases = [f'"{FURIOUS.upper()}"', "I am so happy, I love you all!", PARAPHRASES[0], PARAPHRASES[0]]
    program = create_paper_aer(examples, ["glad", "cross"], paraphrases)
    assert program(text=TEXT).votes == {"glad": 1, "cross": 1}
    assert extract_examples(program.named_lm.engine.prompts[1])[-1] == (PARAPHRASES[0], "cross")


def test_off_list_answer_gives_no_vote(examples):
    result = create_paper_aer(examples, "peckish", rounds=2)(text=TEXT)
    assert (result.emotion, result.votes, result.confidence) == (None, {}, None)
    assert "did not choose" in result.error


def test_context_has_latest_turns_of_same_conversation(examples):
    lines = [("a", "Ann", "first of a"), ("b", "Bob", "first of b"), ("a", "Cy", "second of a")]
    lines += [("a", "Ann", "third of a"), ("a", "Cy", "the target"), ("a", "Ann", "a later turn")]
    program = create_paper_aer(examples, "glad", context=2, rounds=1)
    program.predict_many([dict(zip(("conversation", "speaker", "text"), row, strict=True)) for row in lines])
    [prompt] = [prompt for prompt in program.named_lm.engine.prompts if prompt.endswith('"the target"')]
    assert re.findall("^Earlier: (.*)", prompt, re.M) == ["Cy: second of a", "Ann: third of a"]
    assert "Speaker: Cy" in prompt


def test_oversized_context_drops_oldest_turns(examples):
    def respond(prompt):
        return dspy.lm15.ContextLengthError("too long") if prompt.count("Earlier") > 2 else "cross"

    program = create_paper_aer(examples, respond, rounds=1)
    assert program(text=TEXT, context=[f"turn {n}" for n in range(8)]).emotion == "cross"
    assert re.findall(r"turn \d", program.named_lm.engine.prompts[-1]) == ["turn 6", "turn 7"]


@pytest.mark.parametrize("build", [emotune.AER, emotune.EICL])
def test_encoder_weights_same_speaker_most(build):
    program, earlier = build(labels="four"), [("Ann", "I hate you, you ruined everything!")] * 3
    same_speaker, other, alone = (
        program(text="Fine.", speaker=speaker, context=context).probabilities["angry"]
        for speaker, context in (("Ann", earlier), ("Bob", earlier), ("Ann", []))
    )
    assert same_speaker > other > alone


def test_context_weights_are_fitted_to_examples(examples):
    """In these examples, a neutral reply always has the label of the other speaker's turn."""
    rows = [
        {"conversation": f"{n}/{index}", "speaker": speaker, "text": text, "label": example["label"]}
        for n in range(20)
        for index, example in enumerate(examples)
        for speaker, text in (
            ("Ann", example["text"]),
            ("Bob", f"The number is {(n * 131 + index * 977) % 4001}."),
        )
    ]
    program = emotune.AER(rows)
    for earlier, emotion in (("I am so angry with them!", "cross"), ("I'm terrified.", "scared")):
        result = program(text="The number is 5.", speaker="Bob", context=[("Ann", earlier)])
        assert result.emotion == emotion and result.confidence > 0.7


def test_other_examples_have_most_probable_labels():
    result = emotune.AER(labels="goemotions")(text="I'm so sorry, I feel terrible about it.")
    ranked_labels = sorted(result.probabilities, key=result.probabilities.get, reverse=True)
    nearest, *others = [demo.label for demo in result.demos]
    assert others == [label for label in ranked_labels if label != nearest][:3]


def test_baselines_query_once(examples):
    lms = {"lm": create_scripted_lm("glad"), "paraphrase_lm": create_scripted_lm("", "scripted/writer")}
    assert ZeroShotTurns(examples, **lms)(text=TEXT, context=["Well?"]).lm_calls == 1
    assert RandomExamples(examples, rounds=1, **lms)(text=TEXT).votes == {"glad": 1}
    zero_shot_prompt, random_prompt = lms["lm"].engine.prompts
    assert "Well?" in zero_shot_prompt and not extract_examples(zero_shot_prompt)
    assert sorted(label for _, label in extract_examples(random_prompt)) == ["cross", "glad", "scared"]


@pytest.mark.parametrize("adapter", ADAPTERS[:2])
def test_real_model_votes_deterministically(examples, adapter):
    program = emotune.AER(examples, lm=SMALL_LM, escalate="all", blend=0.2, rounds=3)
    with dspy.context(adapter=adapter):
        result = program(text=TEXT, speaker="Ann", context=[("Bob", "We lost your order.")])
        again = program(text=TEXT, speaker="Ann", context=[("Bob", "We lost your order.")])
    assert (result.emotion, result.decided_by) == ("cross", "lm")
    assert result.lm_calls == again.lm_calls + 2 == sum(result.votes.values()) + 2
    assert result.probabilities == again.probabilities
