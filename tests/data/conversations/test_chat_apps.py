import json

import pytest

from emotune.data.source import ReadOptions, open_source, read_rows


def read_messages(path, **options):
    return [(row.speaker, row.text) for row in read_rows(path, ReadOptions(**options)) if not row.aside]


@pytest.mark.parametrize(
    "prefix",
    [
        "5/6/25, 9:05\u202fPM - ",
        "05.06.25, 21:05 - ",
        "05/06/2025\xa0à\xa021:05\xa0-\xa0",
        "5/6/2025, 9:05 p.\xa0m. - ",
        "2025-06-05 21.05 - ",
        "[05/06/2025, 21:05:09] ",
        "[6/5/25, 9:05:09\u202fPM] ",
        "[5.6.2025 klo 21.05.09] ",
    ],
)
def test_whatsapp_messages_are_whole_in_each_locale(write_file, prefix):
    lines = [f"{prefix}Ida: Verdict: cold,\r\n\r\nand late", f"{prefix}+44 7700 900123: Sorry - truly"]
    assert read_messages(write_file("\r\n".join(lines), "chat.txt")) == [
        ("Ida", "Verdict: cold,\n\nand late"),
        ("+44 7700 900123", "Sorry - truly"),
    ]


@pytest.mark.parametrize(
    ("line", "expected_text"),
    [
        ('5/6/25, 21:05 - Ida changed the subject to "Orders: June"', None),
        ("5/6/25, 21:05 - Ida: <Medien ausgeschlossen>", None),
        ("5/6/25, 21:05 - Ida: This message was deleted", None),
        ("5/6/25, 21:05 - Ida: IMG-1.jpg (file attached)\nAll torn", "All torn"),
        ("5/6/25, 21:05 - Ida: Awful <This message was edited>", "Awful"),
        ("5/6/25, 21:05 - Ida: <3", "<3"),
        ("[5/6/25, 21:05:09] Shop: \u200eCalls are encrypted.", None),
        ("\u200e[5/6/25, 21:05:09] Ida: \u200e<attached: 1.jpg>", None),
        ("\u200e[5/6/25, 21:05:09] Ida: All torn \u200eimage omitted", "All torn"),
    ],
)
def test_whatsapp_notices_and_placeholders_are_not_read(write_file, line, expected_text):
    _, row = read_rows(write_file(f"5/6/25, 21:04 - Ida: Hello\n{line}\n", "chat.txt"))
    assert (None if row.aside else row.text) == expected_text


def test_dated_lines_without_speakers_are_not_whatsapp(write_file):
    lines = ["2025-06-05 21:05 - cold soup", "2025-06-05 21:06 - kind staff"]
    assert [row.text for row in read_rows(write_file("\n".join(lines), "log.txt"))] == lines


TELEGRAM_CHAT = {
    "id": 3,
    "name": "Support",
    "messages": [
        {"id": 1, "type": "service", "date": "2025-01-01T10:00:00", "actor": "Ida", "text": ""},
        {
            "id": 2,
            "type": "message",
            "date": "2025-01-01T10:01:00",
            "from": "Ida",
            "text": ["Un", {"type": "italic", "text": "believ"}, "able"],
        },
    ],
}


@pytest.mark.parametrize(
    "document",
    [TELEGRAM_CHAT, {"stories": [], "chats": {"about": "", "list": [TELEGRAM_CHAT]}}],
    ids=["chat", "account"],
)
def test_telegram_text_parts_are_joined(write_file, document):
    assert read_messages(write_file(json.dumps(document), "result.json")) == [("Ida", "Unbelievable")]


def test_slack_channel_spans_days_and_skips_metadata(write_file):
    def create_message(ts, text, **fields):
        return {"type": "message", "user": "U1", "ts": ts, "text": text, **fields}

    first_day = [
        create_message("1700000001.1", "set the topic", subtype="channel_topic"),
        create_message("1700000002.1", "Build passed", bot_id="B1"),
        create_message("1700000003.1", "<!here> sync &amp; search are down", thread_ts="1700000003.1"),
        create_message("1700000004.1", "Lunch?"),
    ]
    second_day = [create_message("1700090000.1", "Still down", thread_ts="1700000003.1")]
    write_file(json.dumps(first_day), "export/help/2023-11-14.json")
    write_file(json.dumps(second_day), "export/help/2023-11-15.json")
    directory = write_file('[{"id": "C1", "name": "help"}]', "export/channels.json").parent
    with open_source(directory, ReadOptions(context=5)) as source:
        rows = [record.rows[0] for record in source]
        assert "not read: channels.json" in source.format_summary()
    assert [bool(row.aside) for row in rows] == [True, True, False, False, False]
    assert [turn.text for turn in rows[-1].context] == ["@here sync & search are down"]


def test_messenger_mojibake_is_repaired_for_models_only(write_file):
    texts = ["Reacted 👍 to your message ", "It’s late 😠", "Hello 😅"]
    cells = [text.encode().decode("latin-1") for text in texts]
    messages = [
        {"sender_name": "ZoÃ«", "timestamp_ms": 9000 - index, "content": cell}
        for index, cell in enumerate(cells)
    ]
    document = {"participants": [{"name": "ZoÃ«"}], "messages": messages, "magic_words": []}
    with open_source(write_file(json.dumps(document), "message_1.json"), ReadOptions(context=2)) as source:
        reaction, late, _ = records = list(source)
        assert [record.cells[source.header.index("content")] for record in records] == cells
    assert reaction.rows[0].aside == "system message"
    assert (late.rows[0].text, *map(str, late.rows[0].context)) == ("It’s late 😠", "Zoë: Hello 😅")
