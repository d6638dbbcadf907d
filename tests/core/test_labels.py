import pytest

from emotune.core.errors import InputError
from emotune.core.labels import PRESETS, Label, LabelSet, load_preset, parse_labels


def test_labels_ignore_case_and_surrounding_whitespace():
    labels = LabelSet(["Déçu", " de\u0301c\u0327u ", "fed up", "FED UP", 3, "3"])
    assert labels.names == ["Déçu", "fed up", "3"]
    assert labels.find_index("Fed Up ") == 1
    assert labels.find_index("fedup") is None


def test_presets_load_by_name():
    assert [len(load_preset(name)) for name in PRESETS] == [28, 7, 3, 41, 7, 4]
    assert parse_labels("Ekman") is load_preset("ekman")


@pytest.mark.parametrize(
    "text",
    [
        "no:\n  description: Declines.\n  synonyms: [nope, nah]\n007:\n",
        "labels:\n- name: no\n  description: Declines.\n  synonyms: nope, nah\n- 007\n",
        "\ufeff- no: {description: Declines., synonyms: [nope, nah]}\r\n- 007\r\n",
    ],
)
def test_yaml_formats_preserve_scalar_spelling(tmp_path, text):
    (tmp_path / "labels.yaml").write_bytes(text.encode())
    labels = parse_labels(str(tmp_path / "labels.yaml"))
    assert list(labels) == [Label("no", "Declines.", ("nope", "nah")), Label("007")]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (b"a: {descripton: x}", "descripton"),
        (b"a: [", "not valid YAML"),
        (b"just words", "list of labels"),
        (b"d\xe9\xe7u: x", "UTF-8"),
        (b"a: {synonyms: [[b]]}", "Expected a string"),
        (b"[" * 5000 + b"]" * 5000, "nested"),
    ],
    ids=["key", "syntax", "scalar", "encoding", "list", "deep"],
)
def test_invalid_yaml_error_names_cause(tmp_path, text, expected_message):
    (tmp_path / "labels.yaml").write_bytes(text)
    with pytest.raises(InputError, match=expected_message):
        parse_labels(tmp_path / "labels.yaml")


def test_unknown_preset_error_lists_presets():
    with pytest.raises(InputError, match="goemotions, ekman"):
        parse_labels("ekmann")


def test_label_limit_is_enforced_during_iteration():
    with pytest.raises(InputError, match="over 1,000"):
        LabelSet(range(10**12))


def test_four_preset_maps_aliases_and_drops_other_labels():
    for four in (load_preset("four"), LabelSet(load_preset("four"))):
        assert four.map_gold_labels(["Joyful", "hap", "Mad; sadness", "neu"]) == (
            "happy",
            "angry",
            "sad",
            "neutral",
        )
        assert four.map_gold_labels(["surprise", "excited"]) == ()


def test_other_label_sets_preserve_unknown_gold_labels():
    assert parse_labels("happy,sad,neutral,angry").map_gold_labels(["joy", "sad; angry"]) == (
        "joy",
        "sad",
        "angry",
    )
