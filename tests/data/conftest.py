import pytest

from emotune.core.errors import use_command_line_messages


@pytest.fixture(autouse=True)
def command_line_messages():
    """Read options correspond to command line options, so the tests expect that wording of errors."""
    with use_command_line_messages():
        yield


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes `content` without newline translation, and returns the path."""

    def write_content(content, name="in.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write_content


@pytest.fixture
def write_workbook(tmp_path):
    def write_sheets(**sheets):
        import openpyxl

        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "in.xlsx")
        return tmp_path / "in.xlsx"

    return write_sheets
