"""Scoring and generation: the batcher's steps, the label tree and steering."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from emotune.lm.embedded.label_tree import LabelTree
from emotune.lm.embedded.steering import STEERING_OPTION
from emotune.lm.models import make_lm
from emotune.runtime.batcher import StepBatcher
from tests.lm.helpers import SMALL_LM


def test_batcher_limits_memory_and_isolates_failures():
    sizes = []
    batcher = StepBatcher(lambda batch: sizes.append(len(batch)) or batch, max_batch_size=100, max_memory=2)

    def generate_steps(number):
        for _ in range(20):
            yield "work"
        return 1 / number

    with ThreadPoolExecutor(5) as threads:
        failed, *others = [
            threads.submit(batcher.run_steps, generate_steps(number), 1) for number in range(5)
        ]
    assert [job.result() for job in others] == [1, 1 / 2, 1 / 3, 1 / 4] and max(sizes) <= 2
    assert isinstance(failed.exception(), ZeroDivisionError)


def test_labels_with_shared_tokens_split_probability():
    tree = LabelTree([(1,), (1, 2), (3, 4, 5), (3, 4, 6)], endings={0})
    assert (tree.tokens, tree.parents, tree.output_indices) == ((1, 3, 4), (-1, -1, 1), [-1, 0, 2])
    probabilities = [{1: 0.6, 3: 0.2}, {0: 0.1, 2: 0.3}, {5: 0.4, 6: 0.4}]
    logits = np.log([[fork.get(token, 0.9) for token in tree.vocabulary] for fork in probabilities])
    assert tree.compute_probabilities(logits) == pytest.approx([0.75 * 0.25, 0.75 * 0.75, 0.125, 0.125])


def test_steering_bans_favours_and_stops():
    def generate_answer(**steering):
        return make_lm(SMALL_LM)(
            "What is the capital of France?", max_tokens=10, **{STEERING_OPTION: steering}
        )[0]

    assert "Paris" in generate_answer() and "Paris" not in generate_answer(barred="Paris")
    assert "banana" in generate_answer(favoured=["banana"], favour=100.0)
    assert len(generate_answer(until=r"\w+ \w+(?= )").split()) == 2
