"""The one check of what a writer may replace, for files and folders, local or at a URL.

No output takes the place of an input, or lands where the same command would read it next time.
Anything else is replaced only on request, and a folder only if it holds nothing but a job's parts.
"""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterable, Iterator

from fastmr import storage
from fastmr.errors import OutputError
from fastmr.storage import is_url, is_within, name_of, without_file_scheme
from fastmr.storage.inputs import STAGING_PREFIX, Inputs

SUCCESS = "_SUCCESS"
STAGING = STAGING_PREFIX + "[0-9a-f]{16}/"

_PART = r"(.+-[mr]|part)-\d{5,}(\.csv|\.jsonl)?(\.(gz|bz2|deflate|zst|snappy|lz4|parquet))?"


def check_output(
    path: str,
    inputs: Inputs,
    overwrite: bool,
    *,
    is_folder: bool = False,
    subfolders: str | None = None,
    staging: str | None = None,
) -> bool:
    """Refuse an output that would do harm, and return whether it replaces an earlier one.

    `subfolders` is a regular expression for the names of the subfolders that this job writes, if
    it writes any. `staging` is the job's own subfolder, which does not count as an earlier output.
    """
    name, path = name_of(path), without_file_scheme(path)
    with storage.writing(path):
        if is_folder:
            exists, objection = _look_at_folder(path, inputs, subfolders, staging)
        else:
            exists, objection = _look_at_file(path, inputs)
    if objection:
        raise OutputError(
            f"{name}: already exists, and will not be overwritten, because {objection}",
            "choose a new name",
        )
    if exists and not overwrite:
        raise OutputError(
            f"{name}: already exists",
            "choose a new name, or pass --overwrite (overwrite=True) to replace an earlier output",
        )
    if inputs.would_include(storage.join(path, "part-00000") if is_folder else path):
        raise OutputError(
            f"{name}: lies among the inputs, so the next run would read it as one",
            "write it to another folder, or give it a name that the input's pattern does not match",
        )
    return exists


def descriptor_of(path: str) -> int | None:
    """The open file that a name like /dev/stdout stands for."""
    folder, _, name = path.rpartition("/")
    if folder in ("/dev/fd", "/proc/self/fd") and name.isdecimal():
        return int(name)
    return {"/dev/stdout": 1, "/dev/stderr": 2}.get(path)


def _look_at_file(path: str, inputs: Inputs) -> tuple[bool, str | None]:
    if is_url(path):
        found = storage.status(path)
        if found and found.kind != "file":
            raise OutputError(f"{name_of(path)}: is a folder, not a file's name")
        is_input = found and storage.resolved(path) in map(storage.resolved, inputs.paths)
        return bool(found), "it is also an input" if is_input else None
    if not path or os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
        raise OutputError(f"{name_of(path)}: is not a file's name in a folder that exists")
    if (identity := _identity(path)) is None:
        return False, None
    is_input = identity in map(_identity, inputs.paths)
    return descriptor_of(path) is None, "it is also an input" if is_input else None


def _identity(path: str) -> tuple[int, int] | None:
    """What all the names of one regular file share."""
    try:
        found = os.fstat(0) if path == "-" else os.stat(without_file_scheme(path))
    except (OSError, ValueError):
        return None
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None


def _look_at_folder(
    path: str, inputs: Inputs, subfolders: str | None, staging: str | None
) -> tuple[bool, str | None]:
    if is_url(path):
        from fastmr.storage import remote

        if (found := storage.status(path)) is None or found.kind == "file":
            return bool(found), found and "it is not a folder"
        names = [name for name in remote.files_under(path) if not name.startswith(f"{staging}/")]
        if not names:
            return False, None
        held: Iterator[str] = (name for name in names if not re.match(STAGING, name))
        is_marked = SUCCESS in names
    else:
        path = os.path.realpath(path)
        if not os.path.isdir(path):
            exists = os.path.lexists(path)
            return exists, "it is not a folder" if exists else None
        if os.path.ismount(path) or os.path.samefile(path, "."):
            return True, "it is a mount point or the working folder"
        held, is_marked = _contents(path), os.path.isfile(os.path.join(path, SUCCESS))
    for other in inputs.paths:
        if is_within("/dev/stdin" if other == "-" else other, path):
            return True, f"it holds the input {name_of(other)}"
    for name in held:
        *folders, base = name.split("/")
        if not _is_job_file(base, is_marked):
            return True, f"it holds {name_of(name)}, which no job wrote"
        if not all(subfolders and re.fullmatch(subfolders, folder) for folder in folders):
            return (
                True,
                f"it holds the subfolder {name_of(folders[0])}, which this job does not write",
            )
    return True, None


def _contents(folder: str, prefix: str = "") -> Iterator[str]:
    """The relative paths of its files. All else that has no files in it ends in a slash."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_dir(follow_symlinks=False) and os.listdir(entry):
            yield from _contents(entry.path, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name + "/" * (not entry.is_file(follow_symlinks=False))


def _is_job_file(name: str, is_marked: bool) -> bool:
    """Only _SUCCESS vouches for parts with names of their own."""
    name = re.sub(r"^\.(.+)\.crc$", r"\1", name)  # Hadoop's checksum of that file.
    is_part = re.fullmatch(_PART, name) and (is_marked or name.startswith("part-"))
    return bool(is_part) or name == SUCCESS


def folders_like(names: Iterable[str]) -> str | None:
    """A pattern for the subfolders that another run of the job that wrote these might have.

    Their names often come from the data, so only a `column=` at the start has to match.
    """
    folders = {folder for name in names for folder in name.split("/")[:-1]}
    starts = {folder[: folder.find("=") + 1] for folder in folders}
    return "|".join(f"{re.escape(s)}.*" if s else "[^=]+" for s in sorted(starts)) or None
