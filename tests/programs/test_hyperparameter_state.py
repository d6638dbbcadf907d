"""DSPy state that one program saved, loaded into a program with other arguments."""

import dspy
import pytest

import emotune
from emotune.core.errors import InputError
from emotune.programs.escalation import EVERY_ROW
from emotune.programs.notices import print_notice


@pytest.mark.parametrize("program_type", [emotune.EICL, emotune.AER])
@pytest.mark.parametrize("field_name", ["emotion", "label"])
def test_demos_with_other_labels_are_refused(program_type, field_name, examples):
    source, target = program_type(examples), program_type(examples, escalate="all")
    source.predict.demos = [dspy.Example({"text": "Hm.", field_name: name}) for name in ("glad", "bored")]
    with pytest.raises(InputError, match=r"such as \['cross', 'glad', 'scared'\], but got \['bored'\]"):
        target.load_state(source.dump_state())
    assert (target.predict.demos, target.threshold) == ([], EVERY_ROW)


@pytest.mark.parametrize("label", ["Glad", "glad; scared", ["glad", "scared"], None])
def test_demos_with_own_labels_in_any_spelling_are_accepted(label, examples):
    source, target = emotune.EICL(examples), emotune.EICL(examples)
    source.predict.demos = [dspy.Example(text="Hm.", label=label)]
    target.load_state(source.dump_state())
    assert target.predict.demos[0]["label"] == label


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"escalate": "all"}, (EVERY_ROW, None)),
        ({"threshold": 0.9, "blend": 0.5}, (0.9, 0.5)),
        ({}, (None, None)),
    ],
)
def test_untuned_state_keeps_escalation_arguments(settings, expected, examples):
    program = emotune.EICL(examples, **settings)
    program.load_state(emotune.EICL(examples, threshold=0.3, blend=0.2).dump_state())
    assert (program.threshold, program.blend) == (0.3, 0.2)
    program.load_state(emotune.EICL(examples).dump_state())
    assert (program.threshold, program.blend) == expected


def test_saved_threshold_replaces_escalate_all_with_notice(examples, capsys):
    print_notice.cache_clear()
    emotune.EICL(examples, escalate="all").load_state(emotune.EICL(examples, threshold=0.3).dump_state())
    assert capsys.readouterr().err.count('threshold=0.3 in place of escalate="all"') == 1
