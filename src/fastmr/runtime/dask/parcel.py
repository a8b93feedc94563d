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

from fastmr import storage
from fastmr._core import Batch, Buffer, Column
from fastmr.errors import InputError, clipped
from fastmr.shuffle.blocks import Extent, as_block, read_exactly
from fastmr.steps.command.launch import Program
from fastmr.steps.python.step_pickle import StepPickler
from fastmr.storage import attempt_path
from fastmr.storage.writer import PartWriter, UrlWriter, part_writer

_LARGEST_MESSAGE = 32 << 10


# A parcel's file holds its large columns, and then its pickle.
Parcel: TypeAlias = bytes | Extent


def packed(contents: object, folder: str) -> Parcel:
    stream = io.BytesIO()
    with ExitStack() as held:
        packer = _Packer(stream, folder, held)
        packer.dump(contents)
        is_small = packer.file is None and stream.tell() <= _LARGEST_MESSAGE
        return stream.getvalue() if is_small else packer.store(stream.getbuffer())


def unpacked(parcel: Parcel, new_folder: Callable[[str], str] | None = None) -> Any:
    """`new_folder` gives a path on this machine for shipped files, if there may be any."""
    if isinstance(parcel, bytes):
        return _Unpacker(parcel, None, new_folder).load()
    with storage.open_ranges(parcel.path) as file:
        return _Unpacker(read_exactly(file, *parcel), file, new_folder).load()


class _Packer(StepPickler):
    def __init__(self, stream: IO[bytes], folder: str, held: ExitStack) -> None:
        super().__init__(stream)
        self._folder = folder
        self._held = held
        self.file: PartWriter | UrlWriter | None = None
        self._archives: dict[frozenset[tuple[str, str]], bytes] = {}

    def store(self, data: Buffer | memoryview) -> Extent:
        if self.file is None:
            self.file = part_writer(attempt_path(self._folder, "parcel"), sync=False)
            self._held.push(self.file.__exit__)
        return Extent(self.file.path, self.file.size, self.file.write(data))

    def persistent_id(self, given: object) -> object:
        if isinstance(given, Column) and given.nbytes > _LARGEST_MESSAGE:
            # Pickling would copy it twice at each end, and keep a copy.
            return self.store(as_block([given]).pack())
        if not isinstance(given, Program):
            return None
        files = frozenset(given.files.items())  # A job's commands often share theirs.
        if files not in self._archives:
            self._archives[files] = _archived(given.files)
        return vars(given), self._archives[files]


class _Unpacker(pickle.Unpickler):
    def __init__(
        self,
        pickled: bytes | Buffer,
        file: storage.Ranges | None,
        new_folder: Callable[[str], str] | None,
    ) -> None:
        super().__init__(io.BytesIO(pickled))
        self._ranges = file
        self._new_folder = new_folder
        self._folders: dict[bytes, str] = {}

    def persistent_load(self, identity: Any) -> Column | Program:
        if isinstance(identity, Extent):
            assert self._ranges is not None
            return Batch.unpack(read_exactly(self._ranges, *identity)).values[0]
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
