"""The URL side of `fastmr.storage`, on pyarrow.fs.

Failures leave here as OSError or InputError, with no credentials in their text.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, Self
from urllib.parse import parse_qsl, quote, unquote

import pyarrow as pa
from pyarrow import fs

from fastmr.errors import InputError, printable
from fastmr.storage import (
    USER_INFO,
    Entry,
    Writable,
    is_url,
    join,
    name_of,
    read_error,
    split_query,
    without_file_scheme,
)

_LONGEST_READ_AHEAD = 8 << 20
_MOST_UNSENT = 64 << 20
_LARGEST_COPY = 5 * 10**9  # S3 copies no larger object in one request.


def _located(url: str) -> tuple[Any, str]:
    """Its file system, and its path there. An object's name is taken as written, % and all."""
    location, query = split_query(url)
    if location.startswith("file://"):
        return fs.LocalFileSystem(), without_file_scheme(url)
    scheme, _, rest = location.partition("://")
    user = found[0] if (found := re.match(USER_INFO, rest)) else ""
    host, _, path = rest[len(user) :].partition("/")
    settings = [
        item for item in os.environ.items() if item[0].startswith(("AWS_", "AZURE_", "GOOGLE_"))
    ]
    root = f"{scheme}://{quote(user, safe=':@%')}{host}/{query}"
    system, base = _file_system(root, frozenset(settings))
    return system, f"{base.rstrip('/')}/{path}".rstrip("/")


@lru_cache(16)
def _file_system(root: str, settings: object) -> tuple[Any, str]:
    """Making one costs a connection and a search for credentials, so it lasts while they do."""
    system, base = fs.FileSystem.from_uri(root)
    return system, base


@contextmanager
def using(url: str) -> Iterator[None]:
    """Raise whatever pyarrow raises in the block as an OSError that is safe to show."""
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        reason = re.sub(r"\w+://[^\s'\"]+", lambda found: name_of(found[0]), str(error))
        for secret in _secrets(url):
            reason = reason.replace(secret, "***")
        raise OSError(getattr(error, "errno", None), printable(reason)) from None


def _secrets(url: str) -> list[str]:
    user = re.search(f"://({USER_INFO})", url)
    found = user[1][:-1].split(":") if user else []
    options = parse_qsl(split_query(url)[1][1:])
    found += [value for name, value in options if re.search("key|secret|token|sig|pass", name)]
    return sorted({*found, *map(unquote, found)} - {""}, key=len, reverse=True)


@contextmanager
def _reading(url: str) -> Iterator[None]:
    try:
        with using(url):
            yield
    except OSError as error:
        raise read_error(error, url) from None


def _entry(url: str, info: fs.FileInfo) -> Entry | None:
    if info.type == fs.FileType.NotFound:
        return None
    return Entry(url, "file", info.size) if info.is_file else Entry(url, "folder", 0)


def status(url: str) -> Entry | None:
    with _reading(url):
        system, path = _located(url)
        return _entry(url, system.get_file_info(path))


def children(url: str) -> dict[str, Entry | None]:
    with _reading(url):
        system, path = _located(url)
        found = {info.base_name: info for info in system.get_file_info(fs.FileSelector(path))}
    spelled = quote if url.startswith("file://") else _as_written
    return {name: _entry(join(url, spelled(name)), found[name]) for name in sorted(found)}


def _as_written(name: str) -> str:
    if "?" in name:
        raise InputError(f"{printable(name)}: a URL cannot name a file with ? in it", "rename it")
    return name


def files_under(url: str) -> dict[str, float]:
    """The relative paths of the files at any depth, and the second at which each was written."""
    with using(url):
        system, path = _located(url)
        found = system.get_file_info(fs.FileSelector(path, allow_not_found=True, recursive=True))
    files = (info for info in found if info.is_file)
    return dict(sorted((info.path[len(path) + 1 :], (info.mtime_ns or 0) / 1e9) for info in files))


def make_folder(url: str) -> None:
    with using(url):
        system, path = _located(url)
        system.create_dir(path)


def remove_folder(url: str) -> None:
    """With all that it holds."""
    with using(url):
        system, path = _located(url)
        system.delete_dir(path)


def remove(url: str) -> None:
    with suppress(FileNotFoundError), using(url):
        system, path = _located(url)
        system.delete_file(path)


def move(source: str, target: str) -> None:
    """Within one store, which does the copying if it can."""
    with using(source):
        (system, old), (_, new) = _located(source), _located(target)
        if system.type_name == "hdfs":
            system.move(old, new)
            return
        if system.type_name != "s3" or system.get_file_info(old).size <= _LARGEST_COPY:
            system.copy_file(old, new)  # The old one goes with its folder, in one request for all.
            return
        with system.open_input_file(old) as reader, Upload(target) as writer:
            while piece := reader.read_buffer(_LONGEST_READ_AHEAD):
                writer.write(piece)


class Upload:
    """A file that is written from start to end. One whose block fails is removed."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._unsent = 0
        with using(url):
            system, path = _located(url)
            self._stream = system.open_output_stream(path, compression=None)

    def write(self, buffer: Any, /) -> int:
        with using(self._url):
            count: int = self._stream.write(buffer)
            self._unsent += count
            if self._unsent > _MOST_UNSENT:  # pyarrow would queue any amount.
                self._stream.flush()
                self._unsent = 0
        return count

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        if failure is None:
            with using(self._url):
                self._stream.close()
            return
        with suppress(OSError):  # pyarrow cannot abandon an upload, only finish it.
            self._stream.close()
            remove(self._url)


def open_file(url: str) -> pa.NativeFile:
    """For pyarrow's own readers. A local path will do too."""
    if not is_url(url):
        return pa.OSFile(url)
    with using(url):
        system, path = _located(url)
        return system.open_input_file(path)


class RemoteRanges:
    """Each read is a request, so a reader that goes straight on is read ahead of, ever further."""

    descriptor = -1

    def __init__(self, url: str) -> None:
        self._url = url
        self._fetched = -1, memoryview(b"")  # An offset, and the bytes from there.
        with _reading(url):
            self._file = open_file(url)
            self._size = self._file.size()

    def read_into(self, buffer: Writable, offset: int) -> int:
        view = memoryview(buffer).cast("B")[: max(0, self._size - offset)]
        start, data = self._fetched
        held = data[offset - start :][: len(view)] if offset >= start else data[:0]
        view[: len(held)] = held
        if len(held) == len(view):
            return len(view)
        offset, rest = offset + len(held), view[len(held) :]
        ahead = min(2 * len(data), _LONGEST_READ_AHEAD) if offset == start + len(data) else 0
        with _reading(self._url):
            data = memoryview(self._file.read_at(max(len(rest), ahead), offset))
        self._fetched, count = (offset, data), min(len(rest), len(data))
        rest[:count] = data[:count]
        return len(held) + count

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()
