"""Both programs and the `large` space, on the real default LM."""

import pytest

import emotune

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_conversions")]

SARCASM = "Oh great, you lost my order for the third time. Brilliant work."
SPANISH = "Estoy encantada con el servicio, muchas gracias por todo."


def test_lm_corrects_sarcasm_and_reads_other_languages():
    program = emotune.EICL(labels="annoyed,delighted", lm="local", escalate="all")
    results = program.predict_many([SARCASM, SPANISH])
    assert [(result.emotion, result.decided_by) for result in results] == [
        ("annoyed", "lm"),
        ("delighted", "lm"),
    ]
    assert results[0].overruled == "delighted" and 0.5 < results[0].confidence < 0.99
    assert program(text=SARCASM).probabilities == results[0].probabilities


def test_descriptions_define_coded_labels():
    labels = {"K1": "The writer is pleased.", "K2": "The writer is afraid."}
    program = emotune.EICL(labels=labels, lm="local", escalate="all", blend=1.0)
    assert [result.emotion for result in program.predict_many(["Lovely!", "I dread it."])] == ["K1", "K2"]


def test_aer_fits_head_to_examples(examples):
    program = emotune.AER(examples, lm="local", escalate="all", blend=1.0)
    result = program(
        text="Someone is trying my door handle.", context=[("Bo", "Are you there?")], speaker="Ann"
    )
    assert (result.emotion, result.decided_by, result.lm_calls) == ("scared", "lm", 1)


def test_large_space_labels_from_examples(examples):
    results = emotune.EICL(examples, space="large").predict_many(
        ["Best purchase all year.", "Pay me back, thieves."]
    )
    assert [(result.emotion, result.demos[0].label) for result in results] == [("glad",) * 2, ("cross",) * 2]
