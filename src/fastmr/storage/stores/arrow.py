"""Every store but S3, through pyarrow.fs: Google's, Azure's, HDFS, and file:// URLs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyarrow import fs

from fastmr.storage.stores.base import Found, Store, replaced
from fastmr.storage.stores.retries import Fault, retried

_PIECE = 8 << 20
_MOST_UNSENT = 64 << 20
# pyarrow gives only the text of a store's error.
_PASSING = re.compile(
    r"\b(408|429|50[0234]) [a-z]|unavailable|server ?busy|timed out|deadline.exceeded"
    r"|connection (reset|refused|closed)|broken pipe",
    re.IGNORECASE,
)


def file_system(root: str) -> tuple[Any, str]:
    """The file system of a URL that has no path, and what its paths start with."""
    is_hdfs = root.startswith(("hdfs:", "viewfs:"))
    try:
        if root.startswith("hdfs:///"):  # Hadoop's own configuration names the host.
            return fs.HadoopFileSystem("default", port=0), "/"
        system, base = fs.FileSystem.from_uri(root)
    except (OSError, pa.ArrowException) as error:
        if is_hdfs and re.search("lib(hdfs|jvm)", str(error)):
            raise OSError(
                "HDFS needs Java and Hadoop's libhdfs, which were not found; set JAVA_HOME and "
                "HADOOP_HOME, and set CLASSPATH to the output of `hadoop classpath --glob`"
            ) from None
        raise OSError(str(error)) from None
    base = base.strip("/")
    return system, "/" * is_hdfs + (base and base + "/")


class ArrowStore(Store):
    def __init__(self, system: Any = None, base: str = "") -> None:
        self._system, self._base = system or fs.LocalFileSystem(), base
        self.has_folders = self._system.type_name != "gcs"

    def status(self, path: str) -> Found | None:
        info = _call(self._system.get_file_info, self._whole(path))
        if info.is_file and not info.size and not self.has_folders:
            return Found(path, False) if any(self.listing(path, False)) else self._found(info, path)
        return None if info.type == fs.FileType.NotFound else self._found(info, path)

    def listing(self, folder: str, recursive: bool) -> Iterator[Found]:
        whole = self._whole(folder)
        selector = fs.FileSelector(whole, allow_not_found=True, recursive=recursive)
        for info in _call(self._system.get_file_info, selector):
            yield self._found(info, info.path[len(whole) :].lstrip("/"))

    def _found(self, info: Any, name: str) -> Found:
        if not info.is_file:
            return Found(name, False)
        written = info.mtime_ns or 0
        version = "" if self._system.type_name == "local" else f"{info.size} {written}"
        return Found(name, True, info.size, written / 1e9, version)

    def read(
        self, path: str, offset: int, size: int, version: str, take: Callable[[bytes], object]
    ) -> None:
        stop = offset + size

        def read_the_rest() -> None:
            nonlocal offset
            with self._system.open_input_file(self._whole(path)) as file:
                while (count := min(stop, file.size(), offset + _PIECE) - offset) > 0:
                    if not (piece := file.read_at(count, offset)):
                        return
                    take(piece)
                    offset += len(piece)

        _call(read_the_rest)
        # pyarrow cannot ask for one version, so the file must be unchanged after the read.
        if version and ((now := self.status(path)) is None or now.version != version):
            raise replaced()

    def create(self, path: str) -> _Upload:
        stream = _call(self._system.open_output_stream, self._whole(path), None)
        return _Upload(stream, lambda: self.remove(path))

    def publish(self, source: str, target: str) -> None:
        is_renamed = self._system.type_name == "hdfs"
        request = self._system.move if is_renamed else self._system.copy_file
        _call(request, self._whole(source), self._whole(target))

    def remove(self, path: str) -> None:
        try:
            _call(self._system.delete_file, self._whole(path))
        except OSError:  # For a missing file, HDFS gives a general error.
            if self.status(path):
                raise

    def make_folder(self, path: str) -> None:
        if self.has_folders:
            _call(self._system.create_dir, self._whole(path))

    def remove_folder(self, path: str) -> None:
        with suppress(FileNotFoundError):
            _call(self._system.delete_dir, self._whole(path), is_tidying=True)

    def _whole(self, path: str) -> str:
        return (self._base + path).rstrip("/") or "/"


class _Upload:
    """A write cannot be repeated, so here only the store's own library retries."""

    def __init__(self, stream: Any, remove: Callable[[], None]) -> None:
        self._stream, self._remove = stream, remove
        self._unsent = 0

    def write(self, data: memoryview, /) -> None:
        self._unsent += self._stream.write(data)
        if self._unsent > _MOST_UNSENT:  # pyarrow would queue any amount.
            self._stream.flush()
            self._unsent = 0

    def finish(self) -> None:
        self._stream.close()

    def abandon(self) -> None:
        with suppress(OSError):  # pyarrow cannot abandon an upload, only finish it.
            self._stream.close()
        with suppress(OSError):
            self._remove()


def _call(request: Callable[..., Any], *arguments: object, is_tidying: bool = False) -> Any:
    try:
        return retried(lambda: request(*arguments), _judge, is_tidying)
    except pa.ArrowException as error:
        raise OSError(str(error)) from None


def _judge(error: Exception) -> Fault:
    if isinstance(error, (FileNotFoundError, PermissionError)) or not isinstance(error, OSError):
        return "lasting"
    unquoted = re.sub(r"'[^']*'", "", str(error))  # A file's name may hold any words.
    return "passing" if _PASSING.search(unquoted) else "lasting"
