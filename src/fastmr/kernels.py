"""The engine's kernels, over NumPy key buffers.

A set of keys is a buffer of bytes and one more offset than there are keys, as in Arrow: key `i` is
`data[offsets[i]:offsets[i + 1]]`. Every function releases the GIL.

>>> data, offsets = pack([b"upma", b"chai", b"poha", b"chai"])
>>> partition(data, offsets, 3).tolist(), sort(data, offsets).tolist()
([1, 1, 2, 1], [1, 3, 2, 0])
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastmr import _core
from fastmr._core import Batch, Column, Kind

Data: TypeAlias = bytes | bytearray | memoryview | NDArray[Any]


def pack(keys: Iterable[str | bytes]) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Lay keys out as a buffer and offsets. A str becomes its UTF-8."""
    column = Column.of(Kind.RAW, keys)
    return np.asarray(column.values), np.asarray(column.offsets)


def text_hash(data: Data, offsets: ArrayLike) -> NDArray[np.int32]:
    """Hadoop's `Text.hashCode()` of each key."""
    return np.asarray(_core.hadoop_hashes([_keys(data, offsets)]).values).view(np.int32)


def partition(data: Data, offsets: ArrayLike, num_reducers: int) -> NDArray[np.int32]:
    """The reducer that Hadoop's HashPartitioner picks for each key."""
    return np.asarray(_partitions(_keys(data, offsets), num_reducers).values).view(np.int32)


def sort(data: Data, offsets: ArrayLike, num_reducers: int = 1) -> NDArray[np.uint32]:
    """The keys' positions in order of reducer, then of unsigned bytes. The sort is stable."""
    keys = _keys(data, offsets)
    partitions = None if num_reducers == 1 else _partitions(keys, num_reducers)
    return np.asarray(_core.KeyOrder(keys, partitions, num_reducers).rows.values)


def merge(
    runs: Iterable[tuple[Data, ArrayLike]], *, stable: bool = False
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Merge sorted runs of keys. Return, in merged order, each key's run and its position there.

    Equal keys come in the order that Hadoop's heap gives or, if `stable`, in that of the runs.
    """
    blocks: list[Any] = []
    for number, run in enumerate(runs):
        keys = _keys(*run)
        origins = [Column.counting(len(keys), number, 0), Column.counting(len(keys))]
        blocks.append((Batch(keys, Column.counting(len(keys) + 1), origins),))
    window = next(_core.Merge(blocks, stable, 1 << 60), None)
    numbers, positions = window.gather().values if window else [Column.counting(0)] * 2
    return np.asarray(numbers.values), np.asarray(positions.values)


def _keys(data: Data, offsets: ArrayLike) -> Column:
    whole_numbers = np.asarray(offsets).astype(np.int64, order="C", casting="same_kind", copy=False)
    return Column.from_offsets(Kind.RAW, data, whole_numbers)


def _partitions(keys: Column, num_reducers: int) -> Column:
    return _core.partitions_of(_core.hadoop_hashes([keys]), num_reducers)
