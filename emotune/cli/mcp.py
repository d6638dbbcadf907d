"""The `emotune mcp` command."""

from typing import Any

import click

from emotune.cli.printing import print_message
from emotune.cli.providers import connect_lms
from emotune.cli.serving import (
    add_program_options,
    build_label_program,
    create_reply_program_factory,
    resolve_options,
)


@add_program_options
@click.command()
def mcp(**options: Any) -> None:
    """Serve labelling, evaluating and replying to agents, over the Model Context Protocol.

    An MCP client starts this command, and communicates with it over standard input and output. It needs
    the extra `mcp`.
    """
    import dspy

    from emotune.integrations.mcp import create_server

    options = resolve_options(options)
    with connect_lms(options) as lms, dspy.context(disable_history=True, trace=None):
        program = build_label_program(options, lms)
        server = create_server(program, create_reply_program_factory(options, lms), options["raw"])
        print_message("Serving MCP on standard input and output, until the input is closed.")
        server.run()
