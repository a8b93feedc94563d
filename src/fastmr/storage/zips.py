"""The files in a zip archive."""

from __future__ import annotations

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from fastmr.errors import InputError, clipped
from fastmr.storage.streams import Stored
from fastmr.thresholds import THRESHOLDS


def members(stored: Stored) -> Iterator[tuple[str, int, Iterator[bytes]]]:
    """Each file's name, size and bytes, by name. The bytes must be read before the next file."""
    with _unpacking(stored), zipfile.ZipFile(stored) as archive:
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            if not member.is_dir():
                yield member.filename, member.file_size, _pieces(stored, archive, member)


def _pieces(stored: Stored, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    with _unpacking(stored), archive.open(member) as file:
        while piece := file.read(THRESHOLDS.codec_piece_bytes):
            yield piece


@contextmanager
def _unpacking(stored: Stored) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError) as error:
        reason = clipped(str(error), 200)
        raise InputError(
            f"{stored.name}: is truncated, corrupt or not a zip archive: {reason}",
            "fetch the file again",
        ) from None
    except RuntimeError as error:  # A password, or a method of compression that Python lacks.
        raise InputError(
            f"{stored.name}: cannot be unpacked: {clipped(str(error), 200)}",
            "unpack it with another tool, and name its files",
        ) from None
