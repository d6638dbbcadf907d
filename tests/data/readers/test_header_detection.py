import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from emotune.core.errors import InputError
from emotune.data.source import ReadOptions, open_source, read_rows

ANSWERS = ["The parcel was soaked", "Nobody rang me back", "Feedback", "Lovely driver"]


def read_texts(path, *text_columns):
    return [row.text for row in read_rows(path, ReadOptions(text_columns=text_columns))]


@pytest.mark.parametrize("text_columns", [(), ("1",)])
@pytest.mark.parametrize("header", ["How can we improve?", "Comments", "Customer comment"])
def test_answer_after_blank_row_is_not_a_header(write_file, header, text_columns):
    path = write_file("\n".join([header, *ANSWERS[:2], "", *ANSWERS[2:]]))
    assert read_texts(path, *text_columns) == ANSWERS


@pytest.mark.parametrize("first_text", ["Where is my kettle?", "Why is your app so slow?", "Rude staff"])
def test_first_text_of_headerless_column_is_not_dropped(write_file, first_text):
    path = write_file("\n".join([first_text, "", "Content", *ANSWERS]))
    with pytest.raises(InputError, match="could be a header or data"):
        read_texts(path)
    assert read_texts(path, "1") == [first_text, "Content", *ANSWERS]


@pytest.mark.parametrize("text_columns", [(), ("1",)])
def test_headerless_table_is_recognized_by_its_cells(write_file, text_columns):
    path = write_file(
        "The box was torn,App\nSlow to answer calls,Shop\n\nI want a refund,Text\nAll good now,App\n"
    )
    expected = ["The box was torn", "Slow to answer calls", "I want a refund", "All good now"]
    assert read_texts(path, *text_columns) == expected


def test_rows_sorted_above_the_header_are_kept(write_file):
    path = write_file("1,The box was torn\n2,Slow to answer calls\nid,text\n")
    assert read_texts(path, "2") == ["The box was torn", "Slow to answer calls", "text"]


def test_unusual_names_above_numbers_stay_the_header(write_file):
    path = write_file("Asiakas,Palaute\n1,The box was torn\n2,All good now\n")
    assert read_texts(path, "2") == ["The box was torn", "All good now"]


def test_ambiguous_first_row_requires_a_column_name(write_file):
    path = write_file("Asiakas,Palaute\nAino,The box was torn\nEero,All good now\n")
    with pytest.raises(InputError, match=r"name of column 2.*--text-column column_2"):
        read_texts(path, "2")
    assert read_texts(path, "Palaute") == ["The box was torn", "All good now"]
    assert read_texts(path, "column_2") == ["Palaute", "The box was torn", "All good now"]


@pytest.mark.parametrize("table", ["text\nThe box was torn\n", "id,comment\n1,The box was torn\n"])
@pytest.mark.parametrize(
    "title, expected_description",
    [("Leeds report\n\n", "skipped row 1 "), ("# Exported: May\n# Source: shop\n", "skipped rows 1 to 2 ")],
)
def test_title_rows_are_skipped_and_reported(write_file, table, title, expected_description):
    with open_source(write_file(title + table)) as source:
        assert [record.rows[0].text for record in source] == ["The box was torn"]
        assert expected_description in source.format_summary()


@pytest.mark.parametrize(
    "content",
    [
        "Respondent ID,Collector ID,Rate us,,Any other comments?\n,,Speed,Price,Open-Ended Response\n"
        "9001,77,4,5,The box was torn\n",
        "V1,V2,V8,Q1\nResponseID,ResponseSet,StartDate,What went wrong?\n"
        "R_1a,Default Response Set,2015-03-02 10:00:00,The box was torn\n",
    ],
    ids=["surveymonkey", "legacy-qualtrics"],
)
def test_second_survey_header_row_is_kept_without_a_text(write_file, content):
    assert read_texts(write_file(content)) == ["", "The box was torn"]


CELLS = st.sampled_from(
    [*ANSWERS, "", "", "text", "Comments", "id", "label", "Web", "7", "2024-05-01", "May report", "Why?"]
)


@settings(derandomize=True, max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rows=st.integers(1, 3).flatmap(
        lambda width: st.lists(st.just([]) | st.lists(CELLS, min_size=width, max_size=width), max_size=8)
    ),
    text_columns=st.sampled_from([(), ("1",), ("text",), ("column_1",)]),
)
def test_every_non_empty_row_is_read_once_or_reported(write_file, rows, text_columns):
    buffer = io.StringIO()
    csv.writer(buffer).writerows(rows)
    try:
        source = open_source(write_file(buffer.getvalue()), ReadOptions(text_columns=text_columns))
    except InputError as error:
        assert "--text-column" in str(error) or not any(map(any, rows))
        return
    with source:
        table = source.tables[0]
        records = [(record.number, list(record.cells)) for record in source if any(record.cells)]
        assert bool(table.skipped_rows) == ("skipped row" in source.format_summary())
    expected = [(number, cells) for number, cells in enumerate(rows, 1) if any(cells)]
    skipped_count = len(table.skipped_rows)
    assert [number for number, _ in expected[:skipped_count]] == table.skipped_rows
    remaining = expected[skipped_count:]
    if table.headerless_format != "numbered" and remaining:
        assert remaining.pop(0)[1] == table.header
    assert records == remaining


@pytest.mark.parametrize(
    "first_text", ["Worst delivery of 2024", "Report never arrived", "Did you get the feedback?"]
)
def test_text_with_words_of_a_title_is_not_skipped(write_file, first_text):
    assert read_texts(write_file(f"{first_text}\n\nFeedback\nRude staff\n"), "1") == [
        first_text,
        "Feedback",
        "Rude staff",
    ]


@pytest.mark.parametrize(
    "lines_above",
    ["Acme Ltd\n\ntext", "Customer feedback, March\n\ncomment", "Survey results for May 2024\nComment"],
)
def test_title_above_a_single_column_is_skipped(write_file, lines_above):
    assert read_texts(write_file(f"{lines_above}\nThe box was torn\nAll good now\n")) == [
        "The box was torn",
        "All good now",
    ]


@pytest.mark.parametrize(
    "other_names, other_cells", [("2023,2024", "4,5"), ("Price,I would buy again.", "Price,Agree")]
)
def test_header_may_name_years_and_checkboxes(write_file, other_names, other_cells):
    assert read_texts(write_file(f"Comment,{other_names}\nThe box was torn,{other_cells}\n")) == [
        "The box was torn"
    ]


@pytest.mark.parametrize(
    "first_row",
    ["Faulty product,Declined", "Rude response,awaited", "Awful,Pending"],
)
def test_answer_beside_a_placeholder_is_not_a_header(write_file, first_row):
    path = write_file(f"{first_row}\nThe box was torn,1\nSlow to answer calls,2\nAll good now,5\n")
    with pytest.raises(InputError, match="could be a header or data"):
        read_texts(path)
    assert len(read_texts(path, "column_1")) == 4


@pytest.mark.parametrize("text_columns", [(), ("1",)])
@pytest.mark.parametrize("placeholder", ["No score", "Declined"])
def test_first_person_sentence_is_not_a_header(write_file, placeholder, text_columns):
    path = write_file(f"My lamp never came,{placeholder}\nThe box was torn,1\nSlow to answer calls,2\n")
    assert read_texts(path, *text_columns)[0] == "My lamp never came"


@pytest.mark.parametrize("first_text", ["Refundable tickets", "Beware: hidden fees", "Shorter survey"])
def test_line_that_could_be_an_answer_is_not_a_title(write_file, first_text):
    path = write_file(f"{first_text}\n\nFeedback\nRude staff\n")
    with pytest.raises(InputError, match=r"row 3 could be a header.*'Feedback'.*column_1"):
        read_texts(path)
    assert read_texts(path, "1") == read_texts(path, "column_1") == [first_text, "Feedback", "Rude staff"]
    assert read_texts(path, "Feedback") == ["Rude staff"]


@pytest.mark.parametrize("title", ["Complaints", "Feedback", "Bristol,"])
@pytest.mark.parametrize("header", ["branch,comment", "Customer,Product feedback"])
def test_one_word_title_above_a_wider_header_is_skipped(write_file, title, header):
    assert read_texts(write_file(f"{title}\n{header}\nBath,Slow\nYork,Rude\n")) == ["Slow", "Rude"]


@pytest.mark.parametrize("table", ["text\nToo slow", "id,comment\n1,Too slow"])
@pytest.mark.parametrize("opening_fence", ["```", "```csv"])
def test_markdown_fences_are_not_rows(write_file, opening_fence, table):
    assert read_texts(write_file(f"{opening_fence}\n{table}\n```\n")) == ["Too slow"]


@pytest.mark.parametrize(("first_score", "last_score"), [("Declined", "3"), ("Omitted", "Omitted")])
def test_one_word_answer_beside_placeholder_is_not_a_header(write_file, first_score, last_score):
    path = write_file(f"Dreadful,{first_score}\nBox was wet,1\nKind driver,5\nSlow van,{last_score}\n")
    with pytest.raises(InputError, match="could be a header or data"):
        read_texts(path)
    assert read_texts(path, "column_1") == ["Dreadful", "Box was wet", "Kind driver", "Slow van"]


def test_translated_form_header_is_detected(write_file):
    texts = ["El paquete llegó mojado", "Nadie me devolvió la llamada"]
    rows = [f"2025-03-04 10:00:00,{text}" for text in texts]
    assert read_texts(write_file("\n".join(["Marca temporal,Quejas o sugerencias", *rows]))) == texts
