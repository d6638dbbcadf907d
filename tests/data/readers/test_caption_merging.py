import pytest

from emotune.data.source import open_source, read_rows


def format_vtt(cues, interval=2):
    blocks = [
        f"{index * interval // 60}:{index * interval % 60:02}.000 --> "
        f"{(index * interval + 2) // 60}:{(index * interval + 2) % 60:02}.000\n{cue}\n"
        for index, cue in enumerate(cues)
    ]
    return "\n".join(["WEBVTT\n", *blocks])


def test_rolling_lines_are_read_once(write_file):
    captions = (
        "WEBVTT\nKind: captions\n\n"
        "00:00.000 --> 00:01.990 align:start position:0%\n \nmy<00:00:00.500><c> oven</c>\n\n"
        "00:01.990 --> 00:02.000 align:start position:0%\nmy oven\n \n\n"
        "00:02.000 --> 00:03.990 align:start position:0%\nmy oven\nis<00:00:02.500><c> broken</c>\n\n"
        "00:03.990 --> 00:04.000 align:start position:0%\nis broken\n \n\n"
        "00:04.000 --> 00:06.000 align:start position:0%\nis broken\nagain\n"
    )
    with open_source(write_file(captions, "a.vtt")) as source:
        [record] = source
    assert record.cells[1:] == ["00:00.000", "00:06.000", "", "my oven is broken again"]


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        (["I am not at all", "happy with this.", "Fix it."], ["I am not at all happy with this.", "Fix it."]),
        (["<v Ida>I told", "<v Ida>Omar twice.", "<v Omar>Did you"], ["I told Omar twice.", "Did you"]),
        (["<v Ida>but I", "<v Omar>let me finish"], ["but I", "let me finish"]),
        (["but I", "- let me finish"], ["but I", "let me finish"]),
        (["No.", "No.", "No."], ["No.", "No.", "No."]),
        (["Lovely room", "Awful food"], ["Lovely room", "Awful food"]),
    ],
)
def test_only_parts_of_one_sentence_are_joined(write_file, cues, expected):
    assert [row.text for row in read_rows(write_file(format_vtt(cues), "a.vtt"))] == expected


def test_pause_or_length_ends_unpunctuated_turn(write_file):
    assert len(read_rows(write_file(format_vtt(["well then", "next item"], interval=9), "a.vtt"))) == 2
    cues = [f"and so we come to item {number}" for number in range(40)]
    texts = [row.text for row in read_rows(write_file(format_vtt(cues), "a.vtt"))]
    assert " ".join(texts) == " ".join(cues)
    assert max(map(len, texts)) < 330
