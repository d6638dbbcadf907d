import pytest

from emotune.core.errors import InputError
from emotune.data.source import read_rows


@pytest.mark.parametrize("name", ["in.png", "in.csv"])
@pytest.mark.parametrize("signature", [b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff\xe0", b"RIFF\n\0\0\0WEBP"])
def test_image_is_named_as_an_image(write_file, name, signature):
    with pytest.raises(InputError, match="is an image"):
        read_rows(write_file(signature + bytes(range(256)), name))


@pytest.mark.parametrize("name", ["in.csv", "in.txt", "in.json", "in.xlsx"])
@pytest.mark.parametrize("content", [b"", b"\n\n", b"\xef\xbb\xbf\r\n", "\r\n".encode("utf-16")])
def test_empty_file_is_named_as_empty(write_file, name, content):
    with pytest.raises(InputError, match=f"{name} is empty"):
        read_rows(write_file(content, name))


def test_empty_workbook_is_named_as_empty(write_workbook):
    with pytest.raises(InputError, match="is empty"):
        read_rows(write_workbook(Sheet1=[]))


def test_empty_file_does_not_block_its_directory(write_file):
    write_file("", "exports/april.csv")
    assert [row.text for row in read_rows(write_file("text\nLate\n", "exports/may.csv").parent)] == ["Late"]


@pytest.mark.parametrize(
    "name, content",
    [
        ("in.csv", 'text\n"Slow, again"\n"The lid broke.\nAlso the\n'),
        ("in.csv", 'text\nSlow\n"The lid broke.\nAlso the'),
        ("in.csv", 'id,text\n1,Slow\n2,"The lid broke, and'),
        ("in.tsv", 'id\ttext\n1\tSlow\n2\t"The lid broke and'),
    ],
)
def test_truncated_quoted_cell_names_its_row(write_file, name, content):
    with pytest.raises(InputError, match="ends inside a quoted cell that starts in row 3"):
        read_rows(write_file(content, name))


def test_unquoted_column_may_start_a_text_with_a_quote(write_file):
    assert [row.text for row in read_rows(write_file('text\n"Never again\nFine\n'))] == [
        '"Never again',
        "Fine",
    ]
