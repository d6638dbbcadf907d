import pytest

from emotune.core.errors import InputError
from emotune.data.source import open_source, read_rows

COMPLAINT = "My blender leaked on the first day and nobody answers"
OTHER_TEXT = "Thank you for getting in touch with us today"


@pytest.mark.parametrize(
    "header, other_cells",
    [
        ("Description,Subject,Status", "Leaking blender from last week,Waiting on customer"),
        ("Review,Title,Product", "Would not buy again,Glass blender with two speeds"),
        ("Comment,Shipping address,Finish", "flat 2 above the old bakery,brushed steel and glass"),
        ("Details,Subject,Agent Response", f"Leak,{OTHER_TEXT}"),
        ("Message,Internal comment,Owner response", f"{OTHER_TEXT},{OTHER_TEXT}"),
        ("What did you think?,Product Description,id", "Glass blender with two speeds,1"),
        ("What could we do better?,Any other comments?,Timestamp", "No,2024/05/06 9:10:11 AM GMT+1"),
        ("Palaute,Asiakas,id", "Aino Maria Virtanen,1"),
    ],
)
def test_unambiguous_text_column_is_selected_without_an_option(write_file, header, other_cells):
    assert read_rows(write_file(f"{header}\n{COMPLAINT},{other_cells}\n"))[0].text == COMPLAINT


@pytest.mark.parametrize(
    "first_name, second_name",
    [("What went wrong?", "Any other comments?"), ("Q4", "Comments"), ("Palaute", "Description")],
)
def test_several_candidates_are_listed(write_file, first_name, second_name):
    with pytest.raises(InputError, match="more than one likely text column") as error:
        read_rows(write_file(f"id,{first_name},{second_name}\n1,{COMPLAINT},{OTHER_TEXT}\n"))
    assert f"{first_name!r} (column 2), {second_name!r} (column 3)." in str(error.value)


def test_agent_text_is_selected_only_without_alternatives(write_file):
    assert read_rows(write_file(f"id,Agent response\n1,{OTHER_TEXT}\n"))[0].text == OTHER_TEXT
    with pytest.raises(InputError, match=r"'Subject'.*'Agent response'"):
        read_rows(write_file(f"id,Subject,Agent response\n1,My blender leaked,{OTHER_TEXT}\n"))


def test_categorical_column_with_a_text_name_is_not_a_candidate(write_file):
    path = write_file("Response,Comment\n" + "".join(f"Yes,{COMPLAINT} {index}\n" for index in range(6)))
    assert read_rows(path)[0].text == f"{COMPLAINT} 0"


def test_wide_survey_lists_only_its_free_text_columns(write_file):
    header = ",".join(f"item{index}" for index in range(40)) + ",Liked,Disliked\n"
    rows = [
        f"{'4,Neither agree nor disagree,' * 20}{OTHER_TEXT} {index},{COMPLAINT} {index}\n"
        for index in range(9)
    ]
    with pytest.raises(InputError, match=r"column: 'Liked' \(column 41\), 'Disliked' \(column 42\)\."):
        read_rows(write_file(header + "".join(rows)))


@pytest.mark.parametrize(
    "other_title, other_rows",
    [
        ("Codebook", [["Name", "Description"], ["id", OTHER_TEXT]]),
        ("Sheet2", [["Variable", "Description"], ["id", OTHER_TEXT]]),
        ("Products", [["sku", "Product description"], [1, OTHER_TEXT]]),
        ("Notes", [["These answers were collected at the till during one week in May by two of us."]]),
    ],
)
@pytest.mark.parametrize("name", ["How can we improve?", "Comment", "Palaute"])
def test_sheet_of_answers_is_selected_over_documentation(write_workbook, other_title, other_rows, name):
    with open_source(
        write_workbook(**{other_title: other_rows}, Form=[["id", name], [1, COMPLAINT]])
    ) as source:
        assert source.tables[0].sheet == "Form"


def test_sheets_with_comparable_text_are_listed(write_workbook):
    path = write_workbook(
        Form=[["id", "Palaute"], [1, COMPLAINT]], Log=[["id", "Comment"], [1, "Sent to Ann"]]
    )
    with pytest.raises(InputError, match=r"'Form', 'Log'.*--sheet"):
        read_rows(path)
