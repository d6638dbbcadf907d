"""The MCP server, through the official SDK's client."""

import asyncio
import os
import sys

import pytest
from mcp import Client, StdioServerParameters

import emotune
from emotune.core.errors import InputError
from emotune.integrations.mcp import MAX_ROWS, create_server
from tests.fakes import FakeServer, create_scripted_lm

DRAFT = "Which device is this on?"


def reject_reply_program():
    raise InputError("Drafts need an LM.")


def call_tools(server, *calls):
    async def run_client():
        async with Client(server) as client:
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    return asyncio.run(run_client())


@pytest.fixture
def program(examples):
    return emotune.EICL(examples, lm="none")


@pytest.fixture
def server(program):
    return create_server(program, reject_reply_program)


def test_tools_have_schemas_and_instructions_list_labels(server, program):
    async def list_tools():
        async with Client(server) as client:
            return (await client.list_tools()).tools, client.instructions

    tools, instructions = asyncio.run(list_tools())
    required_arguments = {tool.name: tool.input_schema["required"] for tool in tools}
    assert required_arguments == {
        "label_texts": ["texts"],
        "evaluate_labels": ["rows"],
        "draft_replies": ["texts"],
    }
    assert all(tool.description and tool.output_schema for tool in tools)
    assert ", ".join(program.labels) in instructions


@pytest.mark.parametrize(
    "texts", [["I am so happy!", "", "This is outrageous.", "I am so happy!"], [""], ["42"]]
)
def test_labels_match_program(server, program, texts):
    [result] = call_tools(server, ("label_texts", {"texts": texts}))
    content, names = result.structured_content, ("emotion", "confidence", "review")
    assert [content[name] for name in ("program", "space", "lm")] == ["EICL", "mini", None]
    expected = [[row[name] for name in names] for row in program.predict_many(texts)]
    assert [[row[name] for name in names] for row in content["results"]] == expected


def test_context_reaches_lm(examples):
    lm = create_scripted_lm(examples[0]["label"])
    server = create_server(emotune.EICL(examples, lm=lm, escalate="all"), reject_reply_program)
    texts = ["Fine by me.", {"text": "Again?", "context": [{"speaker": "Bo", "text": "It is delayed."}]}]
    [result] = call_tools(server, ("label_texts", {"texts": texts}))
    assert [row["decided_by"] for row in result.structured_content["results"]] == ["lm", "lm"]
    assert sorted(("Again?" in prompt, "It is delayed." in prompt) for prompt in lm.engine.prompts) == [
        (False, False),
        (True, True),
    ]


def test_null_stands_for_an_omitted_field(server):
    text, turn = "I am so happy!", {"text": "Is it fixed?"}
    texts = [text, {"text": text, "speaker": None, "context": None}]
    texts += [{"text": text, "context": [turn]}, {"text": text, "context": [turn | {"speaker": None}]}]
    [result] = call_tools(server, ("label_texts", {"texts": texts}))
    results = result.structured_content["results"]
    assert results[::2] == results[1::2] and results[0]["emotion"] == "glad"


def test_evaluation_returns_scores(server, examples):
    rows = [examples[0], {**examples[1], "label": examples[-1]["label"]}]
    [result] = call_tools(server, ("evaluate_labels", {"rows": rows}))
    assert [result.structured_content[name] for name in ("accuracy", "n", "space")] == [0.5, 2, "mini"]


@pytest.mark.parametrize(
    ("name", "arguments", "expected_message"),
    [
        ("label_texts", {"texts": []}, "at least 1 item"),
        ("label_texts", {"texts": ["Hello."] * (MAX_ROWS + 1)}, "at most 1000 items"),
        ("label_texts", {"texts": "tickets.csv"}, "valid list"),
        ("evaluate_labels", {"rows": [{"text": "Hello."}]}, "label"),
        ("evaluate_labels", {"rows": [{"text": "Hello.", "label": " "}]}, "rows.0.label"),
        ("draft_replies", {"texts": ["It broke."]}, "Drafts need an LM."),
    ],
)
def test_invalid_call_returns_error_and_server_continues(server, name, arguments, expected_message):
    failure, success = call_tools(server, (name, arguments), ("label_texts", {"texts": ["Thank you!"]}))
    assert failure.is_error and expected_message in failure.content[0].text
    assert not success.is_error


def test_missing_extra_is_named(run_cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "emotune.integrations.mcp")
    monkeypatch.setitem(sys.modules, "mcp.server.mcpserver", None)
    result = run_cli("mcp")
    assert result.exit_code == 2 and 'pip install ".[mcp]"' in result.stderr


@pytest.mark.slow
def test_command_serves_over_standard_streams(workspace, examples):
    workspace.write_csv("examples.csv", examples)
    with FakeServer(DRAFT) as provider:
        options = ["--examples", "examples.csv", "--threshold", "0", "--style", "all"]
        arguments = ["-m", "emotune", "mcp", *options, "--lm", "openai/fake", "--api-base", provider.url]
        labels, scores, drafts = call_tools(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)),
            ("label_texts", {"texts": [examples[0]["text"]]}),
            ("evaluate_labels", {"rows": examples}),
            ("draft_replies", {"texts": ["The app crashes. Write to ann@example.com.", ""]}),
        )
    assert labels.structured_content["results"][0]["emotion"] == examples[0]["label"]
    assert scores.structured_content["n"] == len(examples)
    assert [row["reply"] for row in drafts.structured_content["results"]] == [DRAFT, None]
    assert drafts.structured_content["lm"] == "openai/fake"
    assert not any("ann@example.com" in prompt for prompt in provider.prompts)
