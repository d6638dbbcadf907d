import pytest

from emotune.core.errors import InputError
from emotune.core.records import Row
from emotune.data.source import ReadOptions, open_source, read_rows

CLEAN = 'id,text,label\n007,"Late, again; it’s a ""joke""",angry\n008,"Café was\nlovely",happy\n'
ROWS = [Row('Late, again; it’s a "joke"', ("angry",)), Row("Café was\nlovely", ("happy",))]
VARIANTS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";").replace("Late;", "Late,"),
    "tabs": CLEAN.replace(",", "\t").replace("Late\t", "Late,"),
    "declared": "sep=;\n" + CLEAN.replace(",", ";").replace("Late;", "Late,"),
    "title": "Tickets, March\n\n" + CLEAN,
    "padded title": "Comments,,\nExported:,2024-03-01,\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("angry\n", "angry\n\n,,\n") + ",,\n\n",
    "header case": CLEAN.replace("id,text,label", "ID, Text ,LABEL "),
    "usual names": CLEAN.replace("id,text,label", "Ticket ID,Customer comment,Emotion"),
    "trailing separators": CLEAN.replace("angry", "angry,").replace("happy", "happy,"),
}


def read_texts(path, **options):
    return [row.text for row in read_rows(path, ReadOptions(**options))]


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("name", ["in.csv", "in.txt"])
def test_dialect_and_encoding_variants_give_same_rows(write_file, variant, encoding, name):
    assert read_rows(write_file(VARIANTS[variant], name, encoding), need_labels=True) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_encoding_is_detected_from_late_non_ascii_bytes(write_file, encoding):
    assert (
        read_texts(write_file("text\n" + "plain words\n" * 9000 + "£5 café\n", encoding=encoding))[-1]
        == "£5 café"
    )


def test_explicit_encoding_is_used_and_validated(write_file):
    path = write_file("text\nПлохо\n", encoding="cp1251")
    assert read_texts(path, encoding="cp1251") == ["Плохо"]
    for invalid_encoding in ("utf-8", "klingon", "base64"):
        with pytest.raises(InputError, match="--encoding"):
            read_texts(path, encoding=invalid_encoding)


def test_row_numbers_match_spreadsheet(write_file):
    with open_source(write_file('Report\n\nid,text\n1,"a\nb"\n\n2,c\n')) as source:
        assert [record.number for record in source] == [4, 6]
        assert source.row_count == 2
        assert "text from 'text'" in source.format_summary()


def test_single_column_allows_unquoted_commas_and_blank_cells(write_file):
    assert read_texts(write_file('comment\nLate, again\n""\nFine; thanks\n')) == [
        "Late, again",
        "",
        "Fine; thanks",
    ]


@pytest.mark.parametrize("first, last", [('"Great" he said', "ok"), ('"Never again', 'a 5" nail and a 6"')])
def test_quotes_in_unquoted_tsv_do_not_merge_rows(write_file, first, last):
    path = write_file(f"id\ttext\n1\t{first}\n2\tfine\n3\t{last}\n", "in.tsv")
    assert read_texts(path) == [first, "fine", last]


def test_two_stray_quotes_in_tsv_do_not_join_rows(write_file):
    assert read_texts(write_file('id\ttext\n1\t"Never\n2\tnail of 6"\n', "in.tsv")) == [
        '"Never',
        'nail of 6"',
    ]


@pytest.mark.parametrize("row", ['2,"secret,x\n3,fine,x', "2,secret, words,x"])
def test_malformed_row_is_rejected_on_open(write_file, row):
    with pytest.raises(InputError, match="row 3") as error:
        open_source(write_file(f"id,text,team\n1,ok,x\n{row}\n"))
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    "lines",
    [
        ["Late, again", "Fine, thanks"],
        ["Great feedback", '"Quoted" start', "[sic] {braces}"],
        ["Terrible", "comment", "text"],
        ["One line,only"],
    ],
)
def test_plain_lines_are_all_texts(write_file, lines):
    assert read_texts(write_file("\n".join(lines), "in.txt")) == lines


@pytest.mark.parametrize("first", ["Zebras upset me,angry", "Zebra feedback,angry", "Zebra"])
def test_headerless_file_retains_all_rows_and_error_quotes_none(write_file, first):
    path = write_file(f"{first}\n{first}\n")
    with pytest.raises(InputError, match="--text-column") as error:
        read_texts(path)
    assert "Zebra" not in str(error.value)
    assert read_texts(path, text_columns=("1",)) == [first.split(",")[0]] * 2


def test_cell_equal_to_column_name_is_not_a_header(write_file):
    path = write_file("who,kind,why\nAnn,comment,Too slow\nBo,text,Lovely\n")
    with pytest.raises(InputError, match="--text-column"):
        read_texts(path)
    assert read_texts(path, text_columns=("Why",)) == ["Too slow", "Lovely"]


@pytest.mark.parametrize(
    "content", [",kind,why\nA,comment,slow\nB,bug,ok\n", "How?\nphone\npost\ntext\nfax\n"]
)
def test_data_rows_above_name_like_cell_are_not_skipped(write_file, content):
    with pytest.raises(InputError, match="--text-column"):
        read_texts(write_file(content))


def test_first_header_takes_precedence(write_file):
    assert read_texts(write_file("comment\nSlow\n\ntext\nFine\n")) == ["Slow", "text", "Fine"]
    assert read_texts(write_file("Comments\n\ntext\nFine\n")) == ["Fine"]


def test_error_does_not_quote_first_row_with_name_like_cell(write_file):
    path = write_file("email,Zebras upset me\nchat,Fine\n")
    with pytest.raises(InputError, match="1 to 2") as error:
        read_texts(path)
    assert "Zebra" not in str(error.value)
    assert read_texts(path, text_columns=("2",)) == ["Zebras upset me", "Fine"]


def test_text_and_labels_are_unicode_normalized(write_file):
    assert read_rows(write_file("text,label\nCafe\u0301\xa0ok,de\u0301çu\n")) == [Row("Café ok", ("déçu",))]


def test_header_without_rows_gives_no_rows(write_file):
    assert read_texts(write_file("id,text\n")) == []
