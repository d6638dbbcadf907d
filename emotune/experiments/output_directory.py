"""A reproduction's output directory, which contains its results and the journal to resume from."""

from pathlib import Path

from emotune.core.errors import InputError
from emotune.core.storage import validate_output_directory, write_manifest
from emotune.jobs.journal import Journal


def open_journal(directory: Path, paper: str, is_dry_run: bool) -> Journal:
    """Open the journal in `directory`, which must be missing, empty or a reproduction of `paper`.

    A dry run gets a temporary copy, and does not modify `directory`.
    """
    journal_path = directory / "answers.sqlite"
    manifest = validate_output_directory(directory, "reproduction")
    if manifest and manifest["paper"] != paper:
        raise InputError(
            f"{directory} holds a reproduction of {manifest['paper']}, not {paper}. "
            "Choose another output directory."
        )
    if is_dry_run:
        with Journal(journal_path if journal_path.exists() else None) as journal:
            return journal.create_temporary_copy()
    directory.mkdir(parents=True, exist_ok=True)
    write_manifest(directory, "reproduction", {"paper": paper})
    return Journal(journal_path)
