"""Finding a SequenceFile's serialised records from any offset, and unpacking them.

A record belongs to the range of the file in which the last sync mark before it starts.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from fastmr import _binary, storage
from fastmr._core import Buffer, Column, Kind
from fastmr.formats.sequence.cursor import Cursor
from fastmr.formats.sequence.header import Header
from fastmr.storage.codecs import DamagedData, decompress
from fastmr.thresholds import THRESHOLDS

READ_BYTES = 480 << 10

_REMOTE_READ_BYTES = 8 << 20
_SEARCH_BYTES = 128 << 10  # Sync marks are about 100 KB apart.
_UNPACKED_BYTES = 4 << 20


class Serialized(NamedTuple):
    keys: Column
    values: Column
    offset: int  # In the file, of the first of them.


def skip_to(cursor: Cursor, header: Header, start: int, stop: int) -> None:
    """From the file's first record to the first in this range or, if it has none, to the end."""
    if start > 0:
        cursor.position = max(start, cursor.position)
        if not _find_sync(cursor, header.sync, stop):
            cursor.position = cursor.file.size


def records_until(cursor: Cursor, header: Header, stop: int) -> Iterator[Serialized]:
    """The cursor must stand at a record or a sync mark."""
    if header.in_blocks:
        yield from _blocks(cursor, header, stop)
        return
    for records in _records(cursor, header, stop):
        yield from _with_values_unpacked(cursor, header, records) if header.codec else [records]


def _find_sync(cursor: Cursor, sync: bytes, stop: int) -> bool:
    while cursor.position < min(stop, cursor.file.size):
        found = bytes(cursor.peek(_SEARCH_BYTES + len(sync) - 1)).find(sync)
        cursor.position += _SEARCH_BYTES if found < 0 else found
        if found >= 0:
            return cursor.position < stop
    return False


def _records(cursor: Cursor, header: Header, stop: int) -> Iterator[Serialized]:
    usual = _REMOTE_READ_BYTES if storage.is_url(cursor.file.path) else READ_BYTES
    needed = 1
    while needed and cursor.left:
        cursor.require(needed)
        to_next_sync = max(0, stop - cursor.position) + _SEARCH_BYTES
        data = cursor.peek(max(needed, min(usual, to_next_sync)))
        try:
            keys, values, size, needed = _binary.find_records(
                data, header.sync, stop - cursor.position
            )
        except _binary.Malformed as fault:
            raise cursor.damaged(*fault.args) from None
        if len(keys):
            yield Serialized(keys, values, cursor.position)
        cursor.position += size


def _with_values_unpacked(
    cursor: Cursor, header: Header, records: Serialized
) -> Iterator[Serialized]:
    """A few megabytes at a time, since values may be a thousand times larger unpacked."""
    values, size, first = list[bytes](), 0, 0
    for row, packed in enumerate(records.values.to_list(), 1):
        values.append(_unpacked(cursor, header, packed))
        size += len(values[-1])
        if size > _UNPACKED_BYTES or row == len(records.keys):
            keys = records.keys.slice(first, row)
            yield Serialized(keys, Column.of(Kind.RAW, values), records.offset)
            values, size, first = [], 0, row


def _blocks(cursor: Cursor, header: Header, stop: int) -> Iterator[Serialized]:
    """A block is a sync mark, a count, and then lengths and bytes of keys, and of values."""

    def buffer() -> Buffer:
        return Buffer.copy_of(_unpacked(cursor, header, cursor.take(cursor.count())))

    while cursor.left:
        offset = cursor.position
        if cursor.take(len(header.sync)) != header.sync:
            raise cursor.damaged("a block does not start with a sync mark", -len(header.sync))
        if offset >= stop or not cursor.left:
            return
        count, columns = cursor.count(), []
        for _ in ("keys", "values"):
            lengths = buffer()
            try:
                columns.append(_binary.cut_by_lengths(buffer(), lengths, count))
            except _binary.Malformed as fault:
                raise cursor.damaged(fault.args[0], offset - cursor.position) from None
        if count:
            yield Serialized(columns[0], columns[1], offset)


def _unpacked(cursor: Cursor, header: Header, packed: Any) -> bytes:
    pieces, size = [], 0
    try:
        for piece in decompress([bytes(packed)], str(header.codec)):
            pieces.append(piece)
            if (size := size + len(piece)) > THRESHOLDS.largest_binary_record:
                raise cursor.too_large()
    except DamagedData as error:
        raise cursor.damaged(f"compressed data cannot be unpacked: {error}") from None
    return b"".join(pieces)
