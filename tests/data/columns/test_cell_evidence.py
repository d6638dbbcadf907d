import pytest

from emotune.core.errors import InputError
from emotune.data.source import open_source, read_rows

COMPLAINTS = [f"My blender leaked on day {day} and nobody answers the phone" for day in range(9)]
SHORT_ANSWERS = [
    *("too noisy", "good price", "late van", "kind staff", "leaks"),
    *("size", "no manual", "fast", "colour"),
]
REPLIES = [f"Sorry about that, a new jug will be with you in {day} days" for day in range(9)]
STAFF_NOTES = [f"Seal replaced at the workshop under batch number {batch}" for batch in range(9)]
PRODUCTS = ["Glass blender with two speeds", "Steel toaster with four slots", "Hand whisk with a stand"] * 3
CHECKBOX_ANSWERS = [
    *("Repair at home", "Spare parts;Repair at home", "Phone advice", "Spare parts", "Phone advice"),
    *("Spare parts;Phone advice", "Repair at home;Phone advice", "Spare parts;Repair at home;Phone advice"),
    "Spare parts",
]
JOB_TITLES = [f"Head of sales in region {region}" for region in range(9)]


def build_rows(columns):
    return [
        ["id", *columns],
        *([index, *row] for index, row in enumerate(zip(*columns.values(), strict=True))),
    ]


@pytest.fixture
def write_columns(write_file):
    def write_csv(columns):
        return write_file("".join("\t".join(map(str, row)) + "\n" for row in build_rows(columns)), "in.tsv")

    return write_csv


@pytest.mark.parametrize(
    "columns",
    [
        {"review": COMPLAINTS, "response_from_owner": REPLIES},
        {"Description": COMPLAINTS, "Diagnosis": STAFF_NOTES},
        {"What went wrong?": COMPLAINTS, "Diagnosis": STAFF_NOTES},
        {"What went wrong?": COMPLAINTS, "Description": PRODUCTS},
        {"Feedback": [text.replace("My", "The") for text in COMPLAINTS], "Diagnosis": STAFF_NOTES},
        {"Comment": COMPLAINTS[:3] * 3, "Subject": SHORT_ANSWERS},
        {"What broke?": [""] * 270 + COMPLAINTS, "Description": PRODUCTS * 31},
        {"Body": SHORT_ANSWERS, "Title": COMPLAINTS},
        {"Anything to add?": COMPLAINTS, "Which services did you use?": CHECKBOX_ANSWERS},
        {"Comments": SHORT_ANSWERS, "What is your job title?": JOB_TITLES},
        {"message": SHORT_ANSWERS, "ua": [f"Mozilla/5.0 (like Gecko on a Mac) Build/{n}" for n in range(9)]},
        {"Nachricht": STAFF_NOTES, "Betreff": JOB_TITLES},
        {"comment": COMPLAINTS, "reviewReply.comment": REPLIES},
        {"body_text": COMPLAINTS, "body": [f"<div>{text}&nbsp;</div>" for text in COMPLAINTS]},
    ],
    ids=" and ".join,
)
def test_customer_text_is_selected_without_an_option(write_columns, columns):
    assert [row.text for row in read_rows(write_columns(columns))] == next(iter(columns.values()))


@pytest.mark.parametrize(
    "columns",
    [
        {"Subject": COMPLAINTS, "Response": REPLIES},
        {"In a word": SHORT_ANSWERS, "Latest message": REPLIES},
        {"Summary": COMPLAINTS, "Last comment": STAFF_NOTES},
        {"Main reason": SHORT_ANSWERS, "Comment": STAFF_NOTES},
        {"Notes": SHORT_ANSWERS, "Description": PRODUCTS},
        {"Problem": COMPLAINTS, "Message": COMPLAINTS},
    ],
    ids=" and ".join,
)
def test_name_does_not_outweigh_the_cells(write_columns, columns):
    with pytest.raises(InputError, match="more than one likely text column") as error:
        read_rows(write_columns(columns))
    assert all(repr(name) in str(error.value) for name in columns)


def test_codebook_is_not_selected_over_short_answers(write_workbook):
    codebook = [["Variable", "Description"], ["Mood", "How the shopper felt after the visit"]]
    path = write_workbook(Fields=codebook, Data=build_rows({"Mood": SHORT_ANSWERS}))
    with pytest.raises(InputError, match="'Mood'"):
        read_rows(path)


def test_sheet_with_the_same_layout_is_a_candidate(write_workbook):
    path = write_workbook(May=build_rows({"Comment": COMPLAINTS}), June=build_rows({"Cause": SHORT_ANSWERS}))
    with pytest.raises(InputError, match=r"'May', 'June'.*--sheet"):
        read_rows(path)


def test_summary_names_the_unread_sheets(write_workbook):
    totals = [["Measure", "Value"], ["Total responses", 9], ["Mean score", 3]]
    with open_source(
        write_workbook(Totals=totals, Raw=build_rows({"Comment": COMPLAINTS}), Empty=[])
    ) as source:
        assert "sheet 'Raw' (not read: 'Totals')" in source.format_summary()


@pytest.mark.parametrize(
    "other_texts",
    [
        [f"<p>{text}</p><p>Send a new one</p>" for text in COMPLAINTS],
        [f"<blockquote>{text}</blockquote>" for text in COMPLAINTS],
        [text.replace(" and", ", so,") for text in COMPLAINTS],
    ],
    ids=["longer HTML", "quoted HTML", "sentences with commas"],
)
def test_column_that_is_neither_a_copy_nor_options_competes(write_columns, other_texts):
    with pytest.raises(InputError, match="more than one likely text column"):
        read_rows(write_columns({"body_text": COMPLAINTS, "body": other_texts}))
