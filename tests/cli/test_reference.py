"""docs/commands.md contains the commands' help. Run this file to regenerate it."""

from pathlib import Path

import click

from emotune.cli.dispatch import emotune

REFERENCE_PATH = Path(__file__).parents[2] / "docs" / "commands.md"


def render_reference():
    root = click.Context(emotune, info_name="emotune", terminal_width=110, **emotune.context_settings)
    contexts = [root, *(click.Context(command, root, name) for name, command in emotune.commands.items())]
    sections = [f"## {context.command_path}\n\n```text\n{context.get_help()}\n```\n" for context in contexts]
    return "\n".join(["# Commands\n", *sections])


def test_reference_matches_help():
    assert REFERENCE_PATH.read_text(encoding="utf-8") == render_reference()


if __name__ == "__main__":
    REFERENCE_PATH.write_text(render_reference(), encoding="utf-8")
