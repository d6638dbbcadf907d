"""A sheet's cells are read as a spreadsheet displays them."""

import zipfile

import openpyxl
import pytest

from emotune.core import limits
from emotune.core.errors import InputError
from emotune.data.source import open_source


def read_cells(path):
    with open_source(path) as source:
        return {record.number: list(record.cells) for record in source}


def edit_sheet(path, cells=(), merged_ranges=(), formats=()):
    book = openpyxl.load_workbook(path)
    for reference, value in dict(cells).items():
        book.active[reference] = value
    for reference in merged_ranges:
        book.active.merge_cells(reference)
    for reference, code in dict(formats).items():
        book.active[reference].number_format = code
    book.save(path)
    return path


def replace_sheet_xml(path, rows_xml, shared_strings=(), prefix=""):
    """Replaces the sheet's XML. `prefix` is a namespace prefix, such as "x:", for every tag."""
    namespace = f'xmlns{":x" * bool(prefix)}="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    strings_xml = "".join(f'<si><t xml:space="preserve">{text}</t></si>' for text in shared_strings)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    for name, xml in {
        "xl/worksheets/sheet1.xml": f"<worksheet {namespace}><sheetData>{rows_xml}</sheetData></worksheet>",
        "xl/sharedStrings.xml": f"<sst {namespace}>{strings_xml}</sst>",
    }.items():
        parts[name] = xml.replace("<", f"<{prefix}").replace(f"<{prefix}/", f"</{prefix}")
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def test_merged_range_repeats_its_value_in_each_row(write_workbook):
    rows = [
        ["Shop report"],
        ["shop", "text"],
        ["Bath", "Slow"],
        [None, "Rude"],
        [None, "Cold"],
        [None, "Fine"],
    ]
    path = edit_sheet(write_workbook(Data=rows), merged_ranges=["A1:B1", "A3:A5"])
    assert read_cells(path) == {
        3: ["Bath", "Slow"],
        4: ["Bath", "Rude"],
        5: ["Bath", "Cold"],
        6: ["", "Fine"],
    }


def test_merged_header_banner_and_tall_row_add_no_text(write_workbook):
    rows = [["id", "text"], [0], ["North region"], [1, "Slow"], [], [2, "Rude"]]
    path = edit_sheet(write_workbook(Data=rows), merged_ranges=["B1:B2", "A3:B3", "A4:A5", "B4:B5"])
    assert read_cells(path) == {2: [0, ""], 3: ["North region", ""], 4: [1, "Slow"], 6: [2, "Rude"]}


@pytest.mark.parametrize(
    ("code", "value", "expected"),
    [
        ("000", 7, "007"),
        ("000", 12345, "12345"),
        ("00000;@", 1002, "01002"),
        (r"00000\-0000", 10020001, "01002-0001"),
        ('"INV-"0000', 42, "INV-0042"),
        (r"\0#", 7700900123, "07700900123"),
        ('0#" "##" "##', 61234, "06 12 34"),
        ("000", 7.5, 7.5),
        ("000", -7, -7),
        ("000", "n/a", "n/a"),
        ("0", 7, 7),
        ("0.00", 7, 7),
        ("#,##0", 7000, 7000),
        ('0" kg"', 7, 7),
    ],
)
def test_leading_zeros_are_read_as_displayed(write_workbook, code, value, expected):
    rows = [[None, "text", "code"], [None, "Slow", value], [None, "Rude", 8]]
    path = edit_sheet(write_workbook(Data=rows), formats={"C2": code})
    assert read_cells(path) == {2: ["Slow", expected], 3: ["Rude", 8]}


@pytest.mark.parametrize("reference", ["A1048576", "AB1048576", "XFD1048576"])
def test_stray_space_adds_no_row_or_column(write_workbook, reference):
    path = edit_sheet(write_workbook(Data=[["text"], ["Slow"], [" "], ["Rude"]]), {reference: " "})
    assert read_cells(path) == {2: ["Slow"], 3: [" "], 4: ["Rude"]}


def test_distant_row_retains_its_number_and_format(write_workbook):
    cells = {"A1048575": 7, "B1048575": "Rude", "B1048576": "#N/A"}
    path = write_workbook(Data=[["id", "text"], [1, "Slow"]])
    edit_sheet(path, cells, ["A1048575:A1048576"], {"A1048575": "000"})
    assert read_cells(path) == {2: [1, "Slow"], 1048575: ["007", "Rude"], 1048576: ["007", "#N/A"]}


@pytest.mark.parametrize("prefix", ["", "x:"])
def test_stray_shared_space_is_ignored_across_chunks(write_workbook, monkeypatch, prefix):
    monkeypatch.setattr("emotune.data.readers.xlsx.workbook_xml.CHUNK_BYTES", 7)
    cells = [("A", 1), ("A", 2), ("Z", 900_000)]
    xml = "".join(
        f"<row r='{row}'><c t='s' r='{column}{row}'><v>{index}</v></c></row>"
        for index, (column, row) in enumerate(cells)
    )
    path = replace_sheet_xml(write_workbook(Data=[]), xml, ["text", "Slow", "&#160;"], prefix)
    assert read_cells(path) == {2: ["Slow"]}


@pytest.mark.parametrize("prefix", ["", "x:"])
def test_shared_strings_count_once_for_each_cell(write_workbook, monkeypatch, prefix):
    xml = "".join(f'<row><c t="s"><v>{index}</v></c></row>' for index in [0, *[1] * 20])
    path = replace_sheet_xml(write_workbook(Data=[]), xml, ["text", "Slow " * 200], prefix)
    assert len(read_cells(path)) == 20
    monkeypatch.setattr(limits, "MAX_REPEATED_BYTES", 10_000)
    with pytest.raises(InputError, match=r"repeats long values.*the limit"):
        read_cells(path)


def test_merged_range_counts_once_for_each_row(write_workbook, monkeypatch):
    rows = [["id", "text"], [0, "Slow " * 200], *[[index] for index in range(1, 20)]]
    monkeypatch.setattr(limits, "MAX_REPEATED_BYTES", 10_000)
    with pytest.raises(InputError, match=r"repeats long values.*the limit"):
        read_cells(edit_sheet(write_workbook(Data=rows), merged_ranges=["B2:B21"]))


def test_extent_of_cells_without_references_is_limited(write_workbook):
    xml = f'<row>{"<c><v>1</v></c>" * 20}</row><row r="1000000"><c><v>1</v></c></row>'
    with pytest.raises(InputError, match=r"1,000,000 rows and 20 columns.*the limit"):
        read_cells(replace_sheet_xml(write_workbook(Data=[]), xml))


@pytest.mark.parametrize("cell_xml", ['<c t="s"><v>1</v></c>', '<c t="inlineStr"><is><t>{}</t></is></c>'])
def test_cell_length_is_limited(write_workbook, monkeypatch, cell_xml):
    monkeypatch.setattr(limits, "MAX_CELL_CHARACTERS", 500)
    xml = f'<row><c t="s"><v>0</v></c></row><row>{cell_xml.format("a" * 501)}</row>'
    path = replace_sheet_xml(write_workbook(Data=[]), xml, ["text", "a" * 501 * ('"s"' in cell_xml)])
    with pytest.raises(InputError, match="row 2: a cell holds more than 500"):
        read_cells(path)


def test_repetitions_are_summed_over_workbooks(write_workbook, monkeypatch, tmp_path):
    xml = "".join(f'<row><c t="s"><v>{index}</v></c></row>' for index in [0, *[1] * 20])
    path = replace_sheet_xml(write_workbook(Data=[]), xml, ["text", "Slow " * 200], "")
    with zipfile.ZipFile(tmp_path / "months.zip", "w") as archive:
        archive.write(path, "may.xlsx")
        archive.write(path, "june.xlsx")
    monkeypatch.setattr(limits, "MAX_REPEATED_BYTES", 25_000)
    assert len(read_cells(path)) == 20
    with pytest.raises(InputError, match=r"months\.zip repeats long values.*fewer workbooks"):
        read_cells(tmp_path / "months.zip")
