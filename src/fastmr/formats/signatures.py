"""Telling a file that is not text by its name or its first bytes, so as not to read it as lines."""

from __future__ import annotations

import re
from collections.abc import Sequence

from fastmr.errors import InputError
from fastmr.storage import is_url
from fastmr.storage.files import InputFile, open_stream

_HEAD_BYTES = 265
_UNPACK = "unpack it first"
_EXPORT = "save its rows as CSV or Parquet"
_AS_SEQUENCE = "read it with fastmr.SequenceFiles, or -inputformat SequenceFileAsTextInputFormat"

# What a file starts with, what it then is, and what to do about it.
_SIGNATURES = [
    (rb"\x1f\x8b", "gzip data", "unpack it, or end its name in .gz"),
    (rb"\x28\xb5\x2f\xfd", "zstd data", "unpack it, or end its name in .zst"),
    (rb"BZh[1-9]1AY&SY", "bzip2 data", "unpack it, or end its name in .bz2"),
    (rb"\xfd7zXZ\0", "xz data", "unpack it, or end its name in .xz"),
    (rb"PK\x03\x04", "a workbook or a zip archive", "save it as a CSV, or end its name in .zip"),
    (rb"\xd0\xcf\x11\xe0\xa1\xb1", "an Excel workbook", "save its sheet as a CSV"),
    (rb"PAR1\x15", "a Parquet file", "end its name in .parquet, and read it as a table"),
    (rb"SEQ[\x01-\x06]", "a Hadoop SequenceFile", _AS_SEQUENCE),
    (rb"\xff\xfe.\0|\xfe\xff\0", "UTF-16 or UTF-32", "save it as UTF-8"),
    (rb"Obj\x01", "an Avro file", _EXPORT),
    (rb"ORC[^\t\n\r -~\xc2-\xf4]|ORC.{1,2}\0", "an ORC file", _EXPORT),
    (rb"ARROW1\0\0", "an Arrow file", "open it with pyarrow, and pass the table"),
    (rb"SQLite format 3\0", "an SQLite database", _EXPORT),
    (rb"%PDF-\d", "a PDF document", "save its text in a file of its own"),
    (rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar(\0|  \0)", "an archive of files", _UNPACK),
    (rb"\x04\x22\x4d\x18|\xff\x06\0\0sNaPpY|\x89LZO\0|\x1f\x9d", "compressed data", _UNPACK),
]
# Formats that no first bytes give away, or only as a zip archive.
_SUFFIXES = {
    **dict.fromkeys(("lzo", "lzo_deflate", "br"), ("compressed data", _UNPACK)),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "ods"), ("a workbook", "save its sheet as a CSV")),
}
_PLAIN_SUFFIXES = ("csv", "tsv", "txt", "log")
_FEW_FILES = 32
_TEXT_BYTES = b"\t\n\r" + bytes(range(32, 256))


def require_text(files: Sequence[InputFile]) -> None:
    """Of many files that are named as text or are costly to open, only the first are looked at."""
    seen: set[str] = set()
    for number, file in enumerate(files):
        suffix = _checked_suffix(file.name)
        is_remote = is_url(file.path)
        is_doubtful = not (suffix in _PLAIN_SUFFIXES or file.codec or is_remote)
        if is_doubtful or suffix not in seen or (number < _FEW_FILES and not is_remote):
            head = bytearray(_HEAD_BYTES)
            with open_stream(file) as stream:
                _require_text_head(file.name, head[: stream.readinto(head)])
        seen.add(suffix)


def require_csv(name: str, head: bytes | bytearray) -> None:
    """`head` is the start of the file, once decompressed."""
    _checked_suffix(name)
    _require_text_head(name, head)
    start = head[:_HEAD_BYTES].removeprefix(b"\xef\xbb\xbf").lstrip()
    if start.startswith((b"{", b"[")) and re.match(rb'(\[\s*)?\{\s*"[^"]*"\s*:', start):
        raise InputError(
            f"{name}: is JSON, not a CSV",
            "if it has an object on each line, end its name in .jsonl or read it with JsonLines",
        )


def _checked_suffix(name: str) -> str:
    suffix = name.rpartition("/")[2].partition(".")[2].rpartition(".")[2].lower()
    if suffix in _SUFFIXES:
        what, hint = _SUFFIXES[suffix]
        raise InputError(f"{name}: is {what} (.{suffix}), which fastmr cannot read", hint)
    return suffix


def _require_text_head(name: str, head: bytes | bytearray) -> None:
    # Compiling the patterns takes longer than a small job, and none fits a file without these.
    if not head.startswith(b"%PDF") and not head[:_HEAD_BYTES].translate(None, _TEXT_BYTES):
        return
    for signature, what, hint in _SIGNATURES:
        if re.match(signature, head, re.DOTALL):
            raise InputError(f"{name}: is {what}, not UTF-8 text", hint)
