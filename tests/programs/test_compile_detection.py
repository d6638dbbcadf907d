import copy
from concurrent.futures import ThreadPoolExecutor

import pytest
from dspy.teleprompt import Teleprompter

import emotune
from emotune.programs.escalation import LM_ALONE


def is_escalating_all(program):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(lambda: program.escalation == LM_ALONE).result()


def test_only_candidates_escalate_and_only_until_compile_ends():
    student, unrelated = emotune.EICL(), emotune.EICL()
    candidates, observed = [], []

    class FailingOptimizer(Teleprompter):
        def compile(self, student):
            candidates.append(copy.deepcopy(student))
            observed.extend(map(is_escalating_all, (candidates[0], student, unrelated)))
            raise RuntimeError

    with pytest.raises(RuntimeError):
        FailingOptimizer().compile(student)
    assert observed == [True, False, False]
    assert not is_escalating_all(candidates[0])
