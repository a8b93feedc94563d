"""Kernels for Hadoop's binary formats. Loops over records release the GIL."""

from collections.abc import Iterable

from typing_extensions import disjoint_base

from fastmr._core import Buffer, Column, Feed, Kind

class Malformed(Exception):
    """Its arguments are what is wrong, and where in the buffer."""

def vint_at(data: Buffer, at: int) -> tuple[int, int]:
    """A variable-length integer, and where it ends. Raises EOFError if it is cut short."""

def vint(value: int) -> bytes: ...
def deserialize(stored: Column, kind: Kind, size: int) -> tuple[Column | None, int]:
    """Return the Writables' values and -1, or None and the first row that is no such Writable.

    `size` is that of a number in bytes, or -1 if its length varies.
    """

def serialize(column: Column, size: int) -> Column:
    """Each value as its Writable's bytes, packed. `size` is that of a number."""

def find_records(data: Buffer, sync: bytes, stop: int) -> tuple[Column, Column, int, int]:
    """The whole records of a SequenceFile, up to the first sync mark at or after `stop`.

    Return their keys, their values, where they end, and how many bytes from there are needed to
    read on, which is 0 if that sync mark was reached.
    """

@disjoint_base
class RecordFeed(Feed):
    """Feeds the records of an uncompressed SequenceFile.

    `sides` has the kind and size of the keys and of the values, as `deserialize` takes them, and
    `positions` says which of those two each column is. A subclass has these methods:

    - `first_record(start, stop)`: where a piece's records begin, or the file's size if it has none.
    - `rows_from(offset, stop)`: an iterator over the rest of a piece, as columns, size and locator.
    - `locator_for(offset)`: the locator of the records that begin there.
    """

    def __init__(
        self,
        descriptor: int,
        file_size: int,
        sync: bytes,
        sides: Iterable[tuple[Kind, int]],
        positions: Iterable[int],
    ) -> None: ...
    @property
    def rows_read(self) -> int:
        """Not counting those from `rows_from`."""

def frame_records(keys: Column, values: Column, sync: bytes, unsynced: int) -> tuple[Buffer, int]:
    """Lay records out with sync marks. `unsynced` counts the bytes since the last, and goes on."""

def place_records(
    key_sizes: Column, value_sizes: Column, size: int, synced: int
) -> tuple[list[tuple[int, int]], int, int]:
    """Follow `frame_records` by sizes alone, in a file of `size` bytes with a mark up to `synced`.

    Return each new mark's offset with the row after it, and then the two figures as they end.
    """

def cut_by_lengths(data: Buffer, lengths: Buffer, count: int) -> Column:
    """The `count` values of a compressed block, whose sizes are variable-length integers."""

def lengths_of(column: Column) -> Buffer: ...
def fixed_field(data: Buffer, record_size: int, start: int, stop: int, kind: Kind) -> Column:
    """The bytes from `start` to `stop` of each whole record."""

def interleave(keys: Column, values: Column) -> Buffer:
    """Each key's bytes and then its value's, with nothing between."""
