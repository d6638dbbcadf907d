"""DSPy's instruction optimizers, each proposing one known instruction."""

import dspy
from dspy.utils import DummyLM

BETTER_INSTRUCTION = "Read between the lines."


def run_mipro(student, trainset, lm, metric, trial_count=4):
    proposer = DummyLM([{"proposed_instruction": BETTER_INSTRUCTION}] * 20)
    tuner = dspy.MIPROv2(
        metric, proposer, lm, auto=None, num_candidates=2, num_threads=4, max_bootstrapped_demos=1
    )
    disabled_features = dict.fromkeys(("minibatch", "program_aware_proposer", "data_aware_proposer"), False)
    return tuner.compile(
        student, trainset=trainset[:4], valset=trainset[4:], num_trials=trial_count, **disabled_features
    )


def run_gepa(student, trainset, lm, metric, max_metric_calls=40):
    def propose_instructions(candidate, reflective_dataset, components_to_update):
        assert all(reflective_dataset[name] for name in components_to_update)
        return dict.fromkeys(components_to_update, BETTER_INSTRUCTION)

    tuner = dspy.GEPA(
        metric, max_metric_calls=max_metric_calls, instruction_proposer=propose_instructions, num_threads=4
    )
    return tuner.compile(student, trainset=trainset[:4], valset=trainset[4:])
