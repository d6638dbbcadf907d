import pytest

from emotune.core.errors import InputError
from emotune.data.source import ReadOptions, read_rows
from emotune.retrievers.examples import open_bank

OPTIONS = [ReadOptions(), ReadOptions(context=2), ReadOptions(replies="open")]


@pytest.mark.parametrize("options", OPTIONS, ids=["plain", "context", "replies"])
@pytest.mark.parametrize(
    ("header", "public_cells", "note_cells"),
    [
        ("ticket_id,public", "1,true", "1,FALSE"),
        ("Ticket,Is Private", "1,0", "1,1"),
        ("author,visibility", "Ann,Public", "Cy,Internal"),
        ("chat_id,part_type", "1,comment", "1,note_and_reopen"),
        ("case_id,type", "1,private", "1,Note"),
        ("chat_id,speaker", "1,Ann", "1,Internal note"),
        ("ticket_id,type", "1,Public", "1,Internal"),
        ("ticket_id,public", "1,WAHR", "1,FALSCH"),
        ("id,type", "1,Reply", "2,work_notes"),
        ("id,is_internal", "1,no", "2,yes"),
        ("Issue key,Internal", "HD-1,false", "HD-2,true"),
        ("id,jsdPublic", "1,true", "2,false"),
        ("CaseId,IsPublished", "1,true", "2,false"),
        ("Conversation ID,Thread Type", "1,customer", "1,note"),
        ("id,element", "1,comments", "2,work_notes"),
        ("id,Seen by", "1,Everyone", "2,Agents only"),
        ("incoming,private", "true,false", "false,true"),
        ("role,public", "customer,true", "agent,false"),
    ],
)
def test_note_is_set_aside_in_every_read_mode(write_file, options, header, public_cells, note_cells):
    path = write_file(f"{header},text\n{public_cells},It is late\n{note_cells},Do not refund her\n")
    assert [row.aside for row in read_rows(path, options)] == ["", "internal note"]


@pytest.mark.parametrize("marker", ["public,no", "private,yes", "type,internal", "type,note"])
def test_survey_without_conversations_has_no_notes(write_file, marker):
    column, value = marker.split(",")
    assert read_rows(write_file(f"rating,{column},text\n2,{value},Cold food\n"))[0].aside == ""


@pytest.mark.parametrize("column", ["type", "user_type"])
def test_ticket_from_an_employee_is_not_a_note(write_file, column):
    path = write_file(f"ticket_id,{column},text\n1,Internal,My laptop died\n2,External,It is late\n")
    assert [row.aside for row in read_rows(path)] == ["", ""]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("author,stars,public,text", "Ann,2,false,Cold food"),
        ("author,visibility,review", "Ann,Private,Cold food"),
        ("ticket_id,is_public,subject,description", "1,false,Lunch,The food was cold when it came"),
        ("author,is_published,text", "Ann,false,Cold food"),
        ("author,public,text", "Ann,true,Cold food"),
    ],
)
def test_customer_row_with_privacy_flag_is_read(write_file, header, cells):
    assert [row.aside for row in read_rows(write_file(f"{header}\n{cells}\n"))] == [""]


def test_ambiguous_privacy_flag_requires_option(write_file):
    path = write_file("id,public,type,text\n1,true,,Late\n2,false,,Ban her\n3,false,work note,Rude\n")
    with pytest.raises(InputError, match=r"'public' marks rows as private, first row 3.*--private-rows skip"):
        read_rows(path)
    for private_rows, expected in (("skip", [False, True, True]), ("read", [False, False, True])):
        assert [
            bool(row.aside) for row in read_rows(path, ReadOptions(private_rows=private_rows))
        ] == expected


@pytest.mark.parametrize("fields", [{"private": True}, {"public": False, "author": "Ann"}, {"type": "note"}])
def test_in_memory_row_outside_a_help_desk_is_read(fields):
    assert read_rows([{"text": "I am cross", **fields}])[0].aside == ""


def test_in_memory_note_is_neither_text_nor_context():
    note = {"ticket_id": 4, "text": "Do not refund her", "private": True}
    note_row, row = read_rows([note, {"text": "Well?", "context": [note, "It is late"]}])
    assert note_row.aside == "internal note"
    assert [turn.text for turn in row.context] == ["It is late"]


def test_note_is_not_an_example(write_file):
    path = write_file(
        "ticket_id,public,text,label\n1,true,Late,angry\n1,false,Ban her,angry\n2,true,Yay,happy\n"
    )
    assert open_bank(path, None, "tiny").texts == ["Late", "Yay"]


@pytest.mark.parametrize("rounded_id", ["1.58211E+17", '"1,58211E+17"', "4E+12", "1.5821137712345679e+17"])
def test_rounded_conversation_id_is_rejected_only_where_conversations_are_read(write_file, rounded_id):
    path = write_file(f"chat_id,text\n7,Hello\n{rounded_id},Late\n")
    assert len(read_rows(path)) == 2
    with pytest.raises(InputError, match="ids in 'chat_id' were rounded"):
        read_rows(path, ReadOptions(context=1))


def test_long_id_is_rounded_only_if_stored_as_float(write_workbook):
    options, long_id = ReadOptions(context=1), 158211377123456789
    assert read_rows([{"chat_id": long_id, "text": "Late"}], options)[0].conversation == str(long_id)
    for source in (
        [{"chat_id": float(long_id), "text": "Late"}],
        write_workbook(Chats=[["chat_id", "text"], [long_id, "Late"]]),
    ):
        with pytest.raises(InputError, match="were rounded"):
            read_rows(source, options)


@pytest.mark.parametrize("options", OPTIONS, ids=["plain", "context", "replies"])
@pytest.mark.parametrize("usual_value", ["reply", ""])
def test_marker_after_the_sample_is_detected_in_any_column(write_file, options, usual_value):
    lines = ["Art,text", *[f"{usual_value},The lid is bent"] * 250, "Internal Note,Do not refund this one"]
    rows = read_rows(write_file("\n".join(lines)), options)
    assert [row.aside for row in rows] == [""] * 250 + ["internal note"]
