"""Computes a mode under which an output is readable by no account that cannot read the inputs."""

import os
import stat
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

OWNER_ONLY = 0o600


def get_output_mode(input_paths: Sequence[Path], output_directory: Path) -> int:
    """Return the mode, before the umask, for a new file in the resolved `output_directory`.

    Reading an input takes read permission on it and search permission on each directory above it.
    A directory that is also above the output restricts both equally, so it is not counted.
    """
    if not input_paths:
        return OWNER_ONLY
    with tempfile.TemporaryFile(dir=output_directory) as probe:
        # Under an inherited ACL, the group bits also apply to the accounts that the ACL names.
        group_id = None if _has_acl(probe.fileno()) else os.fstat(probe.fileno()).st_gid
    resolved_paths = {path.resolve() for path in input_paths}
    directories = {directory for path in resolved_paths for directory in path.parents}
    mode = 0o666
    for path in resolved_paths:
        mode &= _get_allowed_mode(path, stat.S_IROTH, group_id) & (path.stat().st_mode | OWNER_ONLY)
    for directory in directories - {output_directory, *output_directory.parents}:
        mode &= _get_allowed_mode(directory, stat.S_IXOTH, group_id)
    return mode


def _get_allowed_mode(path: Path, permission_bit: int, output_group_id: int | None) -> int:
    """Return the output's widest mode for the accounts that have `permission_bit` (an S_I*OTH) on `path`."""
    status = path.stat()
    if _has_acl(path) or not status.st_mode & permission_bit << 3:
        return OWNER_ONLY
    if status.st_mode & permission_bit:
        return 0o666
    return 0o660 if status.st_gid == output_group_id else OWNER_ONLY


def _has_acl(file: Path | int) -> bool:
    """Return True if `file` has a Linux access control list, which its mode does not describe."""
    with suppress(OSError, AttributeError):  # the file system or platform has no extended attributes
        return "system.posix_acl_access" in os.listxattr(file)
    return False
