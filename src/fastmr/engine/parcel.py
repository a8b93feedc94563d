"""Sending an object between a cluster's client and its workers.

A small one travels in Dask's own message. A large one goes through the shared folder, so that the
scheduler never holds data. Commands take their shipped files along.
"""

from __future__ import annotations

import io
import os
import pickle
import tarfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import IO, Any, TypeAlias

import cloudpickle

from fastmr import storage
from fastmr.engine.workspace import attempt_path
from fastmr.engine.writer import PartWriter, UrlWriter, part_writer
from fastmr.errors import InputError, clipped
from fastmr.inputs.streams import Stored
from fastmr.steps.launch import Program

Parcel: TypeAlias = bytes | tuple[str, int]  # A pickle, or the path and size of one.

_LARGEST_MESSAGE = 32 << 10


def packed(contents: object, folder: str) -> Parcel:
    with ExitStack() as held:
        outbox = _Outbox(folder, held)
        _Packer(outbox).dump(contents)
    return (outbox.file.path, outbox.file.size) if outbox.file else bytes(outbox.message)


def unpacked(parcel: Parcel, new_folder: Callable[[str], str] | None = None) -> Any:
    """`new_folder` gives a path on this machine for shipped files, if there may be any."""
    if isinstance(parcel, bytes):
        return _Unpacker(io.BytesIO(parcel), new_folder).load()
    path, size = parcel
    with storage.open_ranges(path) as file:
        stream = io.BufferedReader(Stored(file, storage.name_of(path), size))
        return _Unpacker(stream, new_folder).load()


class _Outbox:
    """Holds what is written until that is too much for a message."""

    def __init__(self, folder: str, held: ExitStack) -> None:
        self.message = bytearray()
        self.file: PartWriter | UrlWriter | None = None
        self._folder = folder
        self._held = held

    def write(self, data: Any) -> None:
        if self.file is None and len(self.message) + memoryview(data).nbytes > _LARGEST_MESSAGE:
            self.file = part_writer(attempt_path(self._folder, "parcel"), sync=False)
            self._held.push(self.file.__exit__)
            self.file.write(self.message)
        (self.file.write if self.file else self.message.extend)(data)


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, stream: _Outbox) -> None:
        super().__init__(stream)
        self._archives: dict[frozenset[tuple[str, str]], bytes] = {}

    def persistent_id(self, given: object) -> object:
        if not isinstance(given, Program):
            return None
        files = frozenset(given.files.items())  # A job's commands often share theirs.
        if files not in self._archives:
            self._archives[files] = _archived(given.files)
        return vars(given), self._archives[files]


class _Unpacker(pickle.Unpickler):
    def __init__(self, stream: IO[bytes], new_folder: Callable[[str], str] | None) -> None:
        super().__init__(stream)
        self._new_folder = new_folder
        self._folders: dict[bytes, str] = {}

    def persistent_load(self, identity: Any) -> Program:
        state, archive = identity
        if archive not in self._folders:
            assert self._new_folder is not None
            self._folders[archive] = _extracted(archive, self._new_folder("shipped"))
        program = Program.__new__(Program)
        vars(program).update(state)
        program.arrive(self._folders[archive])
        return program


def _archived(files: Mapping[str, str]) -> bytes:
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, path in files.items():
            try:
                archive.add(os.path.realpath(path), name)
            except OSError as error:
                raise InputError(f"cannot ship {clipped(path, 200)}: {error.strerror}") from None
    return stream.getvalue()


def _extracted(packed_files: bytes, folder: str) -> str:
    try:
        os.mkdir(folder)
        with tarfile.open(fileobj=io.BytesIO(packed_files)) as archive:
            # It is the job's own, and its modes and links must stay as they are.
            archive.extraction_filter = lambda member, path: member
            archive.extractall(folder)
    except OSError as error:
        raise storage.write_error(error, folder) from None
    return folder
