"""A file with an upper bound on a job's spending, which outlasts a kill of the job's process."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from emotune.core.errors import InputError, format_argument

FORMAT = 1
_RECORD_BYTES = 128  # within one disk sector, so that overwriting the record is atomic


@dataclass(frozen=True)
class Ledger:
    """The file is created at the first paid call. It holds a meter's `committed` dollars plus `offset`."""

    path: Path
    offset: float = 0.0

    def read_total(self, default: float = 0.0) -> float:
        """Return the recorded dollars, or `default` if nothing was recorded."""
        if not self.path.exists() or not (content := self.path.read_bytes()):
            return default
        try:
            record = json.loads(content)
            if record["format"] == FORMAT:
                return float(record["dollars"])
        except ValueError, KeyError, TypeError:
            pass
        raise InputError(
            f"{self.path} is not a spending record of format {FORMAT}. Upgrade emotune, or delete that file "
            f"to leave the interrupted run out of {format_argument('max_cost')}."
        )

    def write_total(self, committed: float) -> None:
        record = json.dumps({"format": FORMAT, "dollars": committed + self.offset})
        with os.fdopen(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600), "wb") as file:
            file.write(record.ljust(_RECORD_BYTES).encode())

    def sync_to_disk(self) -> None:
        with self.path.open("r+b") as file:
            os.fsync(file.fileno())
