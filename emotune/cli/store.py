"""`emotune store`"""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from emotune.cli import options as shared
from emotune.cli.printing import print_message

if TYPE_CHECKING:
    from emotune.core.records import Row
    from emotune.retrievers.stores.store import Store

_REPLY_OPTIONS = ("reply_column", "conversation_column", "speaker_column", "agents")
_INPUT_OPTIONS = (
    "text_columns",
    "join",
    "label_column",
    "sheet",
    "encoding",
    "raw",
    "private_rows",
    "multi_label",
    *_REPLY_OPTIONS,
)
_OPTIONS_BY_ACTION = {
    "count": (),
    "list": ("label", "style"),
    "add": ("labels", "space", "method", *_INPUT_OPTIONS),
    "delete": ("text", "label", "style", "space", *_INPUT_OPTIONS),
    "clear": ("force",),
}


@click.command()
@click.argument("action", type=click.Choice(list(_OPTIONS_BY_ACTION)), default="count")
@click.argument("files", nargs=-1)
@click.option("--replies", is_flag=True, help="Use the reply collection instead of the labelled texts.")
@click.option("--label", metavar="NAME", help="List or delete the examples of this label.")
@click.option(
    "--style",
    type=click.Choice(["emotional", "informational", "irrelevant"]),
    help="List or delete the replies of this style.",
)
@click.option("--text", help="Delete the example with this text.")
@click.option("--labels", metavar="LABELS", help="The label set, as in `emotune label`.")
@click.option("--space", metavar="NAME_OR_PATH", help="The embedding space, as in `emotune label`.")
@click.option(
    "--method",
    type=click.Choice(["eicl", "aer", "icl"]),
    help="The method that will search the store. aer and icl use the semantic space.",
)
@click.option("--force", is_flag=True, help="Required to clear the store.")
@click.option("--config", metavar="FILE", help="The configuration file; ./emotune.toml by default.")
@click.option("--profile", metavar="NAME", help="A profile in the configuration file.")
@click.option("--reply-column", metavar="NAME", help="The column of replies.")
@click.option("--conversation-column", metavar="NAME", help="With --replies, the column of conversation ids.")
@click.option("--speaker-column", metavar="NAME", help="With --replies, the column of speakers.")
@shared.agents_option
@shared.input_options
def store(action: str, files: tuple[str, ...], replies: bool, **options: Any) -> None:
    """Count, list, add or delete the examples in the configured store.

    `add FILES` reads them in batches, and updates existing examples. `delete` accepts FILES, --text, --label
    or --style. `list` prints JSON lines.
    """
    _validate_options(action, files, replies, options)
    from emotune.cli.store_config import open_configured_store
    from emotune.lm.settings import read_settings
    from emotune.retrievers.stores.versioned_backend import FOREIGN_DOCUMENTS_MESSAGE

    example_store = open_configured_store(
        read_settings(options["config"], options["profile"], lm="none"), replies
    )
    if example_store is None:
        name = "reply_collection" if replies else "collection"
        raise click.UsageError(
            f"No store is configured. Set kind and {name} in the [store] table of emotune.toml."
        )
    with example_store:
        if action == "add":
            _add_rows(example_store, _read_rows(files, replies, options, need_labels=True), replies, options)
        elif action == "delete":
            selection = (
                _read_rows(files, replies, options) if files else options["text"] and [options["text"]]
            )
            deleted_count = example_store.delete(
                selection, label=options["label"], style=options["style"], space=options["space"]
            )
            print_message(f"Deleted: {deleted_count:,}.")
        elif action == "list":
            for entry in example_store.entries(label=options["label"], style=options["style"]):
                fields = {"reply": entry.reply, "style": entry.style} if replies else {"label": entry.label}
                click.echo(json.dumps({"text": entry.text, **fields}))
        elif action == "clear":
            example_store.clear()
            print_message("The store has no examples.")
        else:
            _print_counts(example_store)
        if (
            action in ("count", "clear")
            and not example_store.counts()
            and example_store.has_foreign_documents()
        ):
            print_message(FOREIGN_DOCUMENTS_MESSAGE)


def _validate_options(action: str, files: tuple[str, ...], replies: bool, options: dict[str, Any]) -> None:
    unsupported_names = [
        name for name in options if name not in (*_OPTIONS_BY_ACTION[action], "config", "profile")
    ]
    unsupported_names += (
        ["labels", "space", "method", "text", "label", "multi_label"]
        if replies
        else [*_REPLY_OPTIONS, "style"]
    )
    if unsupported_option := shared.find_explicit_option(
        options, unsupported_names + ([] if files else list(_INPUT_OPTIONS))
    ):
        subcommand = f"{action} --replies" if replies else action
        raise click.UsageError(
            f"{unsupported_option.replace('columns', 'column')} cannot be used with `store {subcommand}` "
            "and these arguments."
        )
    if bool(files) != (action == "add") and action != "delete":
        raise click.UsageError(f"`store {action}` takes {'no' if files else 'one or more'} FILES.")
    if (
        action == "delete"
        and sum(map(bool, (files, *(options[name] for name in _OPTIONS_BY_ACTION[action][:3])))) != 1
    ):
        raise click.UsageError("Pass exactly one of FILES, --text, --label and --style.")
    if action == "clear" and not options["force"]:
        raise click.UsageError("This deletes every example in the store. Add --force.")
    if options["space"] and options["method"] in ("aer", "icl"):
        raise click.UsageError(
            f"--method {options['method']} searches in the semantic space. Remove --space."
        )


def _read_rows(
    files: tuple[str, ...], replies: bool, options: dict[str, Any], need_labels: bool = False
) -> Iterator[Row]:
    from emotune.cli.setup import build_read_options, iter_example_rows
    from emotune.data.source import open_source

    read_options = replace(
        build_read_options(options | {"method": None}), replies="pairs" if replies else None
    )
    for file in files:
        with open_source(file, read_options, need_labels=need_labels and not replies) as source:
            yield from iter_example_rows(source)


def _add_rows(example_store: Store, rows: Iterator[Row], replies: bool, options: dict[str, Any]) -> None:
    from emotune.core.hub import SEMANTIC_MODEL

    space = SEMANTIC_MODEL if options["method"] in ("aer", "icl") else options["space"]
    if options["method"] == "eicl":
        space = space or example_store.get_default_space()
    masked_details, kind = (
        ("Names, links and other details", "replies") if replies else ("Contact details", "texts")
    )
    print_message(
        f"{masked_details} are masked in the store, so {kind} that differ only in those are one example."
    )
    add_counts = (
        example_store.add_replies(rows)
        if replies
        else example_store.add(rows, options["labels"], space=space)
    )
    print_message(
        f"New: {add_counts.new:,}. Updated: {add_counts.updated:,}. Already there: {add_counts.unchanged:,}."
    )


def _print_counts(example_store: Store) -> None:
    header, counts = example_store.get_header(), example_store.counts()
    kind = f"{header.kind}, in the space {header.space}" if header else "examples"
    click.echo(f"{sum(counts.values()):,} {kind}")
    for name, count in counts.items():
        click.echo(f"{count:12,}  {name}")
