import random
from difflib import SequenceMatcher

from emotune.training.noise import ASRNoiseAugmenter


def test_word_error_rate_is_about_fifteen_percent():
    words = [f"word{index}" for index in range(2000)]
    noisy_words = ASRNoiseAugmenter(words)(", ".join(words).upper() + "!", random.Random(0)).split()
    edits = SequenceMatcher(None, words, noisy_words, autojunk=False).get_opcodes()
    error_count = sum(
        max(end - start, noisy_end - noisy_start)
        for kind, start, end, noisy_start, noisy_end in edits
        if kind != "equal"
    )
    assert 0.12 < error_count / len(words) < 0.18
    assert set(noisy_words) <= set(words)
