"""A job's output file. It is written atomically, and never overwrites an input."""

import glob
import hashlib
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import BinaryIO

from emotune.core.errors import InputError, format_argument
from emotune.jobs.permissions import OWNER_ONLY, get_output_mode


class OutputFile:
    """An unmodified earlier output of the job `job_id` can be replaced without `force`.

    Error messages name `argument_name` as the source of `path`.
    """

    def __init__(
        self, path: Path, input_paths: Sequence[Path], job_id: str, force: bool, argument_name: str = "output"
    ) -> None:
        self._argument_name = argument_name
        self.name, self.path, self.job_id, self.force = str(path), path.resolve(), job_id, force
        self.validate_path_type()
        hint = f"Change {format_argument(self._argument_name)}."
        if not self.path.parent.is_dir():
            raise InputError(
                f"The directory {path.parent} does not exist. "
                f"Create it, or change {format_argument(self._argument_name)}."
            )
        if not os.access(self.path.parent, os.W_OK):
            raise InputError(f"The directory {path.parent} is not writable. {hint}")
        if self.path.exists() and any(self.path.samefile(input_path) for input_path in input_paths):
            raise InputError(f"{path} is an input of this job, and is never overwritten. {hint}")
        if any(
            input_path.is_dir() and self.path.is_relative_to(input_path.resolve())
            for input_path in input_paths
        ):
            raise InputError(f"{path} is inside the input directory, and would be read as input. {hint}")
        self.progress_path = self.path.with_name(f".{self.path.name}.emotune-progress")
        self._mode = get_output_mode(input_paths, self.path.parent)

    def restrict_to_owner(self) -> None:
        """Call this when an input has no path, and therefore no known permissions."""
        self._mode = OWNER_ONLY

    def validate_lock_support(self) -> None:
        """Raise InputError if the progress file cannot be locked, which SQLite would report as contention."""
        if sys.platform == "win32":
            return
        import fcntl

        with tempfile.TemporaryFile(dir=self.path.parent) as probe:
            try:
                fcntl.lockf(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                raise InputError(
                    f"The file system of {self.path.parent} does not support file locks ({error.strerror}), "
                    f"which the progress file requires. Set {format_argument(self._argument_name)} to a path "
                    "on a local disk, or omit it and redirect standard output."
                ) from None

    def validate_path_type(self) -> None:
        if self.path.is_dir():
            raise InputError(
                f"{self.name} is a directory. Set {format_argument(self._argument_name)} to a file name."
            )

    def has_content(self) -> bool:
        return self.path.exists()

    def read_signature(self) -> str:
        with self.path.open("rb") as content:
            return self.compute_signature(content)

    def compute_signature(self, content: BinaryIO) -> str:
        content.seek(0)
        return f"{self.job_id}/{hashlib.file_digest(content, 'sha256').hexdigest()}"  # type: ignore[call-overload]

    def validate_replaceable(self, job_signatures: Collection[str]) -> None:
        if (
            not self.has_content()
            or self.force
            or (job_signatures and self.read_signature() in job_signatures)
        ):
            return
        is_modified = any(signature.startswith(self.job_id) for signature in job_signatures)
        state = "was edited after this job wrote it" if is_modified else "already exists"
        raise InputError(
            f"{self.name} {state}. Change {format_argument(self._argument_name)}, "
            f"or add {format_argument('force')} to replace it."
        )

    def remove_temporary_files(self) -> None:
        for temporary_path in self.path.parent.glob(f".{glob.escape(self.path.name)}.*.emotune-draft"):
            temporary_path.unlink(missing_ok=True)

    def write_atomically(self, content: BinaryIO) -> None:
        # Only Windows blocks replacing an open file. Elsewhere, the spreadsheet's next save would overwrite
        # the output, so check for its lock file.
        for lock_name in (f"~${self.path.name}", f".~lock.{self.path.name}#"):
            if self.path.exists() and self.path.with_name(lock_name).exists():
                raise self._build_file_in_use_error(f" (or delete {lock_name} if it is closed)")
        temporary_path = self.path.with_name(f".{self.path.name}.{uuid.uuid4().hex[:8]}.emotune-draft")
        try:
            self._write_new_file(content, temporary_path)
            temporary_path.replace(self.path)
        except PermissionError:
            raise self._build_file_in_use_error("") from None
        finally:
            temporary_path.unlink(missing_ok=True)

    def _write_new_file(self, content: BinaryIO, new_path: Path) -> None:
        with open(new_path, "xb", opener=lambda path, flags: os.open(path, flags, self._mode)) as file:
            content.seek(0)
            shutil.copyfileobj(content, file)
            file.flush()
            os.fsync(file.fileno())

    def _build_file_in_use_error(self, hint: str) -> InputError:
        return InputError(
            f"{self.name} is open in another program. Close it{hint} and run the same command: "
            "the answers are saved."
        )
