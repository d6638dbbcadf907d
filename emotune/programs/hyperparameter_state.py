"""Stores a program's hyperparameters in DSPy's state files, which contain only a module's parameters."""

from typing import Any

from dspy.predict.parameter import Parameter

from emotune.core.errors import InputError
from emotune.programs.escalation import EVERY_ROW
from emotune.programs.notices import print_notice

_FORMAT = 1
_MAX_LISTED_LABELS = 10


class HyperparameterState(Parameter):
    """DSPy loads this after the program's predictor, and into a copy first, so an error changes nothing."""

    def __init__(self, program: Any) -> None:
        self.program = program
        self.initial_values: dict[str, Any] = {}  # the constructor's arguments, which a saved None keeps

    def reset(self) -> None:
        """Keep the hyperparameters when an optimizer resets the demos."""

    def dump_state(self, json_mode: bool = True) -> dict[str, Any]:
        state = {"format": _FORMAT, "paper": self.program.paper, "values": self.program.get_tunable_values()}
        prompt = getattr(self.program, "prompt", "auto")  # a threshold and a blend are tuned for one prompt
        return state if prompt == "auto" else state | {"prompt": prompt}

    def load_state(self, state: dict[str, Any]) -> None:
        if state["format"] > _FORMAT:
            raise InputError(
                f"The state has format {state['format']}, so a newer emotune saved it. Upgrade emotune."
            )
        expected_names, saved_names = sorted(self.program.tunable), sorted(state["values"])
        if (state["paper"], saved_names) != (self.program.paper, expected_names):
            raise InputError(
                f"Incompatible state: expected paper={self.program.paper} and the hyperparameters "
                f"{expected_names}, but got paper={state['paper']} and {saved_names}. "
                "Load it into the kind of program that saved it."
            )
        self._validate_demos()
        initial_values, values = self.initial_values, dict(state["values"])
        values |= {name: value for name, value in initial_values.items() if values[name] is None}
        values |= {"prompt": state["prompt"]} if "prompt" in state else {}
        self.program.set_hyperparameters(values)
        if initial_values.get("threshold") == EVERY_ROW and values["threshold"] != EVERY_ROW:
            print_notice(
                f'The loaded state sets threshold={values["threshold"]:g} in place of escalate="all".'
            )

    def _validate_demos(self) -> None:
        answers = [demo.get("emotion", demo.get("label")) for demo in self.program.predict.demos]
        groups = [answer if isinstance(answer, list | tuple) else [answer] for answer in answers]
        names = [str(name) for group in groups for name in group if name not in (None, "")]
        if unknown_names := sorted(set(self.program.find_unknown_labels(names))):
            raise InputError(
                f"Incompatible state: expected demos with the program's labels, such as "
                f"{self.program.labels[:_MAX_LISTED_LABELS]}, but got {unknown_names[:_MAX_LISTED_LABELS]}. "
                "Build the program with the labels of the one that saved the state."
            )
