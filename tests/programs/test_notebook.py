"""Signatures, reprs, data frames and plain texts."""

import ast
import csv
import inspect
import io
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import emotune
from emotune.core.errors import InputError
from emotune.data.options import ReadOptions
from emotune.data.plain_texts import read_plain_texts
from emotune.data.source import read_rows
from emotune.lm.models import make_lm
from emotune.programs import baselines
from tests.fakes import create_scripted_lm

TEXTS = ["I am livid, you lied again!", "", "Thank you so much!"]
FRAGMENTS = [
    "Hi team,\n\n",
    "It broke.",
    "\n\nOn Monday, Jo wrote:\n> Hello",
    "<p>Late &amp; lost</p>",
    "\r\n",
    "N/A",
    " ",
    "-",
    "'=1",
    "e\u0301\xa0\0\ud83d",
    " Sent from my iPhone",
    "text",
]


@pytest.mark.parametrize(
    "function",
    [
        *(
            getattr(emotune, name)
            for name in ("EICL", "AER", "SupportReply", "connect", "metering", "load", "save")
        ),
        make_lm,
        baselines.zero_shot,
        baselines.semantic_icl,
        emotune.EICL.predict_many,
        emotune.EICL.predict_dataframe,
    ],
    ids=lambda function: function.__name__,
)
def test_public_arguments_are_named_typed_and_documented(function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    assert parameters
    for parameter in parameters:
        assert parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        assert parameter.annotation is not parameter.empty
        assert f"{parameter.name}: " in function.__doc__.partition("Args:")[2]


def test_type_checkers_see_every_lazy_export():
    path = Path(emotune.__file__)
    imports = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
    module_by_name = {alias.asname: node.module for node in imports for alias in node.names}
    assert emotune._EXPORTS.items() <= module_by_name.items()
    assert path.with_name("py.typed").exists()


def test_reprs_are_short(examples):
    program = emotune.EICL(examples, lm="none")
    assert repr(program) == (
        "EICL(labels=['cross', 'glad', 'scared'], examples=12, space='mini', k1=5, k2=5, k3=2, alpha=0.2, "
        "lm='none')"
    )
    result = program(text=TEXTS[0])
    assert (
        repr(result)
        == f"RowResult(emotion='cross', confidence={round(result.confidence, 3)}, decided_by='encoder')"
    )
    assert all(len(repr(each)) < 120 for each in (emotune.EICL(), emotune.AER(), emotune.SupportReply()))


def test_results_convert_to_dataframe_of_values(examples):
    results = emotune.EICL(examples, lm="none").predict_many(pd.DataFrame({"text": TEXTS[::2]}))
    assert pd.DataFrame(results)["emotion"].tolist() == ["cross", "glad"]


@pytest.mark.parametrize("program_type", [emotune.EICL, emotune.AER])
def test_predict_dataframe_keeps_index_and_existing_columns(program_type, examples):
    frame = pd.DataFrame({"note": TEXTS, "review": ["a", "b", "c"]}, index=[7, 7, 3])
    labelled = program_type(examples, lm="none").predict_dataframe(frame, text_column="note")
    pd.testing.assert_frame_equal(labelled[["note", "review"]], frame)
    assert labelled["predicted_emotion"].fillna("").tolist() == ["cross", "", "glad"]
    assert labelled["review_2"].iloc[1] == "no text" and labelled["confidence"].dtype == float


def test_predict_dataframe_matches_command(run_cli, tmp_path):
    frame = pl.DataFrame({"id": ["1", "2", "3"], "text": TEXTS})
    frame.write_csv(path := tmp_path / "in.csv")
    run_cli("label", path, "--lm", "none", "--explain", "-o", tmp_path / "out.csv")
    labelled = emotune.EICL(lm="none").predict_dataframe(frame.lazy(), explain=True)
    expected = list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig"))))
    assert list(csv.reader(io.StringIO(labelled.write_csv()))) == expected
    assert labelled.schema["confidence"] == pl.Float64


@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame])
def test_predict_dataframe_adds_drafts(frame_type):
    program = emotune.SupportReply(style="all", lm=create_scripted_lm("We're sorry about your parcel."))
    drafted = program.predict_dataframe(frame_type({"body": ["My parcel is late."]}), "body")
    assert list(drafted.columns) == ["body", "draft_reply", "review", "error"]
    assert list(drafted["draft_reply"]) == ["We're sorry about your parcel."]


def test_results_with_demos_convert_to_polars(examples):
    results = emotune.EICL(examples, lm="none").predict_many(TEXTS)
    frame = pl.DataFrame(results)
    assert frame["emotion"].to_list() == ["cross", None, "glad"]
    assert frame["demos"][0][0]["text"] == results[0].demos[0].text
    drafts = emotune.SupportReply(style="all", lm=create_scripted_lm("We're sorry.")).predict_many(TEXTS)
    assert pl.DataFrame(drafts)["demos"].list.len().to_list() == [3, 0, 3]


def test_predict_dataframe_ambiguity_names_text_column():
    with pytest.raises(InputError, match=r"more than one likely text column.*name as text_column"):
        emotune.EICL().predict_dataframe(pd.DataFrame({"comment": ["Slow"], "feedback": ["Rude"]}))


def test_conversation_column_requires_context(examples):
    frame = pd.DataFrame({"text": [TEXTS[0], "Well."], "thread": [1, 1]})
    with pytest.raises(InputError, match=r"EICL\(context=3\)"):
        emotune.EICL(examples, lm="none").predict_dataframe(frame, conversation_column="thread")
    program = emotune.EICL(examples, lm="none", context=3)
    confidence = program.predict_dataframe(frame, conversation_column="thread")["confidence"][1]
    assert confidence == pytest.approx(program("Well.", context=[TEXTS[0]]).confidence, abs=1e-3)


def test_errors_show_python_assignments():
    with pytest.raises(InputError, match=r'escalate="all".*lm="none"'):
        emotune.EICL(lm="none", escalate="all")
    with (
        pytest.raises(InputError, match='add lm="openai/NAME"'),
        emotune.connect(api_base="http://localhost:1"),
    ):
        pass


def test_save_and_load_accept_folder_keyword(examples, tmp_path):
    emotune.save(emotune.EICL(examples, lm="none"), folder=tmp_path / "program")
    assert emotune.load(folder=tmp_path / "program").labels == ["cross", "glad", "scared"]


def test_predict_dataframe_rejects_other_inputs():
    with pytest.raises(InputError, match="pandas or Polars DataFrame, but got list"):
        emotune.EICL().predict_dataframe(TEXTS)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=4).map("".join), min_size=1, max_size=3))
def test_plain_texts_match_table_reader(texts):
    for options in (ReadOptions(), ReadOptions(context=3), ReadOptions(replies="open", context=3)):
        assert read_plain_texts(texts) == read_rows(texts, options)
        assert read_plain_texts(texts) == read_rows(
            [{"text": text, "context": ()} for text in texts], options
        )


def test_one_text_bypasses_table_readers():
    program, modules = emotune.EICL(), set()
    sys.setprofile(lambda frame, *_: modules.add(frame.f_globals.get("__name__", "")))
    try:
        program(text="Thanks!")
    finally:
        sys.setprofile(None)
    data_modules = {
        name.removeprefix("emotune.data.") for name in modules if name.startswith("emotune.data.")
    }
    assert data_modules == {"plain_texts", "cells", "emails"}
