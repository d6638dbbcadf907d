"""`emotune cache`"""

import click

from emotune.cli.printing import print_message


@click.command()
@click.argument("action", type=click.Choice(["list", "clear"]), default="list")
def cache(action: str) -> None:
    """List or clear the cache of example data and converted models."""
    from emotune.core.cache import clear_cache, get_cache_directory, list_entries

    entries = list_entries()
    if action == "clear":
        clear_cache()
        print_message(f"Removed {len(entries)} entries from {get_cache_directory()}")
        return
    click.echo(f"{get_cache_directory()}: {len(entries)} entries")
    for entry in entries:
        click.echo(f"{entry.size / 1e6:8.1f} MB  {entry.name}  {entry.description}")
