"""Arrow's arrays and Parquet's pages as a feed, whose chunks are made without the GIL.

A cursor gives the values of one column. Its `subject` begins the message of the InputError that it
raises for faulty data.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from enum import IntEnum
from typing import Any, TypeAlias, final

from typing_extensions import Buffer, disjoint_base

from fastmr._core import Column, Feed, Kind
from fastmr.records.shape import Place

class Layout(IntEnum):
    SIGNED = 0
    UNSIGNED = 1
    REAL = 2
    BIG_ENDIAN = 3
    OFFSETS = 4
    VIEWS = 5

_Storage: TypeAlias = tuple[Layout, int, int]  # With a value's width in bytes, and its scale.

@disjoint_base
class Cursor: ...

@final
class ColumnCursor(Cursor):
    def __init__(self, columns: Iterable[Column], subject: str) -> None: ...

@final
class ArrayCursor(Cursor):
    def __init__(
        self,
        sources: Iterable[Any],
        subject: str,
        kind: Kind,
        storage: _Storage,
        codes: _Storage | None = None,
    ) -> None:
        """Each source has `__arrow_c_stream__`, and its arrays must be stored as described.

        With `codes` they are dictionary arrays, and `storage` describes the entries.
        """

    def read_all(self) -> Column:
        """A copy of all the values that are left."""

@final
class Dictionary:
    """The cursors of one column chunk can share this, and then only the first reads the page."""

    def __init__(self, kind: Kind) -> None: ...

@final
class PageCursor(Cursor):
    def __init__(
        self,
        file: tuple[int, Callable[[Any, int], int], int, int],
        extent: tuple[int, int],
        skip: int,
        unpack: Callable[[Any, Any], int] | None,
        subject: str,
        kind: Kind,
        storage: _Storage,
        is_optional: bool,
        dictionary: Dictionary,
    ) -> None:
        """Read the column chunk with this start and size, leaving out its first `skip` rows.

        `file` is a descriptor or -1, a `read_into`, the file's size and the bytes to read ahead.
        `unpack` decompresses one buffer into another, and returns how many bytes it wrote. The
        column must not be nested, and its pages must be plain or use a dictionary.
        """

@final
class CursorFeed(Feed):
    def __init__(
        self,
        segments: Generator[tuple[Sequence[Cursor], int, int]],
        positions: Sequence[int],
        place: Callable[[int, int], Place],
        chunk_rows: int,
    ) -> None:
        """A segment is some cursors, the number of its first row, and how many rows it has.

        A chunk has the column of the cursor at each of `positions`. `place` is given the number of
        a chunk's first row, and a row of that chunk.
        """

def read_footer(footer: Buffer) -> tuple[bytes, list[tuple[int, bytes]]]:
    """Bytes that identify a Parquet file's schema, and each row group's rows and column chunks.

    A chunk is five int64: its start, its size, its size unpacked, its codec and a bit for each
    encoding that it uses. Raises ValueError if the footer is damaged.
    """

def use_form(form: int) -> int:
    """As `_core.use_form`, for this extension."""
