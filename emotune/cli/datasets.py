"""`emotune datasets`"""

from pathlib import Path

import click

from emotune.cli.printing import print_message
from emotune.core.errors import InputError

data_option = click.option(
    "--data", type=Path, metavar="DIR", help="The corpus directory; by default, in your user data directory."
)


@click.command()
@click.argument("names", nargs=-1)
@data_option
def datasets(names: tuple[str, ...], data: Path | None) -> None:
    """List the public corpora and their licence terms, or download those in NAMES.

    `all` downloads every corpus. The files come from the authors' sites, and the authors' terms apply.
    """
    from emotune.core.config import format_suggestion
    from emotune.experiments.datasets import get_default_data_directory, load_datasets
    from emotune.experiments.fetching import fetch_dataset

    corpora, data_directory = load_datasets(), data or get_default_data_directory()
    for name in names:
        if name not in (*corpora, "all"):
            raise click.UsageError(f"Unknown corpus {name!r}. {format_suggestion(name, [*corpora, 'all'])}")
    if data and not names and not data.is_dir():
        raise click.UsageError(f"--data: {data} is not a directory. To create it, pass corpus names or all.")
    click.echo(f"In {data_directory}:")
    failed_names = []
    for name in corpora if "all" in names or not names else names:
        dataset = corpora[name]
        if names and dataset.list_missing_files(data_directory):
            print_message(f"Fetching {name}. Its terms: {dataset.terms}.")
            try:
                for file in fetch_dataset(dataset, data_directory):
                    print_message(f"  {file}")
            except InputError as error:  # the other corpora may be on other hosts
                print_message(f"  {error}")
                failed_names.append(name)
        state = (
            f"absent; `emotune datasets {name}` fetches it"
            if dataset.list_missing_files(data_directory)
            else "present"
        )
        click.echo(
            f"\n{name} ({state})\n  {dataset.description}; {dataset.citation}\n  terms: {dataset.terms}"
        )
        for file, substitute in dataset.find_substitutes(data_directory).items():
            click.echo(f"  {substitute} substitutes for {file}; fetch into an empty directory to get that")
        click.echo(f"  from: {dataset.base_url}")
    if failed_names:
        raise InputError(f"Not fetched: {', '.join(failed_names)}. See the errors above.")
