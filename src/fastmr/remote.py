"""The URL side of `fastmr.storage`, on pyarrow.fs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, Self

import pyarrow as pa
from pyarrow import fs

from fastmr.errors import InputError
from fastmr.storage import Entry, Writable, join, name_of


@contextmanager
def _reading(url: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        reason = str(error).replace(url, name_of(url))
        raise InputError(f"{name_of(url)}: cannot be read: {reason}") from None


def _entry(url: str, info: fs.FileInfo) -> Entry | None:
    if info.type == fs.FileType.NotFound:
        return None
    return Entry(url, "file", info.size) if info.is_file else Entry(url, "folder", 0)


def status(url: str) -> Entry | None:
    with _reading(url):
        system, path = fs.FileSystem.from_uri(url)
        return _entry(url, system.get_file_info(path))


def children(url: str) -> dict[str, Entry | None]:
    with _reading(url):
        system, path = fs.FileSystem.from_uri(url)
        found = {info.base_name: info for info in system.get_file_info(fs.FileSelector(path))}
    return {name: _entry(join(url, name), found[name]) for name in sorted(found)}


def create(url: str) -> BinaryIO:
    system, path = fs.FileSystem.from_uri(url)
    stream: BinaryIO = system.open_output_stream(path, compression=None)
    return stream


def open_file(url: str) -> pa.NativeFile:
    system, path = fs.FileSystem.from_uri(url)
    return system.open_input_file(path)


class RemoteRanges:
    def __init__(self, url: str) -> None:
        self._url = url
        with _reading(url):
            self._file = open_file(url)
            self._size = self._file.size()

    def read_into(self, buffer: Writable, offset: int) -> int:
        view = memoryview(buffer).cast("B")
        if offset >= self._size:
            return 0
        with _reading(self._url):
            data = self._file.read_at(len(view), offset)
        view[: len(data)] = data
        return len(data)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()
