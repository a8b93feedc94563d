"""From the paths that a user names to the files that a job reads, and their bytes."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from typing import Protocol

from fastmr import storage
from fastmr.errors import InputError, printable
from fastmr.storage import Entry, name_of, patterns, streams
from fastmr.storage.codecs import CODECS
from fastmr.storage.inputs import STAGING_PREFIX, Inputs, is_hidden
from fastmr.tuples import NamedTuple

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_SPOOL_BYTES = 1 << 20
_TABLE_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


class InputFile(NamedTuple):
    path: str  # Absolute, or a URL: it means the same file in every process.
    name: str  # For messages.
    size: int  # As stored, when the job began. Bytes added later are not read.
    codec: str | None  # Its suffix, if that is one of CODECS.
    subfolder: str = ""  # The folders between the one that was named and the file, as `a=1/b=2`.
    version: str = ""  # At a URL: the one that the whole job reads.

    def open_ranges(self) -> storage.Ranges:
        return storage.open_ranges(self.path, self.version)


class SubfolderError(InputError):
    """An input folder holds another, and was not to be read to any depth."""


class ScratchSpace(Protocol):
    """What a run lends to its inputs: temporary files, and its record of what they list."""

    inputs: Inputs

    def path(self, stem: str) -> str: ...


def list_files(
    paths: Paths,
    *,
    recursive: bool = False,
    ignore_subfolders: bool = False,
    as_hdfs: bool = False,
    scratch: ScratchSpace,
) -> list[InputFile]:
    """The files behind `paths`: in the order given, and by name within a pattern or folder.

    As in Hadoop, names that start with `_` or `.` are passed over, and a path given twice is read
    twice. Standard input ("-"), pipes and the files in a .zip are copied to `scratch`, so that
    tasks can reread them.
    """
    given: list[str | os.PathLike[str]]
    given = [paths] if isinstance(paths, (str, os.PathLike)) else list(paths)
    if not given:
        raise InputError("no input was given", "name at least one file, folder or pattern")
    search = _Search(scratch.inputs, recursive, ignore_subfolders, as_hdfs)
    found = [pair for name in given for pair in search.files(os.fspath(name))]
    # Only now, so that a mistyped path is refused before a pipe is drained.
    return [file for entry, root in found for file in _input_files(entry, root, scratch)]


def inputs_named(paths: Iterable[str]) -> Inputs:
    """What `paths` stand for, for a check before a job. A faulty one is left for it to report."""
    inputs = Inputs()
    for path in paths:
        with suppress(InputError):
            _Search(inputs, recursive=False, ignore_subfolders=True).files(path)
    return inputs


@contextmanager
def open_stream(file: InputFile, encoding: str | None = None) -> Iterator[streams.Stream]:
    """Read a file from its start: decompressed, and turned into UTF-8 if `encoding` is given.

    A file that shrank, a truncated or corrupt archive and undecodable text raise InputError.
    """
    with file.open_ranges() as ranges:
        stored = streams.Stored(ranges, file.name, file.size)
        if file.codec is None and encoding is None:
            yield stored
        else:
            with closing(streams.Decoded(stored, file.codec, encoding)) as decoded:
                yield decoded


class _Search(NamedTuple):
    inputs: Inputs
    recursive: bool
    ignore_subfolders: bool
    as_hdfs: bool = False  # HDFS lists a folder by signed bytes, so that é comes before a.

    def files(self, name: str) -> list[tuple[Entry, str]]:
        """The files that a name stands for, each with the folder that its search began in."""
        hidden_before = len(self.inputs.hidden)
        entries = self._resolve(name)
        files: list[tuple[Entry, str]] = []
        for entry in entries:
            root = name if entry.path == name else patterns.fixed_folder(name)
            found = self._in_folder(entry.path) if entry.kind == "folder" else [entry]
            files += ((file, root) for file in found)
        if not files and (hidden := self.inputs.hidden[hidden_before:]):
            raise _hidden_error(f"{name_of(name)}: stands only for files like {hidden[0]}, and")
        if not entries:
            raise InputError(f"{name_of(name)}: no file has this name or matches it as a pattern")
        for file, _ in files:
            self.inputs.add_file(file)
        return files

    def _resolve(self, path: str) -> list[Entry]:
        if path == "-":
            return [Entry(path, "stream", 0)]
        entry = storage.status(path)
        if entry is None:
            if not patterns.is_pattern(path):
                raise InputError(f"{name_of(path)}: no such file or folder")
            return patterns.expand(path, self.inputs, self.recursive)
        if is_hidden(storage.base_name(path)):
            raise _hidden_error(f"{name_of(path)}:")
        return [entry]

    def _in_folder(self, folder: str) -> Iterator[Entry]:
        self.inputs.add_search(folder, (), self.recursive)
        listed = list(storage.children(folder).items())
        if "_SUCCESS" not in dict(listed) and any(n.startswith(STAGING_PREFIX) for n, _ in listed):
            raise InputError(
                f"{name_of(folder)}: is the output of a job that has not finished",
                "wait for that job or, if it was killed, run it again with --overwrite",
            )
        if self.as_hdfs:
            listed.sort(key=lambda child: bytes(byte ^ 0x80 for byte in os.fsencode(child[0])))
        for name, entry in listed:
            if name in _TABLE_LOGS:
                raise InputError(
                    f"{name_of(folder)}: is a {_TABLE_LOGS[name]} table, whose folder also holds "
                    "rows that were deleted or replaced",
                    "read it with that format's own library, and pass the Arrow table or the "
                    "list of its current files",
                )
            if is_hidden(name):
                if entry and (entry.kind == "file" or self.recursive):
                    self.inputs.pass_over(entry)
            elif entry is None or entry.kind == "stream":
                raise InputError(
                    f"{name_of(storage.join(folder, name))}: is a broken link, a pipe or a device",
                    "move it out of the input folder, or name the files with a pattern",
                )
            elif entry.kind == "file":
                yield entry
            elif self.recursive:
                yield from self._in_folder(entry.path)
            elif not self.ignore_subfolders:
                raise SubfolderError(
                    f"{name_of(entry.path)}: is a folder inside an input folder",
                    f"name the files with a pattern: '{name_of(storage.join(folder, '**'))}' takes "
                    "every file at any depth",
                )


def _hidden_error(opening: str) -> InputError:
    return InputError(
        f"{opening} a name that starts with _ or . is never an input, as in Hadoop", "rename it"
    )


def _input_files(entry: Entry, root: str, scratch: ScratchSpace) -> Iterable[InputFile]:
    path, size = storage.absolute(entry.path), entry.size
    if entry.kind == "stream":
        path = scratch.path("input")
        size = _spool(_drain(entry.path), path)
    name = "standard input" if entry.path == "-" else name_of(entry.path)
    file = InputFile(path, name, size, _codec_of(name), _subfolder(entry.path, root), entry.version)
    return _unzipped(file, scratch) if name.lower().endswith(".zip") else [file]


def _codec_of(name: str) -> str | None:
    suffix = name.rpartition(".")[2].lower()
    return suffix if suffix in CODECS and "." in name else None


def _unzipped(archive: InputFile, scratch: ScratchSpace) -> Iterator[InputFile]:
    """An archive is read as a folder would be, to any depth."""
    from fastmr.storage.zips import members

    with archive.open_ranges() as ranges:
        for inner, size, pieces in members(streams.Stored(ranges, archive.name, archive.size)):
            name, parts = f"{archive.name}/{printable(inner)}", inner.split("/")
            if hidden := next((part for part in parts if is_hidden(part)), None):
                shown = "/".join([archive.name, *parts[: parts.index(hidden) + 1]])
                scratch.inputs.pass_over(Entry(shown, "file", size))
                continue
            path = scratch.path("input")
            yield InputFile(path, name, _spool(pieces, path), _codec_of(name), "/".join(parts[:-1]))


def _subfolder(path: str, root: str) -> str:
    below = storage.split_query(path)[0][len(storage.split_query(root)[0].rstrip("/")) :]
    folders = below.rpartition("/")[0].lstrip("/")
    if folders and path.startswith("file://"):
        from urllib.parse import unquote

        return unquote(folders)
    return folders


def _spool(pieces: Iterable[bytes], copy: str) -> int:
    try:
        with storage.create(copy) as writer:
            return sum(map(writer.write, pieces))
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
