"""Writing part files and runs, and making them durable cheaply."""

from __future__ import annotations

import errno
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from fastmr.storage import create, is_url, write_error

if TYPE_CHECKING:
    from typing_extensions import Buffer

_WRITE_BACK_BYTES = 8 << 20
_CACHED_BYTES = 256 << 20  # Of an output, what is left in the system's cache for its reader.
_FILES_PER_SYNC_THREAD = 8
_MAX_SYNC_THREADS = 16
_ACL = "system.posix_acl_access"


class PartWriter:
    """An unbuffered file whose failures are OutputErrors. See `part_writer`."""

    def __init__(self, path: str, sync: bool, parts: int = 1) -> None:
        self.path = path
        self._cached = _CACHED_BYTES // parts
        self.size = 0  # The bytes given to `write` so far.
        self._sync = sync
        self._sent = 0
        self._counting = threading.Lock()
        try:
            self.descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        except OSError as error:
            raise write_error(error, path, temporary=not sync) from None

    def write(self, buffer: Buffer) -> int:
        view = memoryview(buffer).cast("B")
        done = 0
        try:
            while done < len(view):
                done += os.write(self.descriptor, view[done:])
        except OSError as error:
            raise write_error(error, self.path, temporary=not self._sync) from None
        self.count(done)
        return done

    def count(self, size: int) -> None:
        """Take note of bytes that were written, perhaps straight to the descriptor."""
        with self._counting:
            self.size += size
            if self.size - self._sent >= _WRITE_BACK_BYTES:
                try:
                    self._start_write_back()
                except OSError as error:
                    raise write_error(error, self.path, temporary=not self._sync) from None

    def _start_write_back(self) -> None:
        # This starts the disk on dirty pages without waiting for it, and drops those that it has
        # written. So a large part fills the same pages again, and pushes no input out of the cache.
        start = max(self._sent - _CACHED_BYTES, self._cached)
        start, self._sent = min(start, self._sent), self.size
        if self._sync and hasattr(os, "posix_fadvise"):
            os.posix_fadvise(self.descriptor, start, 0, os.POSIX_FADV_DONTNEED)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        try:
            if self._sent < self.size and not failure:
                self._start_write_back()
            os.close(self.descriptor)
        except OSError as error:  # Network file systems report a full disk this late.
            raise write_error(error, self.path, temporary=not self._sync) from None


class UrlWriter:
    """The same for a URL, where a file is written in order and can be read only once closed."""

    descriptor = -1

    def __init__(self, path: str, sync: bool) -> None:
        self.path = path
        self.size = 0
        self._sync = sync
        self._upload = self._checked(create, path)

    def write(self, buffer: Buffer) -> int:
        count: int = self._checked(self._upload.write, buffer)
        self.count(count)
        return count

    def count(self, size: int) -> None:
        self.size += size

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._checked(self._upload.__exit__, *exception)

    def _checked(self, call: Callable[..., Any], *arguments: object) -> Any:
        try:
            return call(*arguments)
        except OSError as error:
            raise write_error(error, self.path, temporary=not self._sync) from None


def part_writer(path: str, sync: bool = True, parts: int = 1) -> PartWriter | UrlWriter:
    """Create one of the output's `parts` or, without `sync`, a temporary file.

    With `sync` its bytes start for the disk as they are written, so that the commit, which waits
    for them, finds little left to wait for.
    """
    return UrlWriter(path, sync) if is_url(path) else PartWriter(path, sync, parts)


def inherit_access(new: str, old: str) -> None:
    """Let the same people use `new` as can use `old`, whose place it is about to take."""
    with suppress(FileNotFoundError):
        found = os.stat(old)
        for owner in ((-1, found.st_gid), (found.st_uid, -1)):
            with suppress(OSError):  # Only root can give a file away.
                os.chown(new, *owner)
        with suppress(PermissionError):  # As on a FAT disk, which has one mode for everything.
            os.chmod(new, found.st_mode & 0o3777)
        with suppress(OSError, AttributeError):  # It has no ACL, or the system knows none.
            os.setxattr(new, _ACL, os.getxattr(old, _ACL))


def sync_files(paths: Sequence[str]) -> None:
    """Wait until files and folders are on disk. Many wait together, and so share disk flushes."""
    threads = min(len(paths) // _FILES_PER_SYNC_THREAD, _MAX_SYNC_THREADS)
    if threads < 4:
        _sync_each(paths)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(_sync_each, [paths[first::threads] for first in range(threads)]))


def _sync_each(paths: Sequence[str]) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:  # Some network and FUSE file systems cannot sync a folder.
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                raise
        finally:
            os.close(descriptor)
