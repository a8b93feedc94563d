"""A profile's distinct keys, in blocks: in memory up to a limit, and the rest in a file."""

from __future__ import annotations

import os
import weakref
from array import array
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from fastmr import _core, _loads
from fastmr._core import Column, Kind
from fastmr.lab.loads import RECORD_OVERHEAD
from fastmr.storage.scratch import NamelessFile


class Numbers(NamedTuple):
    """A row for each key of a block."""

    hashes: Column
    records: Column
    sizes: Column

    def work(self) -> array[int]:
        return _loads.add_overheads(self.sizes.values, RECORD_OVERHEAD, self.records.values)

    def tally(self, cells: array[int], by: memoryview | array[int] | None = None) -> None:
        """Add each key to the cell that its hash picks, or its number in `by`."""
        picks = self.hashes.values if by is None else by
        _loads.tally(picks, self.records.values, self.sizes.values, cells)


class KeyStore:
    """Blocks are added in key order, so no finding depends on the number of workers."""

    def __init__(self, allowance: int, temp_dir: str | os.PathLike[str] | None) -> None:
        self.count = 0
        self._allowance = allowance
        self._file = NamelessFile(lambda: temp_dir)
        weakref.finalize(self, self._file.close)
        # These are kept apart because a sweep reads the numbers many times, and never the keys.
        self._keys: list[Callable[[], Column]] = []
        self._numbers: list[Callable[[], Numbers]] = []

    def add(self, keys: Column, numbers: Numbers) -> None:
        self.count += len(keys)
        self._allowance -= keys.nbytes + sum(column.nbytes for column in numbers)
        if self._allowance >= 0:
            self._keys.append(lambda: keys)
            self._numbers.append(lambda: numbers)
            return
        keys = keys.packed()
        text, offsets, *stored = map(self._write, [keys.values, keys.offsets, *_values(numbers)])
        kinds = [column.kind for column in numbers]
        self._keys.append(lambda: Column.from_offsets(Kind.RAW, text(), offsets().cast("q")))
        self._numbers.append(lambda: Numbers(*map(Column.wrap, kinds, (r() for r in stored))))

    def numbers(self) -> Iterator[Numbers]:
        return (read() for read in self._numbers)

    def blocks(self) -> Iterator[tuple[Column, Numbers]]:
        return zip((read() for read in self._keys), self.numbers(), strict=True)

    def largest(self, limit: int, *, by_work: bool = False) -> tuple[Column, Numbers]:
        """The keys with the most records or work, largest first. Ties keep the keys' order."""

        def measure(numbers: Numbers) -> memoryview | array[int]:
            return numbers.work() if by_work else numbers.records.values

        def largest_of(found: Sequence[Sequence[Column]]) -> list[Column]:
            columns = [_core.concatenate(pieces) for pieces in zip(*found, strict=True)]
            return _take(columns, _loads.largest(measure(Numbers(*columns[1:])), limit))

        kinds = (Kind.RAW, Kind.INDEX, Kind.INT64, Kind.INT64)
        found, held, least = [[Column.of(kind, []) for kind in kinds]], 0, -1
        for read_keys, numbers in zip(self._keys, self.numbers(), strict=True):
            if rows := _loads.largest(measure(numbers), limit, least):
                found.append(_take([read_keys(), *numbers], rows))
                held += len(rows)
            if held >= 2 * limit > 0:
                found, held = [largest_of(found)], limit
                least = measure(Numbers(*found[0][1:]))[limit - 1]
        keys, *columns = largest_of(found)
        return keys, Numbers(*columns)

    def _write(self, view: memoryview) -> Callable[[], memoryview]:
        start, file = self._file.append(view), self._file
        size = file.size - start
        return lambda: memoryview(file.read(start, size))


def _values(numbers: Numbers) -> list[memoryview]:
    return [column.values for column in numbers]


def _take(columns: Sequence[Column], rows: object) -> list[Column]:
    index = Column.wrap(Kind.INDEX, rows)
    return [column.take(index).packed() for column in columns]
