"""From the paths that a user names to the files that a job reads, and their bytes."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import NamedTuple, Protocol

from fastmr import storage
from fastmr.errors import InputError
from fastmr.storage import Entry, name_of, patterns, streams

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_SPOOL_BYTES = 1 << 20


class InputFile(NamedTuple):
    path: str  # Absolute, or a URL: it means the same file in every process.
    name: str  # For messages.
    size: int  # As stored, when the job began. Bytes added later are not read.
    codec: str | None  # "gz", "bz2", "deflate" or "zst".
    subfolder: str = ""  # The folders between the one that was named and the file, as `a=1/b=2`.


class SubfolderError(InputError):
    """An input folder holds another, and was not to be read to any depth."""


class ScratchSpace(Protocol):
    def path(self, stem: str) -> str: ...


def list_files(
    paths: Paths,
    *,
    recursive: bool = False,
    ignore_subfolders: bool = False,
    scratch: ScratchSpace,
) -> list[InputFile]:
    """The files behind `paths`: in the order given, and by name within a pattern or folder.

    As in Hadoop, names that start with `_` or `.` are skipped, and a path given twice is read
    twice. Standard input ("-") and pipes are copied to `scratch`, so that tasks can reread them.
    """
    names: list[str | os.PathLike[str]]
    names = [paths] if isinstance(paths, (str, os.PathLike)) else list(paths)
    if not names:
        raise InputError("no input was given", "name at least one file, folder or pattern")
    entries: list[tuple[Entry, str]] = []
    for name in (os.fspath(name) for name in names):
        for entry in _resolve(name):
            found: Iterable[Entry] = [entry]
            if entry.kind == "folder":
                found = _folder_files(entry.path, recursive, ignore_subfolders)
            root = name if entry.path == name else patterns.fixed_folder(name)
            entries += ((file, root) for file in found)
    # Only now, so that a mistyped path is refused before a pipe is drained.
    return [_input_file(entry, root, scratch) for entry, root in entries]


@contextmanager
def open_stream(file: InputFile, encoding: str | None = None) -> Iterator[streams.Stream]:
    """Read a file from its start: decompressed, and turned into UTF-8 if `encoding` is given.

    A file that shrank, a truncated or corrupt archive and undecodable text raise InputError.
    """
    with storage.open_ranges(file.path) as ranges:
        stored = streams.Stored(ranges, file.name, file.size)
        if file.codec is None and encoding is None:
            yield stored
        else:
            with closing(streams.Decoded(stored, file.codec, encoding)) as decoded:
                yield decoded


def _resolve(path: str) -> list[Entry]:
    if path == "-":
        return [Entry(path, "stream", 0)]
    entry = storage.status(path)
    if entry is None:
        if not patterns.is_pattern(path):
            raise InputError(f"{name_of(path)}: no such file or folder")
        matches = patterns.expand(path)
        if not matches:
            raise InputError(f"{name_of(path)}: no file has this name or matches it as a pattern")
        return matches
    if patterns.is_hidden(storage.base_name(path)):
        raise InputError(
            f"{name_of(path)}: a name that starts with _ or . is never an input, as in Hadoop",
            "rename it",
        )
    return [entry]


def _folder_files(folder: str, recursive: bool, ignore_subfolders: bool) -> Iterator[Entry]:
    for name, entry in storage.children(folder).items():
        if patterns.is_hidden(name):
            continue
        if entry is None or entry.kind == "stream":
            raise InputError(
                f"{name_of(storage.join(folder, name))}: is a broken link, a pipe or a device",
                "move it out of the input folder, or name the files with a pattern",
            )
        if entry.kind == "file":
            yield entry
        elif recursive:
            yield from _folder_files(entry.path, recursive, ignore_subfolders)
        elif not ignore_subfolders:
            raise SubfolderError(
                f"{name_of(entry.path)}: is a folder inside an input folder",
                f"name the files with a pattern: '{name_of(storage.join(folder, '**'))}' takes "
                "every file at any depth",
            )


def _input_file(entry: Entry, root: str, scratch: ScratchSpace) -> InputFile:
    path, size = entry.path, entry.size
    stem, _, suffix = storage.base_name(path).lower().rpartition(".")
    if entry.kind == "stream":
        path = scratch.path("input")
        size = _spool(entry.path, path)
    elif not (os.path.isabs(path) or storage.is_url(path)):
        path = os.path.join(os.getcwd(), path)
    name = "standard input" if entry.path == "-" else name_of(entry.path)
    codec = suffix if stem and suffix in streams.CODECS else None
    return InputFile(path, name, size, codec, _subfolder(entry.path, root))


def _subfolder(path: str, root: str) -> str:
    below = storage.split_query(path)[0][len(storage.split_query(root)[0].rstrip("/")) :]
    folders = below.rpartition("/")[0].lstrip("/")
    if folders and path.startswith("file://"):
        from urllib.parse import unquote

        return unquote(folders)
    return folders


def _spool(source: str, copy: str) -> int:
    try:
        with storage.create(copy) as writer:
            return sum(map(writer.write, _drain(source)))
    except OSError as error:
        raise storage.write_error(error, copy, temporary=True) from None


def _drain(source: str) -> Iterator[bytes]:
    if source == "-" and not hasattr(sys.stdin, "buffer"):
        raise InputError("standard input is closed", "name a file instead of -")
    try:
        with nullcontext(sys.stdin.buffer) if source == "-" else open(source, "rb") as reader:
            while piece := reader.read(_SPOOL_BYTES):
                yield piece
    except OSError as error:
        raise storage.read_error(error, source) from None
