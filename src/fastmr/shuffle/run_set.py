"""What a spill leaves: a sorted run for each partition, in shared blocks, with an index.

    records    a a b | c d | a e e e e e e e | b
    runs       part 0  part 3  part 4          part 9
    blocks     [-----------] [-------][------] [-]

Small runs share a block and large ones have their own, so nothing costs an object, a write or a
read for each pair of a map and a reducer. In a file the index follows the blocks, so the
description of a run set is a few numbers, whatever the number of reducers.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeAlias

from fastmr._core import Batch
from fastmr._runs import RunPile
from fastmr.shuffle.blocks import Extent, unpacked
from fastmr.shuffle.runs import Run
from fastmr.storage.writer import part_writer
from fastmr.threads import ordered_map
from fastmr.tuples import NamedTuple


class Deferred(NamedTuple):
    """Blocks that are gathered only when they are read, which spares a copy of them all."""

    take: Callable[[int, int], Batch]
    spans: Sequence[tuple[int, int]]


_Kept: TypeAlias = Sequence[Batch] | Mapping[int, Batch] | Deferred  # Blocks, by their numbers.


def integers(*numbers: int) -> array[int]:
    return array("q", numbers)


class Index(NamedTuple):
    """Records are numbered through the whole run set. Each list of starts closes with an end."""

    partitions: array[int]  # Those that have records, in order.
    starts: array[int]
    hadoop_sizes: array[int]  # All 0 unless the order is Hadoop's.
    block_starts: array[int]
    offsets: array[int]  # In the file, of each block and then of the index. Empty in memory.

    def to_bytes(self) -> bytes:
        return b"".join([integers(*map(len, self)), *self])

    @classmethod
    def read(cls, extent: Extent) -> Index:
        numbers, at, lists = integers(), len(cls._fields), []
        numbers.frombytes(extent.read())
        for length in numbers[:at]:
            lists.append(numbers[at : at + length])
            at += length
        return cls(*lists)


class RunSet:
    """`blocks` is the path of their file, unless they are in memory."""

    __slots__ = ("_index", "blocks", "has_distinct_keys", "nbytes", "records")

    def __init__(
        self,
        records: int,
        nbytes: int,
        index: Index | Extent,
        blocks: _Kept | str,
        has_distinct_keys: bool = False,
    ) -> None:
        self.has_distinct_keys = has_distinct_keys  # Then each block can be reduced by itself.
        self.records = records
        self.nbytes = nbytes  # Once read.
        self._index = index
        self.blocks = blocks

    def within(self, wanted: range) -> RunSet:
        """The runs of a range of partitions, with their index in memory."""
        partitions, starts, sizes, *blocks = self.index
        first, stop = bisect_left(partitions, wanted.start), bisect_left(partitions, wanted.stop)
        if stop - first == len(partitions) and isinstance(self._index, Index):
            return self
        index = Index(partitions[first:stop], starts[first : stop + 1], sizes[first:stop], *blocks)
        records = starts[stop] - starts[first]
        nbytes = self.nbytes * records // max(1, self.records)
        return RunSet(records, nbytes, index, self.blocks, self.has_distinct_keys)

    def stored_as(self, index: Index | Extent, blocks: _Kept | str) -> RunSet:
        return RunSet(self.records, self.nbytes, index, blocks, self.has_distinct_keys)

    @property
    def index(self) -> Index:
        return self._index if isinstance(self._index, Index) else Index.read(self._index)

    @property
    def unread_index_size(self) -> int:
        return 0 if isinstance(self._index, Index) else self._index.size

    def with_index(self) -> RunSet:
        return self.stored_as(self.index, self.blocks)

    def portable(self, wanted: range) -> RunSet:
        """What another process needs to be sent, to read a range of partitions."""
        if self.unread_index_size:
            return self
        own = self.within(wanted)
        if isinstance(self.blocks, str):
            return own.stored_as(own._own_index(), self.blocks)
        return own.loaded(1)

    def fetched(self, path: str) -> RunSet:
        """The same runs in a new local file. Their blocks adjoin, so they cost one request."""
        from fastmr.storage.remote import read_range

        if not self.records:
            return self
        index = self._own_index()
        start, stop = index.offsets[0], index.offsets[-1]
        with part_writer(path, sync=False) as file:
            read_range(str(self.blocks), start, stop - start, file.write)
        index = index._replace(offsets=integers(*(offset - start for offset in index.offsets)))
        return self.stored_as(index, path)

    def loaded(self, threads: int) -> RunSet:
        """The same runs in memory, where several threads can merge them."""
        numbers = self._block_numbers()
        blocks = ordered_map(self._block, numbers, min(threads, len(numbers)))
        return self.stored_as(self.index, dict(zip(numbers, blocks, strict=True)))

    def _block(self, number: int) -> Batch:
        if isinstance(self.blocks, Deferred):
            return self.blocks.take(*self.blocks.spans[number])
        if not isinstance(self.blocks, str):
            return self.blocks[number]
        start, stop = self.index.offsets[number : number + 2]
        return unpacked(Extent(self.blocks, start, stop - start).read())

    def _own_index(self) -> Index:
        """Its index, without the blocks in its file that hold none of its records."""
        index, numbers = self.index, self._block_numbers()
        own = slice(numbers.start, numbers.stop + 1)
        return index._replace(block_starts=index.block_starts[own], offsets=index.offsets[own])

    def _block_numbers(self) -> range:
        _, starts, _, edges, _ = self.index
        if not self.records:
            return range(0)
        return range(bisect_right(edges, starts[0]) - 1, bisect_left(edges, starts[-1]))

    def pieces(self) -> Iterator[tuple[Batch, int, int]]:
        """Each block that holds some of its records, and which of the block's records they are."""
        return map(self._piece, self._block_numbers())

    def _piece(self, number: int) -> tuple[Batch, int, int]:
        _, starts, _, edges, _ = self.index
        first, stop = edges[number : number + 2]
        return self._block(number), max(starts[0] - first, 0), min(starts[-1], stop) - first

    def _own_block(self, number: int) -> Batch:
        block, start, stop = self._piece(number)
        if stop - start == block.records:
            return block
        pile = RunPile()  # A copy, so that the other runs' records can go.
        pile.extend(block, start, stop)
        return pile.batch()

    def readers(self) -> list[Callable[[], Batch]]:
        """A call for each block, which any thread may make, and which gives only its records."""
        own = self.with_index()
        return [partial(own._own_block, number) for number in own._block_numbers()]

    def run(self, partition: int) -> Run | None:
        own = self.within(range(partition, partition + 1))
        if not own.records:
            return None
        blocks, is_held = _Blocks(own), not isinstance(self.blocks, (str, Deferred))
        readers = own.readers if self.has_distinct_keys else None
        size = own.index.hadoop_sizes[0]
        return Run(own.records, size, tuple(blocks) if is_held else blocks, (), readers)


class _Blocks:
    """One run's blocks. Their file is open only while one is being read."""

    def __init__(self, run: RunSet) -> None:
        self._run = run

    def __iter__(self) -> Iterator[Batch]:
        return map(self._run._own_block, self._run._block_numbers())


Partitioned: TypeAlias = Sequence[RunSet]  # What one map task leaves, in the order of its spills.


def joined(outputs: Sequence[Partitioned]) -> list[RunSet]:
    return [run_set for output in outputs for run_set in output]
