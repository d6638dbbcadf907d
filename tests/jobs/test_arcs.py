import pytest

from emotune import EICL
from emotune.core.errors import InputError
from emotune.data.source import ReadOptions, open_source
from emotune.jobs.arcs import ArcWriter
from emotune.jobs.task import Answer


def test_arcs_use_order_column(workspace):
    turns = [("7", 3, "angry"), ("8", 1, "sad"), ("7", 2, "neutral"), ("7", 1, "happy")]
    workspace.write_csv(
        "in.csv", [{"chat_id": chat, "turn": turn, "text": emotion} for chat, turn, emotion in turns]
    )
    writer = ArcWriter(EICL(labels="four", lm="none").bank, workspace.path / "arcs.csv", [], False)
    with open_source("in.csv", ReadOptions(context=1)) as source:
        for record in source:
            writer.add_record(record, [Answer([record.rows[0].text], 0.9, "encoder", None, None, [])])
        writer.write(source)
    actual = [
        (row["first_emotion"], row["last_emotion"], row["worse_at_row"])
        for row in workspace.read_csv("arcs.csv")
    ]
    assert actual == [("sad", "sad", ""), ("happy", "angry", "2")]


def test_path_error_names_the_arcs_argument(tmp_path):
    with pytest.raises(InputError, match=r"or change (--)?arcs\."):
        ArcWriter(EICL(labels="four", lm="none").bank, tmp_path / "absent" / "arcs.csv", [], False)
