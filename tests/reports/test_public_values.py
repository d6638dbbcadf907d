import pytest

from emotune.data.columns.selector import ColumnSelector
from emotune.data.source import ReadOptions, open_source
from emotune.reports.public_values import select_public_values


@pytest.fixture
def select_values(workspace):
    def run(rows, name):
        workspace.write_csv(
            "in.csv", [{"text": f"It broke {index} times", **row} for index, row in enumerate(rows)]
        )
        with open_source("in.csv", ReadOptions(text_columns=("text",))) as source:
            columns = ColumnSelector(source.tables[0])
            column, values = columns.resolve_column(name, "--by"), [row[name] for row in rows]
            return select_public_values(source, column, values, [""] * len(rows), columns.list_fields())

    return run


@pytest.mark.parametrize("id_column", ["Issue key", "Vorgang", "customer"])
@pytest.mark.parametrize("id_format", ["{}", "HELP-{}"])
def test_value_of_one_id_is_hidden(select_values, id_column, id_format):
    tickets = [(0, "rash")] * 12 + [(number, "billing") for number in range(1, 13)]
    rows = [{id_column: id_format.format(number), "topic": topic} for number, topic in tickets]
    assert select_values(rows, "topic") == {"billing"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Summary", "Rash"),
        ("Betreff", "Der Befund war leider falsch"),
        ("topic", "Clinic Lost The Blood Sample"),
        ("topic", "检查结果完全是错误的"),
        ("product", "it gave me a rash"),
        ("Customer name", "quenby"),
        ("Kunde", "Quenby Okonkwo"),
        ("Vorgang", "HELP-7"),
    ],
)
def test_repeated_private_value_is_hidden(select_values, name, value):
    assert select_values([{name: value}] * 12, name) == set()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("plan", ["Free", "Pro Annual"]),
        ("channel", ["email", "Live Chat"]),
        ("Branch name", ["Victoria", "St Albans High Street"]),
        ("product_title", ["Steel kettle with a rapid boil", "KT-2000"]),
        ("Customer type", ["Small Business", "private"]),
        ("Tarif", ["Basis", "Komfort"]),
        ("stars", ["1", "5"]),
    ],
)
def test_ordinary_category_is_shown(select_values, name, values):
    rows = [
        {"id": index, "account_id": 7, "store_id": f"S-{index % 2}", "urgent": "no", name: values[index % 2]}
        for index in range(24)
    ]
    assert select_values(rows, name) == set(values)


def test_all_values_of_one_customer_are_hidden(select_values):
    rows = [{"customer": 1, "topic": topic} for topic in ("rash", "debt") * 12]
    assert select_values([*rows, {"customer": 2, "topic": "billing"}], "topic") == set()
