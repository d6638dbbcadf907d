import json

import pytest

from emotune.core.errors import InputError
from emotune.core.records import Row, Turn
from emotune.data.source import ReadOptions, open_source, read_rows

CONTEXT = ReadOptions(context=5)


def format_jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read_turns(path):
    return [(row.speaker, row.text, row.aside) for row in read_rows(path)]


def test_meld_is_detected_ordered_and_repaired(write_file):
    header = "Utterance,Speaker,Emotion,Sentiment,Dialogue_ID,Utterance_ID,Season,Episode\n"
    path = write_file(
        header + "ItÂ’s oddâ€¦,Bo,surprise,negative,0,1,1,1\nI\x92m in,Ann,joy,positive,0,0,1,1\n"
    )
    with open_source(path, CONTEXT) as source:
        mojibake_record, first = source
        assert (source.corpus.name, source.corpus.preset, len(source.corpus.labels)) == ("MELD", None, 7)
    assert mojibake_record.rows == (Row("It’s odd…", ("surprise",), (Turn("Ann", "I’m in"),), "Bo", "0"),)
    assert first.cells[0] == "I\x92m in"
    assert read_rows(path, ReadOptions(label_column="sentiment"))[1] == Row(
        "I’m in", ("positive",), (), "Ann", "0"
    )


def test_emorynlp_csv_and_json_give_same_rows(write_file):
    table = "Utterance,Speaker,Emotion,Scene_ID,Utterance_ID,Season,Episode\n"
    table += 'Hi,"[\'Ann\', ""Bo\'s Aunt""]",Joyful,1,1,1,1\nGo,[\'#ALL#\'],Mad,1,2,1,1\nOh,[],Sad,1,3,1,2\n'
    utterances = [(["Ann", "Bo's Aunt"], "Hi", "Joyful"), (["#ALL#"], "Go", "Mad")]
    scene = [
        {"speakers": speakers, "transcript": text, "emotion": label} for speakers, text, label in utterances
    ]
    episodes = [{"scenes": [{"scene_id": "s01_e01_c01", "utterances": scene}]}]
    for path in (
        write_file(table),
        write_file(json.dumps({"season_id": "dev", "episodes": episodes}), "dev.json"),
    ):
        row = read_rows(path, CONTEXT, need_labels=True)[1]
        assert (row.speaker, row.labels, row.context) == ("All", ("mad",), (Turn("Ann, Bo's Aunt", "Hi"),))
    assert read_rows(write_file(table), CONTEXT)[2].context == ()


def test_iemocap_maps_labels_and_marks_context_only_turns(write_file):
    keys = ("id", "speaker", "need_prediction", "emotion", "groundtruth", "whispertiny")
    utterances = [
        ("Ses01F_script03_2_M009", "Ses01_M", "no", "fru", "Well?", "well"),
        ("Ses01F_script03_2_F002", "Ses01_F", "yes", "ang", "Get out.", "get doubt"),
        ("Ses01F_script03_1_F001", "Ses01_F", "yes", "hap", "Lovely.", "lovely"),
    ]
    path = write_file(json.dumps([dict(zip(keys, turn, strict=True)) for turn in utterances]), "a.json")
    first, second, third = read_rows(path, ReadOptions(("whispertiny",), context=5), need_labels=True)
    assert (first.aside, first.labels, third.context) == ("context only", (), ())
    assert second == Row("get doubt", ("angry",), (Turn("Ses01_M", "well"),), "Ses01_F", "Ses01F_script03_2")
    assert read_rows(path)[2].text == "Lovely."


CHAT = [
    {"role": "system", "content": "Be brief"},
    {"role": "user", "content": [{"type": "text", "text": "Late"}, {"type": "image_url", "image_url": {}}]},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "a"}]},
    {"role": "tool", "content": "42"},
    {"role": "assistant", "content": "Sorry"},
]


@pytest.mark.parametrize(
    ("name", "content", "conversation_count"),
    [
        ("a.jsonl", format_jsonl(*CHAT), 1),
        ("a.jsonl", format_jsonl(*({**turn, "chat_id": key} for turn in CHAT for key in "ab")), 2),
        ("a.jsonl", format_jsonl({"messages": CHAT}, {"messages": CHAT, "description": "Odd"}), 2),
        ("a.jsonl", format_jsonl(CHAT, CHAT), 2),
        ("a.json", json.dumps([CHAT, CHAT]), 2),
        ("a.json", json.dumps({"model": "m", "messages": CHAT}), 1),
    ],
    ids=range(6),
)
def test_chat_message_lists_are_flattened_to_turns(write_file, name, content, conversation_count):
    rows = read_rows(write_file(content, name), CONTEXT)
    assert (len(rows), len({row.conversation for row in rows})) == (
        5 * conversation_count,
        conversation_count,
    )
    assert [row.text for row in rows if row.aside].count("42") == conversation_count
    assert (rows[-1].speaker, rows[-1].context) == ("assistant", (Turn("user", "Late"),))


def test_staff_survey_is_not_detected_as_chat(write_file):
    assert read_rows(write_file("role,content\nadmin,Fine\nstaff,Tired\n"), CONTEXT)[1].context == ()


COMMENTS = [
    {"author_id": 7, "public": True, "body": "Late"},
    {"author_id": 8, "public": True, "body": "Got it", "via": {"channel": "rule"}},
    {"author_id": 8, "public": False, "body": "Rude"},
    {"author_id": 9, "public": True, "body": "Mine too"},
    {"author_id": 8, "public": True, "body": "Sorry"},
]
USERS = [{"id": 7, "role": "end-user"}, {"id": 8, "role": "admin"}, {"id": 9, "role": "end-user"}]
TICKET = {"id": 1, "subject": "Order", "description": "Late", "comments": COMMENTS}


@pytest.mark.parametrize(
    "content",
    [
        format_jsonl({**TICKET, "requester": USERS[0], "collaborator": USERS[2:]}),
        json.dumps({"tickets": [{**TICKET, "requester_id": 7}], "users": USERS}),
        json.dumps({"comments": COMMENTS, "users": USERS, "count": 5}),
    ],
    ids=["export", "sideloaded", "comments"],
)
def test_zendesk_comments_have_roles_and_notes(write_file, content):
    assert read_turns(write_file(content, "a.json")) == [
        ("customer", "Late", ""),
        ("bot", "Got it", ""),
        ("agent", "Rude", "internal note"),
        ("customer", "Mine too", ""),
        ("agent", "Sorry", ""),
    ]


def test_ticket_fields_are_retained_and_selectable(write_file):
    path = write_file(format_jsonl(TICKET, {"id": 2, "description": "Lost", "requester_id": 3}), "a.json")
    with open_source(path) as source:
        *_, reply_record, commentless_record = source
        assert reply_record.cells[source.header.index("conversation_subject")] == "Order"
    assert commentless_record.rows == (Row("Lost", speaker="customer", conversation="2"),)
    assert read_rows(path, ReadOptions(("description",))) == [Row("Late"), Row("Lost")]
    with pytest.raises(InputError, match="record 2"):
        read_rows(write_file(format_jsonl(TICKET, {"comments": [5]}), "a.json"))


def test_intercom_parts_have_roles_and_notes(write_file):
    def create_part(kind, body, **author):
        return {"part_type": kind, "body": body and f"<p>{body}</p>", "author": author}

    parts = [
        create_part("comment", "Try this", type="admin", from_ai_agent=True),
        create_part("assignment", None, type="bot"),
        create_part("note_and_reopen", "Rude", type="admin"),
        create_part("close", "Sorry", type="admin"),
    ]
    conversation = {
        "id": "5",
        "source": create_part("", "Late", type="lead"),
        "conversation_parts": {"conversation_parts": parts},
    }
    for document in (conversation, {"type": "conversation.list", "conversations": [conversation]}):
        path = write_file(json.dumps(document), "a.json")
        assert read_turns(path) == [
            ("customer", "Late", ""),
            ("bot", "Try this", ""),
            ("agent", "Rude", "internal note"),
            ("agent", "Sorry", ""),
        ]
        assert read_rows(path, ReadOptions(replies="pairs"))[0].reply == "Sorry"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.vtt",
            "WEBVTT - a call\n\nNOTE by hand\n\nab/1-0\n00:01.000 --> 00:02.000 align:start\n"
            "<v.loud Ann Lee>Look: late\n&amp; <i>cold</i></v>\n\nNOTE odd\n\n"
            "ab/2-0\n00:02.000 --> 00:03.000\n<v Bo>12</v> <v Ann Lee>None.</v>\n",
        ),
        (
            "a.txt",
            "1\r\n00:00:01,000 --> 00:00:02,000\r\nAnn Lee: Look: late\r\n& cold\r\n\r\n"
            "2\r\n00:00:02,000 --> 00:00:03,000\r\nBo: 12\r\n"
            "3\r\n00:00:03,000 --> 00:00:04,000\r\n- Ann Lee: <i>None.</i>",
        ),
    ],
    ids=["vtt", "srt"],
)
def test_transcript_cues_have_speakers_and_context(write_file, name, content):
    path = write_file(content, name)
    assert read_turns(path) == [
        ("Ann Lee", "Look: late & cold", ""),
        ("Bo", "12", ""),
        ("Ann Lee", "None.", ""),
    ]
    assert len(read_rows(path, CONTEXT)[2].context) == 2


def test_subtitles_without_names_have_blank_speakers(write_file):
    cues = ["Look: it broke", "- Why?\n- Rust.", "42"]
    path = write_file(
        "".join(f"{index}\n00:00:0{index},000 --> 00:00:09,000\n{cue}\n\n" for index, cue in enumerate(cues)),
        "a.srt",
    )
    assert read_turns(path) == [("", text, "") for text in ("Look: it broke", "Why?", "Rust.", "42")]
    with pytest.raises(InputError, match="no cue"):
        read_rows(write_file("Only words\n", "a.srt"))
