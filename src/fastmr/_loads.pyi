"""The reducer lab's loops over distinct keys. Each takes plain buffers, a number for each key."""

from array import array
from typing import final

from typing_extensions import Buffer

def add_sizes(key_sizes: Buffer, value_sizes: Buffer) -> array[int]:
    """The sums of two uint32 buffers, as int64."""

def multiply_sizes(key_sizes: Buffer, value_size: int, records: Buffer) -> array[int]:
    """Each key's bytes (int64) when all values are of one size."""

def add_overheads(sizes: Buffer, overhead: int, records: Buffer) -> array[int]:
    """Each key's bytes (int64), plus `overhead` for each of its records."""

def tally(hashes: Buffer, records: Buffer, sizes: Buffer, cells: Buffer) -> None:
    """Add each key to the cell that Hadoop's partitioner picks for its hash (uint32).

    A cell is three int64s: keys, records and bytes.
    """

def wrap(cells: Buffer, fewer: Buffer) -> None:
    """Add the cells of a modulus to those of one of its divisors."""

def size_bands(records: Buffer) -> array[int]:
    """A uint32 below 1,024 that rises with the count, and is the count itself up to 32."""

def largest(records: Buffer, limit: int, above: int = -1) -> array[int]:
    """The rows (uint32) of up to `limit` counts above `above`: largest first, then earliest."""

def place(weights: Buffer, loads: Buffer) -> array[int]:
    """Give each weight in turn to the lightest reducer so far, starting from `loads` (doubles)."""

def exchange(weights: Buffer, parts: Buffer, count: int) -> None:
    """Improve `parts` (uint32) by trading keys between the heaviest reducer and others."""

@final
class KeyIndex:
    """A list of keys to look others up in. Key `i` is `keys[offsets[i]:offsets[i + 1]]`."""

    def __init__(self, keys: Buffer, offsets: Buffer) -> None: ...
    def route(
        self,
        keys: Buffer,
        offsets: Buffer,
        otherwise: Buffer,
        parts: Buffer,
        bounds: Buffer | None = None,
        turns: Buffer | None = None,
    ) -> array[int]:
        """Each key's part (uint32): `parts[i]` for listed key `i`, or else its own in `otherwise`.

        With `bounds`, listed key `i` goes to each of `parts[bounds[i]:bounds[i + 1]]` in turn,
        and `turns[i]` keeps its place from call to call.
        """
