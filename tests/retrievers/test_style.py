import pytest

import emotune
from emotune.core.errors import InputError
from emotune.core.records import Row

PAIRS = [
    {"text": "My parcel is lost.", "reply": "Hi Ottoline, we're so sorry to hear that!"},
    {"text": "Nothing was delivered.", "reply": "Hi Leopold, we're so sorry to hear that!"},
    {"text": "Where is my parcel?", "reply": "Please send us the tracking number."},
    {"text": "The printer jams.", "reply": "We understand how frustrating that is."},
]


def test_search_filters_by_style_and_deduplicates_replies():
    retrieve = emotune.StyleRetriever(PAIRS, style="emotional")
    parcel, printer = retrieve("You lost my package!")
    assert (parcel.text, parcel.reply) == ("My parcel is lost.", "Hi, we're so sorry to hear that!")
    assert printer.style == "emotional" and sum(printer.soft_label.values()) == pytest.approx(1)
    assert len(retrieve.pool) == 3
    assert repr(retrieve) == "StyleRetriever(examples=3, style='emotional', k=5)"


def test_search_excludes_query_conversation():
    rows = [Row(f"Fault {name}", conversation=name, reply=f"Sorry about {name}.") for name in "abc"]
    retriever = emotune.StyleRetriever([*rows, Row("Note", reply="Secret.", aside="internal note")])
    assert retriever.search([Row("Fault b", conversation="a")], ["all"], 5, [None] * 3) == [[2]]


@pytest.mark.parametrize("examples", [[{**PAIRS[0], "style": "jolly"}], [{"text": "Hi", "reply": ""}]])
def test_invalid_examples_are_rejected(examples):
    with pytest.raises(InputError):
        emotune.StyleRetriever(examples)
