"""Private folders that go when their job ends, or with the next job if theirs was killed."""

from __future__ import annotations

import _thread
import fcntl
import itertools
import os
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, Self

from fastmr.errors import OutputError
from fastmr.storage import is_url, join, name_of, write_error
from fastmr.storage.inputs import Inputs

_PREFIX = ".fastmr-"
_LOCK = "owner.lock"

_swept: set[str] = set()


class PrivateFolder:
    """A new folder in `parent` that only this user can enter.

    Its owner locks a file inside it. The system drops that lock however the process ends, so a
    folder is abandoned only if that file can be locked. Not every file system shows a lock to other
    machines, so the file also names its owner, which must be an ended process of this machine.
    """

    def __init__(self, parent: str) -> None:
        clear_abandoned(parent)
        self.path = os.path.join(parent, _PREFIX + os.urandom(8).hex())
        lock = os.path.join(self.path, _LOCK)
        self._lock: int | None = None
        os.mkdir(self.path, 0o700)
        try:
            self._lock = os.open(f"{lock}.new", os.O_RDWR | os.O_CREAT, 0o600)
            with suppress(OSError):  # On a file system without locks, nothing is cleared.
                os.write(self._lock, f"{_machine()}\n{_process_space()}\n{os.getpid()}".encode())
                fcntl.flock(self._lock, fcntl.LOCK_EX)
                os.rename(f"{lock}.new", lock)  # It is never seen unlocked under this name.
        except BaseException:
            self.remove()
            raise

    def remove(self) -> None:
        _remove_tree(self.path)
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None
            with suppress(OSError):  # NFS keeps a deleted file in its folder until it is closed.
                os.rmdir(self.path)


def clear_abandoned(parent: str) -> None:
    """Remove the private folders that this user's killed jobs left in `parent`."""
    try:
        names = [name for name in os.listdir(parent) if name.startswith(_PREFIX)]
    except OSError:
        return
    for name in names:
        folder = os.path.join(parent, name)
        with suppress(OSError):
            if os.path.islink(folder) or os.lstat(folder).st_uid != os.geteuid():
                continue
            with open(os.path.join(folder, _LOCK), "r+b", buffering=0) as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if _has_ended(lock.read().decode(errors="replace").split("\n")):
                    _remove_tree(folder)


def _has_ended(owner: list[str]) -> bool:
    if len(owner) != 3 or owner[0] != _machine() or not owner[2].isdecimal():
        return False
    if owner[1] != _process_space():  # Another container's. It shares our kernel, and so our locks.
        return True
    try:
        os.kill(int(owner[2]), 0)
    except ProcessLookupError:
        return True
    return False


def _machine() -> str:
    """Hosts can share a name, but not the number that Linux draws at each boot."""
    try:
        with open("/proc/sys/kernel/random/boot_id", "rb") as file:
            return file.read().decode().strip()
    except OSError:
        return os.uname().nodename


def _process_space() -> str:
    try:
        return os.readlink("/proc/self/ns/pid")
    except OSError:
        return ""


def _remove_tree(folder: str) -> None:
    """Remove the lock last, so that the next job can finish a removal that was cut short."""
    with suppress(OSError):
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name == _LOCK):
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(entry)
                continue
            try:
                os.rmdir(entry)  # It is usually empty, and shutil is slow to import.
            except OSError:
                import shutil

                shutil.rmtree(entry)
        os.rmdir(folder)


class _UrlFolder:
    """The same under a URL. It has no lock, so one that a killed job leaves is not cleared."""

    def __init__(self, parent: str) -> None:
        from fastmr.storage import remote

        self.path = join(parent, _PREFIX + os.urandom(8).hex())
        try:
            remote.make_folder(self.path)
            remote.touch(join(self.path, "started"))  # An object store has no empty folders.
        except BaseException:
            self.remove()
            raise

    def remove(self) -> None:
        from fastmr.storage import remote

        with suppress(OSError):
            remote.remove_folder(self.path)


def local_only(temp_dir: str | os.PathLike[str] | None) -> str | None:
    """For temporary files that cannot be at a URL: the default then stands in for it."""
    return None if not temp_dir or is_url(path := os.fspath(temp_dir)) else path


class NamelessFile:
    """A temporary file that vanishes however the process ends. It is made when first written."""

    def __init__(self, folder: Callable[[], str | os.PathLike[str] | None]) -> None:
        self._folder = folder
        self._file: IO[bytes] | None = None
        self.size = 0

    def append(self, data: Any) -> int:
        """Write bytes at the end, and return where they start."""
        import tempfile

        folder = local_only(self._folder()) or tempfile.gettempdir()
        start = self.size
        try:
            self._file = self._file or tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            self.size += self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise write_error(error, folder, temporary=True) from None
        return start

    def read(self, start: int, size: int) -> bytes:
        """Any number of threads may read at once."""
        return os.pread(self._file.fileno(), size, start) if self._file else b""

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # After a failed write, closing tries the write again.
                self._file.close()


class Scratch:
    """A job's temporary files, under `temp_dir`, $TMPDIR or /tmp. Nothing is made until needed."""

    def __init__(self, temp_dir: str | os.PathLike[str] | None = None) -> None:
        parent = os.fspath(temp_dir or os.environ.get("TMPDIR") or "/tmp")
        self._is_url = is_url(parent)
        self._parent = parent if self._is_url else os.path.abspath(parent)
        if temp_dir and not self._is_url and not os.path.isdir(self._parent):
            raise OutputError(
                f"{name_of(os.fspath(temp_dir))}: no such folder for temporary files",
                "create it, or pass another as --temp-dir (temp_dir=)",
            )
        self.inputs = Inputs()  # What the job's paths stood for, once they have been opened.
        self._folder: PrivateFolder | _UrlFolder | None = None
        self._numbers = itertools.count()
        self._mutex = _thread.allocate_lock()

    @property
    def folder(self) -> str:
        """The private folder, in which other processes may make files too."""
        with self._mutex:
            if self._folder is None:
                try:
                    self._folder = (_UrlFolder if self._is_url else PrivateFolder)(self._parent)
                except OSError as error:
                    raise write_error(error, self._parent, temporary=True) from None
            return self._folder.path

    def path(self, stem: str) -> str:
        """A path in the folder that no other call returns."""
        return join(self.folder, f"{stem}-{next(self._numbers)}")

    def __enter__(self) -> Self:
        # Once a process: a crowded /tmp is slow to list.
        if not self._is_url and self._parent not in _swept:
            _swept.add(self._parent)
            clear_abandoned(self._parent)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._folder is not None:
            self._folder.remove()
            self._folder = None
