import io
import json
import re
import shutil
import sys
from types import SimpleNamespace

import pytest
from lxml import html

from tests.fakes import FakeServer

SPECIAL_STRINGS = [
    "$5 to $10",
    "<script>alert(1)</script>",
    "_under_",
    "東京 😀",
    '"><img src=x onerror=alert(1)>',
]


def create_result_row(text, emotion, confidence=0.9, review="", error="", **input_columns):
    result_columns = {
        "confidence": confidence,
        "alternatives": "",
        "decided_by": "encoder",
        "review": review,
        "error": error,
    }
    return {**input_columns, "text": text, "predicted_emotion": emotion, **result_columns}


def get_text(node):
    return " ".join(node.text_content().split())


@pytest.fixture
def report(workspace, run_cli):
    def run_report(*arguments, status=0):
        result = run_cli("report", *arguments, "-o", "report.html", "--force")
        assert result.exit_code == status, result.stderr
        source = (workspace.path / "report.html").read_text(encoding="utf-8")
        tree = html.fromstring(source)
        sections = {get_text(section[0]): section for section in tree.iter("section")}

        def read_table(title):
            return [[get_text(cell) for cell in row] for row in sections[title].iter("tr")]

        section_texts = {title: get_text(section) for title, section in sections.items()}
        header_text = get_text(next(tree.iter("header")))
        return SimpleNamespace(
            source=source,
            tree=tree,
            section_texts=section_texts,
            read_table=read_table,
            header_text=header_text,
            stderr=result.stderr,
        )

    return run_report


def test_unlabelled_rows_are_counted_separately(workspace, report):
    rows = [
        create_result_row("So glad.", "joy"),
        create_result_row("Lovely.", "Joy", 0.3),
        create_result_row("Oh no.", "sadness; fear", 0.5),
    ]
    rows += [
        create_result_row("", "", "", "no text"),
        create_result_row("Hm.", "", 0.1, "unsure: under 0.2"),
        create_result_row("X", "", "", "", "timeout"),
    ]
    workspace.write_csv("in.csv", rows)
    page = report("in.csv")
    assert page.read_table("The mix of emotions")[1:] == [
        ["joy", "2", "66.7%"],
        ["sadness", "1", "33.3%"],
        ["fear", "1", "33.3%"],
    ]
    assert "1 blank row · 1 left for review (unsure 1) · 1 failed (first at row 7)" in page.header_text
    assert [row[:4] for row in page.read_table("The least sure rows")[1:3]] == [
        ["6", "Hm.", "left for review", "0.10"],
        ["3", "Lovely.", "joy", "0.30"],
    ]
    assert "So glad. row 2 Lovely. row 3" in page.section_texts["Typical texts"]


def test_file_with_only_failed_rows_renders_page(workspace, report):
    workspace.write_csv(
        "in.csv",
        [create_result_row("Hi", "", "", "", "timeout", team="a", day="2024-01-01", label="joy", chat_id=1)]
        * 2,
    )
    assert "No row has an emotion" in report("in.csv", "--by", "team", "--date-column", "day").header_text


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "xlsx", "json", "parquet"])
def test_every_label_output_format_is_readable(workspace, run_cli, report, examples, suffix):
    workspace.write_csv("examples.csv", [{**row, "label": f"-{row['label']}"} for row in examples])
    input_columns = {"predicted_emotion": "mine", "confidence": "high", "error": "E42", "team": "@ops"}
    workspace.write_csv("in.csv", [{"review": f"@shop {row['text']}", **input_columns} for row in examples])
    assert (
        run_cli(
            "label", "in.csv", "--examples", "examples.csv", "--lm", "none", "-o", f"out.{suffix}"
        ).exit_code
        == 0
    )
    page = report(f"out.{suffix}", "--by", "team")
    assert page.read_table("By team") == [
        ["team", "n", "-cross", "-glad", "-scared"],
        ["[handle]", "12", "4", "4", "4"],
    ]
    assert (
        len(page.read_table("The least sure rows")) == 13
        and "'[handle]" not in page.section_texts["Typical texts"]
    )


def test_each_text_column_has_separate_summary(workspace, run_cli, report):
    workspace.write_csv("in.csv", [{"Q1": "I love it, wonderful!", "Q2": "I hate you, I am furious!"}])
    column_options = ["--text-column", "Q1", "--text-column", "Q2"]
    run_cli("label", "in.csv", *column_options, "--labels", "four", "--lm", "none", "-o", "out.csv")
    summaries = [get_text(header)[:13] for header in report("out.csv").tree.iter("header")]
    assert summaries == ["Q1 100% happy", "Q2 100% angry"]
    assert report("out.csv", "--text-column", "q2").header_text.startswith("100% angry")


@pytest.mark.parametrize(
    "options",
    [["--labels", "four"], ["--min-confidence", "0.6"], ["--multi-label"]],
    ids=lambda options: options[0],
)
def test_scores_match_evaluate_command(workspace, run_cli, report, examples, options):
    gold = ["anger", "anger", "Anger", "anger; disgust", "joy", "surprise", "admiration", "", "fear", "fear"]
    gold += ["fear", "spooked"]
    rows = [{"text": row["text"], "label": label} for row, label in zip(examples, gold, strict=True)]
    workspace.write_csv(
        "in.csv", [*rows, {"text": "", "label": "joy"}, {"text": "It is a chair.", "label": "neutral"}]
    )
    options = [*options, "--lm", "none"]
    expected = json.loads(run_cli("evaluate", "in.csv", "--json", *options).stdout)
    run_cli("label", "in.csv", "-o", "out.csv", *options)
    column_options = ["--label-column", "label"]
    for page in (
        report("out.csv", *column_options, *{"--multi-label"} & {*options}),
        report("in.csv", *column_options, *options),
    ):
        scores = re.findall(r"\d\.\d{3}", page.section_texts["Against the gold labels"])
        accuracy = [expected["accuracy"], *expected["accuracy_interval"]]
        other_scores = [expected[name] for name in ("macro_f1", "weighted_f1", "calibration_error")]
        assert scores == [f"{score:.3f}" for score in accuracy + other_scores]
        assert {row[0]: row[5] for row in page.read_table("Scores for each label")[1:]} == {
            label: f"{label_scores['f1']:.3f}" for label, label_scores in expected["per_label"].items()
        }


def test_confusion_matrix_and_calibration_counts(workspace, report):
    pairs = [("a", "a", 0.95), ("a", "a", 0.91), ("a", "b", 0.55), ("b", "b", 0.51), ("b", "", "")]
    workspace.write_csv(
        "in.csv",
        [
            create_result_row("Text", prediction, confidence, error="" if prediction else "down", label=gold)
            for gold, prediction, confidence in pairs
        ],
    )
    page = report("in.csv")
    assert page.read_table("Confusion matrix") == [
        ["", "a", "b", "(no label)"],
        ["a", "2", "1", ""],
        ["b", "", "1", "1"],
    ]
    assert page.read_table("Calibration")[1:] == [
        ["0.5 to 0.6", "2", "53%", "50%"],
        ["0.9 to 1.0", "2", "93%", "100%"],
    ]


def test_sentiment_column_is_not_used_as_gold_labels(workspace, report):
    sentiments = ["neutral"] * 5 + ["positive", "negative"]
    workspace.write_csv(
        "in.csv",
        [
            create_result_row("Text", "neutral", sentiment=sentiment) | {"alternatives": "joy (0.10)"}
            for sentiment in sentiments
        ],
    )
    page = report("in.csv")
    assert "Confusion matrix" not in page.section_texts and "--label-column" in page.stderr


CHAT = [
    ("customer", "Hello there, lovely app", "happy"),
    ("agent", "Try the menu", "neutral"),
    ("customer", "It wiped my files", "angry"),
    ("agent", "I am so sorry", "sad"),
]


def test_arcs_use_turn_order_instead_of_file_order(workspace, report):
    rows = [
        create_result_row(text, emotion, chat_id=7, turn=index, speaker=speaker)
        for index, (speaker, text, emotion) in enumerate(CHAT)
    ]
    workspace.write_csv("in.csv", rows[::-1])
    arcs = report("in.csv").section_texts["Conversation arcs"]
    assert "Customers: 0% ended better than they began, 100% worse" in arcs
    assert "turn 3 of 4, row 3" in arcs and "happy → angry It wiped my files" in arcs and "sorry" not in arcs


def create_rows_with_contacts():
    text = "Zebra: ann@example.com, +1 415 555 0134, 12 Maple Street. Card 4111 1111 1111 1111"
    input_columns = {
        "chat_id": "bob@example.org",
        "speaker": "020 7946 0958",
        "day": "2024-01-01",
        "label": "happy",
    }
    return [
        create_result_row(text, "happy", **input_columns),
        create_result_row(f"{'so ' * 88}Zebra ann@example.com", "angry", **input_columns),
    ]


def test_contact_details_are_masked_everywhere(workspace, report):
    workspace.write_csv("eve@example.net.csv", create_rows_with_contacts())
    page = report("eve@example.net.csv", "--by", "speaker", "--by", "chat_id")
    assert "Zebra" in page.source and "Conversation [email]" in page.section_texts["Conversation arcs"]
    assert not re.search(r"ann@|bob@|eve@|555 0134|7946 0958|Maple|4111 1111", page.source)


def test_no_text_omits_texts_from_html(workspace, report):
    workspace.write_csv("in.csv", create_rows_with_contacts())
    page = report("in.csv", "--no-text", "--by", "speaker", "--date-column", "day")
    assert "Zebra" not in page.source and "so so" not in page.source
    assert {"Conversation arcs", "The least sure rows", "Confusion matrix"} <= page.section_texts.keys()
    workspace.write_csv("bare.csv", [{"id": 1, "predicted_emotion": "joy"}])
    assert report("bare.csv", "--no-text").header_text.startswith("100% joy")


def create_special_rows():
    return [
        create_result_row(value, value, label=value, group=value * 3, day=f"2024-01-0{index + 1}")
        for index, value in enumerate(SPECIAL_STRINGS)
    ]


@pytest.mark.filterwarnings("error")
def test_user_values_are_escaped(workspace, report):
    workspace.write_csv("in.csv", create_special_rows())
    page = report("in.csv", "--by", "group", "--raw", "--text-column", "text")
    assert set(SPECIAL_STRINGS) <= {text.text for text in page.tree.iter("text")}
    assert not page.tree.xpath("//script | //img | //*[@onerror]") and "://" not in page.source
    assert all(value in page.section_texts["Typical texts"] for value in SPECIAL_STRINGS)


def test_email_markup_is_removed(workspace, report):
    workspace.write_csv("in.csv", [create_result_row("<p>Still <b>broken</b>.</p>", "anger")])
    assert "Still broken." in report("in.csv").section_texts["Typical texts"]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--by", "nothing"], "--by one of"),
        (["--date-column", "day"], "--date-order dmy"),
        (["--date-order", "dmy"], "--date-column"),
        (["--labels", "ekman"], "already labelled, so --labels"),
        (["--min-confidence", "0"], "already labelled, so --min-confidence"),
        (["--no-text", "--by", "text"], "would show the texts"),
        (["--no-text", "--label-column", "text"], "would show the texts"),
        (["--speaker-column", "day"], "--conversation-column"),
        (["-o", "in.csv"], "report.html"),
        (["-o", "old.html"], "--force"),
    ],
)
def test_invalid_options_exit_with_status_2(workspace, run_cli, arguments, expected_message):
    workspace.write_csv("in.csv", [create_result_row("Hello", "joy", day="03/04/2024")])
    (workspace.path / "old.html").write_text("mine")
    result = run_cli("report", "in.csv", "-o", "new.html", *arguments)
    assert result.exit_code == 2 and expected_message in result.stderr.splitlines()[-1]
    assert (
        workspace.list_files() == ["in.csv", "old.html"]
        and (workspace.path / "old.html").read_text() == "mine"
    )


def test_reads_stdin_and_writes_stdout(run_cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(b"text,predicted_emotion\nHi,joy\n")))
    assert run_cli("report", "-").stdout.startswith("<!doctype html>")


def test_invalid_dates_make_no_lm_call_and_failed_rows_are_counted(workspace, run_cli, report):
    workspace.write_csv(
        "in.csv", [{"text": "Well.", "day": "03/04/2024"}, {"text": "Fine.", "day": "03/05/2024"}]
    )
    with FakeServer(lambda prompt: "pass" if "Well." in prompt else "glad") as server:
        lm = ["--lm", "openai/fake", "--api-base", server.url, "--labels", "glad,cross", "--escalate", "all"]
        assert run_cli("report", "in.csv", "--date-column", "day", *lm).exit_code == 2
        assert run_cli("report", "in.csv", "-o", "report.html", "--dry-run", *lm).exit_code == 0
        assert not server.prompts and workspace.list_files() == ["in.csv"]
        assert "1 failed (first at row 2)" in report("in.csv", *lm, status=1).header_text


def test_labelled_file_imports_no_model_library(workspace, spawn_cli):
    workspace.write_csv(
        "in.csv", [create_result_row("Hello", "joy", ticket_id=index, label="joy") for index in range(2)]
    )
    _, imports = spawn_cli(
        "report", "in.csv", "-o", "out.html", command_prefix=["env", "PYTHONPROFILEIMPORTTIME=1"]
    ).communicate()
    assert "out.html" in workspace.list_files() and "matplotlib" in imports
    assert not re.search(r"\| +(dspy|onnxruntime|torch|tokenizers)$", imports, re.MULTILINE)


@pytest.mark.slow
def test_page_makes_no_request_and_fits_mobile_viewport(workspace, report):
    from playwright.sync_api import sync_playwright

    long_rows = [
        create_result_row(
            "word" * 200, f"{'long' * 20} {index}", label=SPECIAL_STRINGS[0], group=index, day=""
        )
        for index in range(60)
    ]
    workspace.write_csv("in.csv", create_special_rows() + long_rows)
    columns = ["--text-column", "text", "--date-column", "day", "--label-column", "label"]
    report("in.csv", "--by", "group", *columns)
    page_url, events = (workspace.path / "report.html").as_uri(), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(page_url)
        page.evaluate("document.querySelectorAll('details').forEach(element => element.open = true)")
        for width in (1200, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == width
            assert page.locator("svg:visible").count() == 4
    assert events == [page_url]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_partitioned_output_matches_single_file(workspace, run_cli, report, suffix):
    workspace.write_csv(
        "in.csv",
        [
            {"chat_id": index // 4, "speaker": speaker, "text": text}
            for index, (speaker, text, _) in enumerate(CHAT * 2)
        ],
    )
    label = ["label", "in.csv", "--labels", "four", "--lm", "none", "-o"]
    assert run_cli(*label, f"whole.{suffix}").exit_code == 0
    assert run_cli(*label, f"parts.{suffix}", "--rows-per-file", "3").exit_code == 0
    expected_sections = report(f"whole.{suffix}").section_texts
    assert (
        "2 conversations" in expected_sections["Conversation arcs"]
        and report(f"parts.{suffix}").section_texts == expected_sections
    )


def test_corrections_are_excluded_from_scores_and_quotes(workspace, report):
    rows = [
        create_result_row("So glad.", "joy", label="joy"),
        create_result_row("Oh no.", "joy", 0.6, label="sadness"),
    ]
    rows += [
        create_result_row(f"Hm, {name}.", name, 1, label=name) | {"decided_by": "correction"}
        for name in ("joy", "fear")
    ]
    workspace.write_csv("in.csv", rows)
    page = report("in.csv")
    assert "75% joy and 25% fear" in page.header_text and "A person corrected 2 texts" in page.header_text
    assert "0.500accuracy" in page.section_texts["Against the gold labels"] and "Hm" not in page.source
    assert "Not scored: 2 corrected by a person" in page.section_texts["Against the gold labels"]


def test_extra_header_rows_are_not_failures_or_groups(workspace, report):
    rows = [
        create_result_row("Why?", "", "", "no text", team="Which team are you in?"),
        create_result_row("Lovely.", "joy", team="a"),
    ]
    workspace.write_csv("in.csv", [*rows, {name: name for name in rows[0]}, rows[1]])
    page = report("in.csv", "--by", "team")
    assert page.read_table("By team")[1:] == [["a", "2", "2"]] and "failed" not in page.header_text


@pytest.mark.parametrize(
    "transform_name", [str.upper, " {}".format, lambda name: name.replace("_", " ").title()]
)
def test_result_columns_match_in_any_spelling(workspace, report, transform_name):
    rows = [create_result_row("Lovely.", "fed up", 0.4), create_result_row("Hm.", "", "", "", "timeout")]
    workspace.write_csv(
        "in.csv", [{transform_name(name): cell for name, cell in row.items()} for row in rows]
    )
    page = report("in.csv")
    assert (
        "100% fed up" in page.header_text
        and "1 failed" in page.header_text
        and "0.40" in page.section_texts["The least sure rows"]
    )


def test_text_column_named_review_is_not_result_column(workspace, report):
    workspace.write_csv(
        "in.csv", [{"predicted_emotion": emotion, "review": "Zebra"} for emotion in ("joy", "")]
    )
    assert "Zebra" not in report("in.csv", "--no-text", "--text-column", "review").source


def test_no_text_rejects_grouping_by_any_plausible_text_column(workspace, run_cli):
    workspace.write_csv("in.csv", [{"comment": "Zebra", "feedback": "Yak", "predicted_emotion": "joy"}])
    assert "would show the texts" in run_cli("report", "in.csv", "--no-text", "--by", "comment").stderr
    assert run_cli("report", "in.csv", "--no-text", "--by", "predicted_emotion").exit_code == 0


def test_no_text_detects_text_column_by_content(workspace, run_cli):
    rows = [
        {"why": f"Zebra {letter} upset me", "team": "New South Wales", "predicted_emotion": "joy"}
        for letter in "abcd"
    ]
    workspace.write_csv("in.csv", rows)
    assert "would show the texts" in run_cli("report", "in.csv", "--no-text", "--by", "why").stderr
    assert run_cli("report", "in.csv", "--no-text", "--by", "team").exit_code == 0


def test_manual_spreadsheet_edits_are_read(workspace, report):
    workspace.write_csv(
        "in.csv",
        [
            create_result_row("Lovely.", "joy", "47,5 %"),
            create_result_row("Filled in.", "joy", "", "", "timeout"),
        ],
    )
    page = report("in.csv")
    assert "2labelled" in page.header_text and "failed" not in page.header_text
    assert re.search(r"Lovely. joy 0.4[78]", page.section_texts["The least sure rows"])
