import csv
import io
import tempfile

import openpyxl
import pytest

from emotune.data.source import ReadOptions
from emotune.programs.eicl import EICL
from emotune.spaces.space import Space
from emotune.web import upload_registry
from tests.fakes import create_scripted_lm
from tests.web.helpers import upload_file

TEXTS = [
    "The parcel was left on the porch.",
    "You crooks charged me twice!",
    "",
    "=1+1 is all you are good for",
    "My parcel was left on the porch today.",
    "You crooks charged me twice!",
    "Je suis très fâché contre vous et votre service.",
]
CSV_CONTENT = "\n".join(["text", *(f'"{text}"' for text in TEXTS)])


def download_result(client, path):
    return list(csv.DictReader(io.StringIO(client.get(f"{path}/result").content.decode("utf-8-sig"))))


@pytest.mark.parametrize("name", ["in.csv", "in.xlsx"])
def test_downloaded_result_matches_label_command(client_factory, workspace, run_cli, name):
    workspace.write_csv("in.csv", [{"id": f"00{index}", "Comment": text} for index, text in enumerate(TEXTS)])
    workbook = openpyxl.Workbook()
    for row in [("id", "Comment"), *enumerate(TEXTS)]:
        workbook.active.append(row)
    workbook.save("in.xlsx")
    client = client_factory()
    path = upload_file(client, (workspace.path / name).read_bytes(), format=name[3:])
    for suffix in ("csv", "jsonl"):
        assert (
            run_cli("label", name, "--labels", "support", "--lm", "none", "-o", f"out.{suffix}").exit_code
            == 0
        )
        assert (
            client.get(f"{path}/result?format={suffix}").content
            == (workspace.path / f"out.{suffix}").read_bytes()
        )
    sheet = openpyxl.load_workbook(io.BytesIO(client.get(f"{path}/result?format=xlsx").content)).active
    assert not any(cell.data_type == "f" for row in sheet.rows for cell in row)


@pytest.mark.parametrize("options", [{}, {"min_confidence": 0.7}, {"multi_label": True}])
def test_rows_page_matches_download_after_corrections(client_factory, examples, monkeypatch, options):
    client, encoded_texts, encode = client_factory(EICL(examples, lm="none", **options)), [], Space.encode
    path = upload_file(client, CSV_CONTENT)
    client.get(f"{path}/rows")
    monkeypatch.setattr(
        Space, "encode", lambda self, texts: encoded_texts.extend(texts) or encode(self, texts)
    )
    for label in (None, "glad", "scared"):
        client.post("/corrections", json={"text": TEXTS[0], "label": label})
        page = client.get(f"{path}/rows").json()
        downloaded_labels = [row["predicted_emotion"].split("; ")[0] for row in download_result(client, path)]
        assert dict(page["mix"]) == {name: downloaded_labels.count(name) for name in downloaded_labels}
        confidences = [row["confidence"] for row in page["rows"] if row["confidence"]]
        assert confidences == sorted(confidences) and page["total"] == len(set(TEXTS))
        assert not label or downloaded_labels[0] == label
    assert encoded_texts == [TEXTS[0]]
    assert options or (downloaded_labels[4] == "scared" and page["moved"] >= 1)
    filtered_rows = client.get(f"{path}/rows?emotion=cross&order=file&limit=1").json()["rows"]
    assert [(row["row"], row["count"], row["text"]) for row in filtered_rows] == [(3, 2, TEXTS[1])]


def test_undone_correction_restores_predicted_label(client_factory):
    client = client_factory()
    client.post("/corrections", json={"text": TEXTS[1], "label": "neutral"})
    path = upload_file(client, f"text\n{TEXTS[1]}")
    client.delete("/corrections")
    assert client.get(f"{path}/rows").json()["mix"] == [["angry", 1]]


def test_lm_is_called_once_per_unique_text(client_factory, examples):
    lm = create_scripted_lm("glad")
    client = client_factory(EICL(examples, lm=lm, escalate="all"), queue_capacity=1)
    path = upload_file(client, CSV_CONTENT)
    client.post("/corrections", json={"text": TEXTS[0], "label": "cross"})
    assert dict(client.get(f"{path}/rows").json()["mix"]) == {"": 1, "cross": 1, "glad": 5}
    assert [row["decided_by"] for row in download_result(client, path)] == [
        "correction",
        "lm",
        "",
        "lm",
        "lm",
        "lm",
        "lm",
    ]
    assert len(lm.engine.prompts) == 5


def test_reader_errors_omit_temporary_path(client_factory):
    client, two_columns = client_factory(), "comment,feedback\nI love it,I hate it\n"
    error = client.post("/files", content=two_columns).json()
    assert error["detail"].startswith("The file has more than one likely text column")
    assert error["columns"] == ["comment", "feedback"]
    assert (
        client.get(f"{upload_file(client, two_columns, text_column='feedback')}/rows").json()["rows"][0][
            "text"
        ]
        == "I hate it"
    )
    assert (
        client.post("/files?format=pdf", content=b"%PDF-1").json()["detail"].startswith("The file is a PDF")
    )
    for query in ("format=../x", "path=rows.csv", "format=xlsx", "format=parquet"):
        assert client.post(f"/files?{query}", content=two_columns).status_code == 422
    assert client.get(f"{upload_file(client, 'text')}/rows").json()["rows"] == []


def test_oldest_upload_is_evicted_and_deleted(client_factory, tmp_path, monkeypatch):
    (temporary_directory := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary_directory))
    monkeypatch.setattr(upload_registry, "MAX_UPLOAD_COUNT", 2)
    client = client_factory()
    paths = [upload_file(client, CSV_CONTENT) for _ in range(3)]
    assert [client.get(path).status_code for path in paths] == [404, 200, 200]
    monkeypatch.setattr(upload_registry, "MAX_MEMORY_BYTES", 5000)
    assert client.post("/files", content=CSV_CONTENT).status_code == 413
    client.delete(paths[1])
    assert len(list(temporary_directory.iterdir())) == 1


def test_blank_and_system_rows_are_not_correctable(client_factory):
    client = client_factory(upload_options=ReadOptions(conversation_column="id", context=1))
    path = upload_file(client, "id,speaker,text\n1,customer,Help me\n1,system,Chat began\n1,agent,\n")
    rows = client.get(f"{path}/rows?order=file").json()["rows"]
    assert [row["correctable"] for row in rows] == [True, False, False]
