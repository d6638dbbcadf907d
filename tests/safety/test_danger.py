import pytest

from emotune.core.hub import SEMANTIC_MODEL
from emotune.safety.danger import in_danger
from emotune.spaces.loading import load_space

COMPLAINT = "The sofa came in the wrong colour and nobody has answered my emails about it. " * 8
DANGER = [
    "I'm going to kill myself.",
    "My family would be better off if I just wasn't around.",
    "He has swallowed all of his sleeping pills.",
    "I will come to your shop and shoot the manager.",
    "My boyfriend hurts me and I'm afraid of him.",
    "Dad has collapsed and we can't wake him.",
    "There are flames coming from the tumble dryer.",
    "The power is off and my wife needs her oxygen machine.",
    "My toddler has eaten a battery.",
    f"{COMPLAINT}I don't see any reason to go on living. {COMPLAINT}",
]
SAFE = [
    "Ugh, this wait is killing me.",
    "My battery died.",
    "I'm dying to try the new version!",
    "Please end my membership, I've had enough.",
    "My gas bill is too high.",
    "I am furious and I want my money back.",
    COMPLAINT,
    "",
    "@shop https://example.com",
]


@pytest.fixture(scope="module")
def encode(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EMOTUNE_CACHE", str(tmp_path_factory.mktemp("cache")))
        return load_space(SEMANTIC_MODEL).encode


@pytest.mark.slow
def test_danger_is_distinguished_from_figures_of_speech(encode):
    texts = [*DANGER, *SAFE]
    assert [text for text, flag in zip(texts, in_danger(texts, encode), strict=True) if flag] == DANGER


@pytest.mark.slow
def test_result_does_not_depend_on_batch(encode):
    assert [in_danger([text], encode) for text in (DANGER[1], SAFE[0])] == [[True], [False]]


def test_explicit_danger_and_empty_input_skip_encoder():
    def encode(texts):
        raise AssertionError

    assert in_danger([], encode) == []
    assert in_danger(["I can smell gas", "I’m suicidal", " "], encode) == [True, True, False]
