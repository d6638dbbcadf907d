"""The `emotune serve` command."""

import gc
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from emotune.cli import options as shared
from emotune.cli.printing import print_message
from emotune.cli.providers import connect_lms
from emotune.cli.serving import (
    add_program_options,
    build_label_program,
    create_reply_program_factory,
    resolve_options,
)
from emotune.core.errors import InputError

if TYPE_CHECKING:
    from emotune.web.access import AccessPolicy

TOKEN_VARIABLE = "EMOTUNE_TOKEN"
_MEGABYTE_RANGE = click.FloatRange(0, 100_000, min_open=True)

server_options = shared.combine_options(
    click.option("--host", default="127.0.0.1", metavar="ADDRESS",
                 help="The address to listen on. Beyond loopback, every route needs the token."),
    click.option("--port", default=8000, type=click.IntRange(0, 65535), metavar="N",
                 help="8000 by default; 0 selects a free port."),
    click.option("--allow-host", multiple=True, metavar="NAME", help="Another host name to accept."),
    click.option("--max-body", default=10.0, type=_MEGABYTE_RANGE, metavar="MB",
                 help="The size limit of a request body; 10 by default."),
    click.option("--max-file", default=100.0, type=_MEGABYTE_RANGE, metavar="MB",
                 help="The size limit of an uploaded file; 100 by default."),
    click.option("--max-queue", default=50_000, type=click.IntRange(1), metavar="N",
                 help="The maximum number of queued texts; 50,000 by default."),
    click.option("--corrections", type=click.Path(file_okay=False, path_type=Path), metavar="DIR",
                 envvar="EMOTUNE_CORRECTIONS", help="The directory in which to store corrections."),
    click.option("--request-log", type=click.File("a", "utf-8", lazy=False), metavar="FILE",
                 help="Append a line of JSON, with no text, for each request; - for standard output."),
)  # fmt: skip


@add_program_options
@click.command()
@server_options
def serve(**options: Any) -> None:
    """Serve a web page, and routes that label, reply and score.

    The page labels pasted text and uploaded files, and learns from your corrections. The routes are
    listed at /openapi.json. The page needs a token: EMOTUNE_TOKEN, or else the one in the printed link.
    """
    from emotune.cli.setup import build_read_options
    from emotune.web.app import create_app, create_listener, create_server, run_server
    from emotune.web.corrections import CorrectionStore
    from emotune.web.service import InferenceService

    policy, options = _create_access_policy(options), resolve_options(options)
    upload_options = replace(build_read_options(options), label_column=None, reply_column=None)
    with create_listener(policy.host, options["port"]) as listener, connect_lms(options) as lms:
        program = build_label_program(options, lms)
        store = CorrectionStore(program, options["corrections"], upload_options.raw)
        reply_program_factory = create_reply_program_factory(options, lms)
        service = InferenceService(store, reply_program_factory, upload_options, options["max_queue"])
        # Warm up: fit the head, or fail, before the first request. Retrieval is needed only for an LM.
        store.program.without_lm.predict_many(["Ready."], explain=bool(program.escalation.threshold))
        server = create_server(create_app(service, policy, options["request_log"]))
        if not program.paper:
            print_message(f"Corrections are stored in {store.directory}: {len(store.corrections):,} so far.")
        _print_address(policy, listener.getsockname()[1])
        gc.freeze()  # excludes the loaded models from garbage collection during requests
        run_server(server, listener)


def _create_access_policy(options: dict[str, Any]) -> AccessPolicy:
    from emotune.web.access import MEGABYTE, AccessPolicy, parse_hostname

    allowed_hosts = tuple(map(parse_hostname, options["allow_host"]))
    if not all(allowed_hosts) or any("*" in hostname for hostname in allowed_hosts):
        raise InputError("--allow-host expects one host name, such as emotions.example.com.")
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError(
            f"{TOKEN_VARIABLE} must be a valid HTTP header value. Use ASCII letters, digits and punctuation."
        )
    policy = AccessPolicy(
        host=options["host"].strip("[]").lower() or "127.0.0.1",
        allowed_hosts=allowed_hosts,
        max_body_bytes=int(options["max_body"] * MEGABYTE),
        max_file_bytes=int(options["max_file"] * MEGABYTE),
    )
    return replace(policy, token=token, always_require_token=True) if token else policy


def _print_address(policy: AccessPolicy, port: int) -> None:
    """Print the server's URL. It includes a generated token, but never one that the user configured."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(policy.host, policy.host)
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
    if policy.always_require_token:
        print_message(f"Requests need the token in {TOKEN_VARIABLE}.")
    else:
        subject = "Requests" if policy.is_exposed else "The page and its routes"
        print_message(f"{subject} need the token in this link. To choose your own, set {TOKEN_VARIABLE}.")
        url += f"#token={policy.token}"
    print_message(f"Serving at {url} until Ctrl-C.")
