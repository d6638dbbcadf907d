import shutil

import numpy as np
import pytest

from emotune.core.errors import InputError
from emotune.core.starter_rows import starter_rows
from emotune.spaces.loading import WEIGHTS_DIRECTORY, load_space
from emotune.spaces.space import LONG_TEXT_CHARACTERS

COMPLAINT = "My parcel is three weeks late and nobody answers my emails."
FILLER_SENTENCES = [
    "The invoice lists two items and one delivery address.",
    "Our office is on the second floor of the east building.",
    "The account was opened in March under the company name.",
    "Deliveries are accepted on weekdays between nine and five.",
]


@pytest.fixture(params=["mini", "tiny"])
def space(request):
    return load_space(request.param)


def predict_label(space, text):
    head = space.heads["goemotions"]
    return head.labels[head(space.encode([text])).argmax()]


def test_vector_is_independent_of_batch(space):
    texts = [row.text for row in starter_rows("support")[::3]] + [COMPLAINT * 40, "😡", "?"]
    individual_vectors = np.vstack([space.encode([text]) for text in texts])
    np.testing.assert_array_equal(space.encode(texts), individual_vectors)


@pytest.mark.parametrize(
    "template",
    [
        "Hi team, {}",
        "{} Thanks",
        "Dear Customer Service,\n\n{}\n\nMany thanks in advance,\nPat Lee",
        "{} thx!",
    ],
)
def test_greeting_and_closing_do_not_change_complaint_vector(space, template):
    np.testing.assert_allclose(*space.encode([COMPLAINT, template.format(COMPLAINT)]), atol=1e-5)


@pytest.mark.parametrize("text", ["Thanks!", "That fixed it, you are a star. Thank you so much!"])
def test_sincere_thanks_are_classified_as_gratitude(space, text):
    assert predict_label(space, text) == "gratitude"


@pytest.mark.parametrize("index", [0, 100, 200])
def test_emotion_is_detected_anywhere_in_long_text(space, index):
    sentences = FILLER_SENTENCES * 50
    sentences.insert(index, "I am absolutely terrified.")
    assert predict_label(space, " ".join(sentences)) == "fear"


def test_long_text_without_filler_is_encoded_about_once(space, monkeypatch):
    text = (
        "I can't believe they cancelled again! I was so looking forward to it, and now I feel awful. "
        "Why does nobody ever tell me anything? My sister is furious too, and I really don't blame her. "
        "We saved for months and I just want to cry. I hate how helpless this makes me feel. "
        "Honestly, I am never trusting them with anything again!"
    )
    expected, encoded, encode = space.encoder([text]), [], space._run_encoder
    monkeypatch.setattr(space, "_run_encoder", lambda texts: encoded.extend(texts) or encode(texts))
    np.testing.assert_allclose(space.encode([text]), expected, atol=1e-6)
    assert len(text) > LONG_TEXT_CHARACTERS and sum(map(len, encoded)) < 1.3 * len(text)


@pytest.mark.parametrize("filler", FILLER_SENTENCES)
def test_single_filler_sentence_is_removed(filler):
    emotional_text = " ".join(["I am absolutely terrified that they will never answer me!"] * 6)
    np.testing.assert_array_equal(*load_space("mini").encode([emotional_text, f"{filler} {emotional_text}"]))


def test_text_beyond_token_limit_affects_vector(space):
    first, second = space.encoder(["." * 600 + " wonderful" * 50, "." * 600 + " horrible" * 50])
    assert np.abs(first - second).max() > 0.05


def test_emoji_are_classified(space):
    assert predict_label(space, "😭😭") in ("sadness", "grief", "disappointment")
    assert predict_label(space, "😂") in ("amusement", "joy")


def test_shipped_weights_are_within_size_limits():
    sizes = {
        name: sum(f.stat().st_size for f in (WEIGHTS_DIRECTORY / name).iterdir())
        for name in ("mini", "roberta")
    }
    assert 1e6 < sizes["mini"] <= 35e6
    assert 1e6 < sizes["roberta"] <= 15e6


def test_damaged_space_is_rejected(tmp_path):
    directory = shutil.copytree(WEIGHTS_DIRECTORY / "mini", tmp_path / "space")
    (directory / "model.onnx").write_bytes(b"cut short")
    with pytest.raises(InputError, match="damaged"):
        load_space(directory)


@pytest.mark.parametrize(
    "text", ["Dear Useless Morons, where is my order?", "Where is my order? Cheers, Scammers"]
)
def test_insult_in_name_position_is_not_stripped(space, text):
    head = space.heads["support"]
    baseline, insulting = head(space.encode(["Where is my order?", text]))[:, head.labels.index("angry")]
    assert insulting > 2 * baseline
