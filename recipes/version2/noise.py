"""Surface noise that leaves a text's labels unchanged."""

import random
import re
from collections.abc import Callable

from emotune.training.noise import ASRNoiseAugmenter

_LONG_WORD = re.compile(r"\b[A-Za-z]{4,}\b")
_PROSE = re.compile(r"""[A-Za-z\s.,!?'’"-]+""")  # no rating, emoticon or emoji, which may decide the label
_MIN_TRANSCRIPT_WORDS = 6  # a word error in a shorter text too often changes its meaning
_TRANSCRIPT_RATE = 0.1


def add_typos(text: str, rng: random.Random) -> str:
    """Delete, double, transpose or replace a letter in one word, and in a tenth of the others."""

    def misspell_word(word: str) -> str:
        index = rng.randrange(1, len(word) - 1)
        first, second = word[index], word[index + 1]
        replacement = rng.choice([second, first * 2 + second, second + first, rng.choice("aeiou") + second])
        return word[:index] + replacement + word[index + 2 :]

    text = _LONG_WORD.sub(lambda match: misspell_word(match[0]) if rng.random() < 0.1 else match[0], text)
    return _replace_random_word(text, rng, misspell_word)


def stretch_word(text: str, rng: random.Random) -> str:
    def repeat_letter(word: str) -> str:
        index = rng.choice([*(match.start() for match in re.finditer("[aeiou]", word)), len(word) - 1])
        return word[:index] + word[index] * rng.randint(2, 5) + word[index:]

    return _replace_random_word(text, rng, repeat_letter)


def add_capitals(text: str, rng: random.Random) -> str:
    return text.upper() if rng.random() < 0.5 else _replace_random_word(text, rng, str.upper)


def add_hashtag(text: str, rng: random.Random) -> str:
    """Join the last one to three words into a hashtag."""
    pattern = rf"(?<!\S)(?:[A-Za-z]+ ){{0,{rng.randrange(3)}}}[A-Za-z]+[.!]*$"
    return re.sub(pattern, lambda match: "#" + match[0].replace(" ", "").rstrip(".!"), text)


def remove_punctuation(text: str, _rng: random.Random) -> str:
    if not _PROSE.fullmatch(text):
        return text.lower()
    return " ".join(re.sub(r"[^a-z]", " ", re.sub("['’]", "", text.lower())).split()) or text


def add_noise(text: str, rng: random.Random, rate: float, add_word_errors: ASRNoiseAugmenter) -> str:
    """Apply one kind of surface noise with probability `rate`, or else sometimes transcription errors."""
    if rng.random() < rate:
        transforms = (add_typos, stretch_word, add_capitals, add_hashtag, remove_punctuation)
        return rng.choices(transforms, weights=(3, 1, 1, 1, 3))[0](text, rng)
    if (
        rng.random() < _TRANSCRIPT_RATE
        and _PROSE.fullmatch(text)
        and len(text.split()) >= _MIN_TRANSCRIPT_WORDS
    ):
        return add_word_errors(text, rng)
    return text


def _replace_random_word(text: str, rng: random.Random, transform: Callable[[str], str]) -> str:
    if not (matches := list(_LONG_WORD.finditer(text))):
        return text
    match = rng.choice(matches)
    return text[: match.start()] + transform(match[0]) + text[match.end() :]
