"""The examples in the README and the docs run as written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from emotune.cli.dispatch import emotune
from emotune.core.starter_rows import starter_rows

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a provider, a cluster or a download, or never exit, so their commands are only parsed.
PARSE_ONLY_ARGUMENTS = {"--lm", "--ray-address", "datasets", "mcp", "reproduce", "serve", "tuned"}


def extract_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def extract_commands(page):
    lines = re.findall(r"^(?:\w+=\S+ )?emotune (.*)", "".join(extract_code_blocks(page, "sh")), re.M)
    return [shlex.split(line, comments=True) for line in lines]


def extract_runnable_commands(page):
    return list(filter(PARSE_ONLY_ARGUMENTS.isdisjoint, extract_commands(page)))


def run_python(directory, *arguments):
    process = subprocess.run([sys.executable, *arguments], cwd=directory, capture_output=True, text=True)
    assert process.returncode == 0, (arguments, process.stderr)


def write_inputs(directory, page):
    """Write the input files that `page` names. Those that the embedded LM processes are short."""
    rows = [{"text": row.text, "label": row.labels[0]} for row in starter_rows("support")[::10]]
    labelled = pd.DataFrame(rows).replace({"label": {"neutral": "spam"}})
    unlabelled = labelled[["text"]][:3].assign(plan="free", channel="mail", created="2026-03-02")
    chats = unlabelled.assign(conversation="a", speaker=["Ann", "Bo", "Ann"])
    (directory / "tickets").mkdir()
    tables = {
        "calls 2025": labelled,
        "done": labelled.iloc[[0, -1]] if page.name == "conversations.md" else labelled,
        "tickets tickets/first new": unlabelled,
        "open": unlabelled[:1],
        "chats": chats,
        "past drafts" if page.name == "scoring.md" else "past": pd.read_csv(
            ROOT / "examples/past_replies.csv"
        ),
    }
    for names, table in tables.items():
        for name in names.split():
            table.to_csv(directory / f"{name}.csv", index=False)
    labelled.to_parquet(directory / "2026.parquet")
    unlabelled.to_excel(directory / "tickets.xlsx", index=False)
    chats.to_json(directory / "chats.jsonl", orient="records", lines=True)
    (directory / "new.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:03.000\n<v Ann>It broke again!\n")
    (directory / "examples").symlink_to(ROOT / "examples")
    if page.name == "stores.md":
        (directory / "emotune.toml").write_text(extract_code_blocks(page, "toml")[0])


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=f"{page.name}-{index}")
        for page in PAGES
        for index, code in enumerate(extract_code_blocks(page, "python"))
    ],
)
def test_python_example_runs(code, tmp_path, shared_conversions):
    run_python(tmp_path, "-c", code)


@pytest.mark.parametrize("page", list(filter(extract_commands, PAGES)), ids=lambda page: page.name)
def test_commands_parse(page):
    for name, *arguments in extract_commands(page):
        emotune.commands[name].make_context(name, arguments)  # raises on an unknown option or a bad value


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(extract_runnable_commands, PAGES)), ids=lambda page: page.name)
def test_commands_run_in_order(page, tmp_path, request):
    if not any("cache" in arguments for arguments in extract_commands(page)):
        request.getfixturevalue("shared_conversions")
    write_inputs(tmp_path, page)
    for arguments in extract_runnable_commands(page):
        run_python(tmp_path, "-m", "emotune", *arguments)
