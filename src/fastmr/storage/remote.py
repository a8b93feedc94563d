"""The URL side of `fastmr.storage`. The requests themselves are made in `stores`.

Failures leave here as OSError or InputError, with no credentials in their text.
"""

from __future__ import annotations

import errno
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Self
from urllib.parse import parse_qsl, quote, unquote

from fastmr.errors import InputError, printable
from fastmr.storage import (
    USER_INFO,
    Entry,
    Writable,
    is_url,
    join,
    name_of,
    read_error,
    scheme_of,
    split_query,
    without_file_scheme,
)
from fastmr.storage.stores.base import Found, Store
from fastmr.storage.streams import Stored
from fastmr.threads import stop_if_unwanted

_LONGEST_READ_AHEAD = 8 << 20
_FOLDER_MARKER = "_$folder$"  # The end of the empty objects that EMR writes beside folders.

_connecting = threading.Lock()


def _located(url: str) -> tuple[Store, str]:
    """Its store, and its path there. An object's name is taken as written, % and all."""
    location, query = split_query(url)
    if location.startswith("file://"):
        from fastmr.storage.stores.arrow import ArrowStore

        return ArrowStore(), without_file_scheme(url)
    start = location.index("://") + 3
    user = found[0] if (found := re.compile(USER_INFO).match(location, start)) else ""
    host, _, path = location[start + len(user) :].partition("/")
    settings = [
        item for item in os.environ.items() if item[0].startswith(("AWS_", "AZURE_", "GOOGLE_"))
    ]
    with _connecting:
        store = _store(scheme_of(url), user, host, query, frozenset(settings))
    return store, path.rstrip("/")


@lru_cache(16)
def _store(scheme: str, user: str, host: str, query: str, settings: object) -> Store:
    """Making one costs a connection and a search for credentials, so it lasts while they do."""
    if scheme == "s3":
        from fastmr.storage.stores.s3 import S3Store
        from fastmr.storage.stores.s3_client import S3Client

        key, _, secret = map(unquote, user[:-1].partition(":"))
        return S3Store(S3Client(host, key, secret, dict(parse_qsl(query[1:]))))
    from fastmr.storage.stores.arrow import ArrowStore, file_system

    return ArrowStore(*file_system(f"{scheme}://{quote(user, safe=':@%')}{host}/{query}"))


def _forget_stores() -> None:
    """A forked process must not share its parent's connections."""
    global _connecting
    _connecting = threading.Lock()
    _store.cache_clear()


os.register_at_fork(after_in_child=_forget_stores)


@contextmanager
def _using(url: str) -> Iterator[tuple[Store, str]]:
    """Give its store and path, and make any OSError in the block safe to show."""
    try:
        yield _located(url)
    except OSError as error:
        reason = str(error.strerror or error)
        reason = re.sub(r"\w+://[^\s'\"]+", lambda found: name_of(found[0]), reason)
        for secret in _secrets(url):
            reason = reason.replace(secret, "***")
        raise OSError(error.errno, printable(reason)) from None


def _secrets(url: str) -> list[str]:
    user = re.search(f"://({USER_INFO})", url)
    found = user[1][:-1].split(":") if user else []
    options = parse_qsl(split_query(url)[1][1:])
    found += [value for name, value in options if re.search("key|secret|token|sig|pass", name)]
    return sorted({*found, *map(unquote, found)} - {""}, key=len, reverse=True)


@contextmanager
def _reading(url: str) -> Iterator[tuple[Store, str]]:
    try:
        with _using(url) as located:
            yield located
    except OSError as error:
        fault = read_error(error, url)
        if error.errno == errno.ESTALE:
            fault = InputError(fault.message, "run the job again when nothing is writing to it")
        raise fault from None


def _entry(url: str, found: Found) -> Entry:
    return Entry(url, "file" if found.is_file else "folder", found.size, found.version)


def _listing(store: Store, path: str, recursive: bool) -> list[Found]:
    """By name, without the empty objects that only mark folders."""
    listed = sorted(store.listing(path, recursive))
    folders = {each.name for each in listed if not each.is_file}
    folders |= {each.name.rpartition("/")[0] for each in listed}

    def is_marker(file: Found) -> bool:
        return not file.size and (file.name in folders or file.name.endswith(_FOLDER_MARKER))

    return [each for each in listed if not (each.is_file and is_marker(each))]


def status(url: str) -> Entry | None:
    with _reading(url) as (store, path):
        found = store.status(path)
        if found and found.is_file and split_query(url)[0].endswith("/") and not store.has_folders:
            found = Found(path, False) if any(store.listing(path, False)) else found
        return found and _entry(url, found)


def children(url: str) -> dict[str, Entry | None]:
    """Where an object and a folder have one name, the folder's is given a closing slash."""
    with _reading(url) as (store, path):
        listed = _listing(store, path, recursive=False)
    spelled = quote if url.startswith("file://") else _as_written
    files = {each.name for each in listed if each.is_file}
    named = {each.name + "/" * (not each.is_file and each.name in files): each for each in listed}
    return {name: _entry(join(url, spelled(name)), each) for name, each in named.items() if name}


def _as_written(name: str) -> str:
    if "?" in name:
        raise InputError(f"{printable(name)}: a URL cannot name a file with ? in it", "rename it")
    return name


def files_under(url: str) -> dict[str, float]:
    """The relative paths of the files at any depth, and the second at which each was written."""
    with _using(url) as (store, path):
        return {each.name: each.written for each in _listing(store, path, True) if each.is_file}


def has_folders(url: str) -> bool:
    """Whether an empty folder can exist there."""
    with _using(url) as (store, _):
        return store.has_folders


def make_folder(url: str) -> None:
    """In an object store this writes nothing."""
    with _using(url) as (store, path):
        store.make_folder(path)


def remove_folder(url: str) -> None:
    """With all that it holds, and any uploads that were left open in it."""
    with _using(url) as (store, path):
        store.remove_folder(path)


def remove(url: str) -> None:
    with _using(url) as (store, path):
        store.remove(path)


def publish(source: str, target: str) -> None:
    """Give a file another name in its store. The old one may stay until its folder is removed."""
    with _using(source) as (store, path):
        store.publish(path, _located(target)[1])


def touch(url: str) -> None:
    with Upload(url):
        pass


def read_range(
    url: str, offset: int, size: int, take: Callable[[bytes], object], version: str = ""
) -> None:
    """Give `take` some of a file in pieces. However long the range is, it costs one request."""
    with _reading(url) as (store, path):
        store.read(path, offset, size, version, take)


class Upload:
    """A file that is written from start to end. One whose block fails leaves nothing."""

    def __init__(self, url: str) -> None:
        self._url = url
        with _using(url) as (store, path):
            self._sending = store.create(path)

    def write(self, buffer: Any, /) -> int:
        data = memoryview(buffer).cast("B")
        with _using(self._url):
            self._sending.write(data)
        return len(data)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        is_finished = False
        try:
            if failure is None:
                stop_if_unwanted()  # Its job may have ended, and removed the folder.
                with _using(self._url):
                    self._sending.finish()
                is_finished = True
        finally:
            if not is_finished:
                self._sending.abandon()


def open_file(url: str, size: int | None = None, version: str = "") -> Any:
    """A file for pyarrow's own readers. A local path will do too."""
    import pyarrow as pa

    if not is_url(url):
        return pa.OSFile(url)
    if size is None:
        if (found := status(url)) is None:
            raise InputError(f"{name_of(url)}: no such file")
        size, version = found.size, found.version
    return pa.PythonFile(Stored(RemoteRanges(url, version), name_of(url), size), "r")


class RemoteRanges:
    """Each read is a request, so a reader that goes straight on is read ahead of, ever further."""

    descriptor = -1

    def __init__(self, url: str, version: str) -> None:
        self._url, self._version = url, version
        self._fetched = -1, memoryview(b"")  # An offset, and the bytes from there.

    def read_into(self, buffer: Writable, offset: int) -> int:
        view = memoryview(buffer).cast("B")
        start, data = self._fetched
        held = data[offset - start :][: len(view)] if offset >= start else data[:0]
        view[: len(held)] = held
        if len(held) == len(view):
            return len(view)
        offset, rest, pieces = offset + len(held), view[len(held) :], list[bytes]()
        ahead = min(2 * len(data), _LONGEST_READ_AHEAD) if offset == start + len(data) else 0
        read_range(self._url, offset, max(len(rest), ahead), pieces.append, self._version)
        data = memoryview(b"".join(pieces))
        self._fetched, count = (offset, data), min(len(rest), len(data))
        rest[:count] = data[:count]
        return len(held) + count

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._fetched = -1, memoryview(b"")
