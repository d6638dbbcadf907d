import random

import pytest

from emotune.core.errors import InputError
from emotune.core.records import Row, Turn
from emotune.data.source import ReadOptions, open_source, read_rows

CHATS = """Ticket ID,Author,text,public
9,Ann,Late,true
2,Bo,Broken,true
9,Cy,She is rude,false
9,Cy,,true
,Di,Alone,true
9,,Sorry,true
,Di,Also alone,true
9,Ann,Still late,true
2,Cy,Oh no,true
"""


def read_contexts(source, **options):
    rows = read_rows(source, ReadOptions(**{"context": 5, **options}))
    return {row.text: "|".join(map(str, row.context)) for row in rows if row.text}


def test_context_is_the_earlier_public_turns_of_the_same_conversation(write_file):
    assert read_contexts(write_file(CHATS)) == {
        "Late": "",
        "Broken": "",
        "She is rude": "Ann: Late",
        "Alone": "",
        "Sorry": "Ann: Late",
        "Also alone": "",
        "Still late": "Ann: Late|Sorry",
        "Oh no": "Bo: Broken",
    }
    assert read_contexts(write_file(CHATS), context=1)["Still late"] == "Sorry"
    assert read_rows(write_file(CHATS), ReadOptions(context=1))[2].aside == "internal note"


def test_only_requested_columns_are_read_without_context(write_file):
    with open_source(write_file(CHATS)) as source:
        assert not source.is_conversational
        assert next(iter(source)).rows == (Row("Late"),)
    options = ReadOptions(conversation_column="ticket_id", speaker_column="2")
    with open_source(write_file(CHATS), options) as source:
        assert source.is_conversational
        assert "conversations from 'Ticket ID', speakers from 'Author'" in source.format_summary()
        assert list(source)[-1].rows == (Row("Oh no", speaker="Cy", conversation="2"),)


def test_rows_are_independent_without_conversation_column(write_file):
    with open_source(write_file("speaker,text\nAnn,Hi\nBo,Hello\n"), ReadOptions(context=3)) as source:
        assert not source.is_conversational
        assert list(source)[1].rows == (Row("Hello", speaker="Bo"),)


@pytest.mark.parametrize(
    ("header", "option"),
    [("ticket_id,chat_id,speaker", "--conversation-column"), ("chat_id,author,sender", "--speaker-column")],
)
def test_ambiguous_column_error_names_option(write_file, header, option):
    with pytest.raises(InputError, match=option):
        read_contexts(write_file(f"{header},text\n1,2,3,Hi\n"))


def test_conversation_ids_are_scoped_to_their_file(write_file):
    write_file("chat_id,text\n1,One\n1,Two\n", "all/a.csv")
    directory = write_file("chat_id,text\n1,Three\n", "all/b.csv").parent
    assert read_contexts(directory) == {"One": "", "Two": "One", "Three": ""}
    assert len({row.conversation for row in read_rows(directory, ReadOptions(context=1))}) == 2


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("turn", ["2", "9", "10", "11"]),
        ("created_at", ["2024-01-01T12:00+02:00", "2024-01-01T11:00Z", "2024-01-02", "2024-01-02 08:00"]),
        ("timestamp", ["30/01/2024 9:00", "30/01/2024 10:00", "01/02/2024 8:00", "02/02/2024 7:00"]),
        ("sent at", ["Jan 30, 2024 9:00 AM", "Jan 30, 2024 1:00 PM", "Feb 1, 2024", "Apr 1, 2024"]),
        ("time", ["23:58", "23:59:30", "00:01", "00:02"]),
        ("date,time", ["2024-01-01,9:00", "2024-01-01,10:00", "2024-01-02,8:00", "2024-01-02,8:30"]),
    ],
)
@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 3, 1]])
def test_turn_number_or_time_excludes_later_turns_from_context(write_file, column, values, order):
    cells = [value if "," in column else f'"{value}"' for value in values]
    path = write_file(
        f"chat_id,text,{column}\n" + "".join(f"1,{'abcd'[index]},{cells[index]}\n" for index in order)
    )
    contexts = read_contexts(path)
    assert contexts == {"a": "", "b": "a", "c": "a|b", "d": "a|b|c"}
    assert list(contexts) == ["abcd"[index] for index in order]


def test_ties_follow_the_direction_of_the_file(write_file):
    path = write_file("chat_id,date,text\n1,2024-01-02,c\n1,2024-01-01,b\n1,2024-01-01,a\n")
    assert read_contexts(path) == {"a": "", "b": "a", "c": "a|b"}


@pytest.mark.parametrize(
    ("column", "values"),
    [("date", ["02/02/2024", "01/03/2024", "03/01/2024", "01/01/2024"]), ("turn", "1212")],
)
def test_ambiguous_turn_order_is_rejected(write_file, column, values):
    with pytest.raises(InputError, match="order of the turns"):
        read_contexts(write_file(f"chat_id,{column},text\n" + "".join(f"1,{value},Hi\n" for value in values)))


def test_summary_reports_tied_and_unparsed_times(write_file):
    shuffled = "chat_id,time,text\n1,9:01,a\n1,9:00,b\n1,9:01,c\n"
    with open_source(write_file(shuffled), ReadOptions(context=1)) as source:
        assert "in order of 'time' (where that is equal" in source.format_summary()
    with open_source(
        write_file("chat_id,time,text\n1,just now,a\n1,earlier,b\n"), ReadOptions(context=1)
    ) as source:
        assert "2 values of 'time'" in source.format_summary()


def test_id_columns_do_not_determine_order(write_file):
    assert read_contexts(write_file("chat_id,id,message_id,text\n1,9,9,a\n1,2,2,b\n")) == {"a": "", "b": "a"}


def test_shuffled_conversations_read_as_sorted_ones():
    rows = [{"conversation": index // 7, "turn": index % 7, "text": f"é{index}"} for index in range(300)]
    expected = read_contexts(rows, context=3)
    assert expected["é13"] == "é10|é11|é12"
    assert read_contexts(random.Random(0).sample(rows, len(rows)), context=3) == expected


def test_each_text_column_has_its_own_context(write_file):
    with open_source(write_file("chat_id,a,b\n1,A,B\n1,C,D\n"), ReadOptions(("a", "b"), context=1)) as source:
        assert [row.context for row in list(source)[1].rows] == [(Turn("", "A"),), (Turn("", "B"),)]


def test_context_field_accepts_all_turn_forms():
    context = ["a", ("Bo", "b"), Turn("Cy", "c"), {"role": "user", "content": [{"text": "d"}]}, " "]
    context += [{"role": "system", "content": "Be brief"}, {"speaker": "Di", "text": "e"}]
    [row] = read_rows([{"text": "Hi", "speaker": "Ann", "context": context}])
    assert (row.speaker, list(map(str, row.context))) == ("Ann", ["a", "Bo: b", "Cy: c", "user: d", "Di: e"])
    with pytest.raises(InputError, match="row 1: a turn"):
        read_rows([{"text": "Hi", "context": [{"said": "a"}]}])
