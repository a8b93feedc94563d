"""Files by path or URL: listing, reading by ranges, and writing.

Local paths are served here. URLs go to `remote`, which is imported only when one is met.
"""

from __future__ import annotations

import errno
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, Protocol, Self

from fastmr.errors import InputError, OutputError, printable
from fastmr.tuples import NamedTuple

if TYPE_CHECKING:
    from fastmr.storage.remote import Upload

Writable = bytearray | memoryview

REQUESTS_AT_ONCE = 16  # To remote storage.
# After a URL's scheme. A password may hold slashes, but in hdfs://host:8020/a@b there is none.
USER_INFO = r"[^/?]*@|(?!(?<=fs://)[^/:@]*:\d+/)[^/:@?]*:[^@]*@"
_SCHEME_ALIASES = {"s3a": "s3", "s3n": "s3"}  # Hadoop's names for S3.


class Entry(NamedTuple):
    """What stands at a path. A "stream" can be read only once, as a pipe can."""

    path: str
    kind: Literal["file", "folder", "stream"]
    size: int
    version: str = ""  # At a URL, something that changes when the file does.


class Ranges(Protocol):
    """An open file that any number of threads may read at once."""

    descriptor: int  # For native code to read from, or -1 if the file is not local.

    def read_into(self, buffer: Writable, offset: int) -> int:
        """Fill `buffer` from `offset`, and return the count: short only at the file's end."""

    def __enter__(self) -> Self: ...

    def __exit__(self, *exception: object) -> None: ...


def is_url(path: str) -> bool:
    return "://" in path and path.partition("://")[0].replace("+", "").isalnum()


def scheme_of(url: str) -> str:
    scheme = url.partition("://")[0].lower()
    return _SCHEME_ALIASES.get(scheme, scheme)


def split_query(path: str) -> tuple[str, str]:
    """Part a URL from its options. A local path has none.

    >>> split_query("s3://sales/march?region=eu-west-1")
    ('s3://sales/march', '?region=eu-west-1')
    """
    location, mark, query = path.partition("?") if is_url(path) else (path, "", "")
    return location, mark + query


def join(folder: str, name: str) -> str:
    location, query = split_query(folder)
    return os.path.join(location, name) + query


def without_file_scheme(path: str) -> str:
    if not path.startswith("file://"):
        return path
    from urllib.parse import unquote

    return unquote(split_query(path)[0].removeprefix("file://").removeprefix("localhost"))


def absolute(path: str) -> str:
    return path if path.startswith("/") or is_url(path) else os.path.join(os.getcwd(), path)


def resolved(path: str) -> str:
    """One spelling for all the ways to name a place: no links, credentials or options.

    >>> resolved("S3A://key:secret@sales//march/?region=eu-west-1")
    's3://sales/march'
    """
    if not is_url(path := without_file_scheme(path)):
        return os.path.realpath(path)
    rest = _without_credentials(path).partition("://")[2]
    return f"{scheme_of(path)}://{os.path.normpath(rest)}"


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies in it, however they are named."""
    return f"{resolved(path)}/".startswith(f"{resolved(folder).rstrip('/')}/")


def folder_of(path: str) -> str:
    location, query = split_query(path)
    return os.path.dirname(location) + query


def base_name(path: str) -> str:
    return split_query(path)[0].rstrip("/").rpartition("/")[2]


def as_uri(path: str) -> str:
    """A path as Hadoop spells it. A URL's user and options may be secret, so are left out."""
    return name_of(path) if is_url(path) else f"file:{os.path.abspath(path)}"


def name_of(path: str) -> str:
    """The path as a message may show it.

    >>> name_of("s3://key:secret@sales/march.csv?region=eu-west-1")
    's3://sales/march.csv'
    """
    return printable(_without_credentials(path) if is_url(path) else path)


def _without_credentials(url: str) -> str:
    return split_query(re.sub(f"://(?:{USER_INFO})", "://", url, count=1))[0]


def read_error(error: OSError, path: str) -> InputError:
    return InputError(f"{name_of(path)}: cannot be read: {error.strerror or error}")


def write_error(error: OSError, path: str, *, temporary: bool = False) -> OutputError:
    """The error for a failed write to an output or, if `temporary`, to a scratch file."""
    remedy = "pass another folder as --temp-dir (temp_dir=)" if temporary else "write elsewhere"
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        remedy = f"free some space on that disk, or {remedy}"
    return OutputError(f"{name_of(path)}: cannot be written: {error.strerror or error}", remedy)


@contextmanager
def writing(path: str) -> Iterator[None]:
    """Raise a failure to write an output as an OutputError."""
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has all it wants, as after `| head`.
    except OSError as error:
        raise write_error(error, path) from None


def status(path: str) -> Entry | None:
    """What stands at `path`, following links, or None if nothing does."""
    if is_url(path):
        from fastmr.storage import remote

        return remote.status(path)
    try:
        found = os.stat(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    except OSError as error:
        raise read_error(error, path) from None
    if stat.S_ISDIR(found.st_mode):
        return Entry(path, "folder", 0)
    # These look regular, but mean another file in each process or misstate their size.
    is_fleeting = path.startswith(("/dev/stdin", "/dev/fd/", "/proc/"))
    is_file = stat.S_ISREG(found.st_mode) and not is_fleeting
    return Entry(path, "file" if is_file else "stream", found.st_size)


def children(folder: str) -> dict[str, Entry | None]:
    """The entries of a folder by name, in the order of their bytes. A broken link is None."""
    if is_url(folder):
        from fastmr.storage import remote

        return remote.children(folder)
    try:
        names = sorted(os.listdir(folder or "."), key=os.fsencode)
    except OSError as error:
        raise read_error(error, folder) from None
    return {name: status(os.path.join(folder, name)) for name in names}


def open_ranges(path: str, version: str = "") -> Ranges:
    """Open a file for reading at any offset. Failures are raised as InputError.

    Given the `version` of its Entry, no read gives the bytes of any other.
    """
    if is_url(path):
        from fastmr.storage import remote

        return remote.RemoteRanges(path, version)
    return _LocalRanges(path)


def copy_file(path: str, write: Callable[[Any], object]) -> None:
    with open_ranges(path) as file:
        offset = 0
        while count := file.read_into(piece := bytearray(1 << 20), offset):
            write(memoryview(piece)[:count])
            offset += count


def create(path: str) -> BinaryIO | Upload:
    """Open a file for writing from its start. Failures are raised as OSError."""
    if is_url(path):
        from fastmr.storage import remote

        return remote.Upload(path)
    return open(path, "wb")


class _LocalRanges:
    def __init__(self, path: str) -> None:
        self._path = path
        try:
            self.descriptor = os.open(path, os.O_RDONLY)
        except OSError as error:
            raise read_error(error, path) from None

    def read_into(self, buffer: Writable, offset: int) -> int:
        view = memoryview(buffer).cast("B")
        filled = 0
        try:
            while filled < len(view):
                count = os.preadv(self.descriptor, [view[filled:]], offset + filled)
                if not count:
                    break
                filled += count
        except OSError as error:
            raise read_error(error, self._path) from None
        return filled

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        os.close(self.descriptor)


def attempt_path(folder: str, stem: str) -> str:
    """A path that no other attempt, in any process, will use."""
    return join(folder, f"{stem}.{os.urandom(8).hex()}")


def remove(path: str) -> None:
    """Failures are raised as OSError."""
    if is_url(path):
        from fastmr.storage import remote

        remote.remove(path)
    else:
        os.unlink(path)
