"""Cutting a merge into ranges of keys, so that it can use every core.

Hadoop's heap breaks a tie by all the keys before it, so this is only for other value orders.
"""

from __future__ import annotations

from collections.abc import Iterator

from fastmr import _core
from fastmr._core import Batch, Column, KeyOrder, Kind, Merge
from fastmr.shuffle.runs import Run
from fastmr.tuples import NamedTuple

_RANGE_BYTES = 1 << 20
_RANGE_BYTES_PER_RUN = 256 << 10  # Setting up a merge holds the GIL for each of its runs.
_SAMPLES_PER_RANGE = 4
_LARGEST_GROUP = 1 << 14  # Records of one key in one block.


class KeyRange(NamedTuple):
    """Blocks that hold all the records of some keys, in the order of their runs."""

    blocks: list[tuple[Batch, int, int]]
    stable: bool
    continues: bool = False

    def gather(self) -> Batch:
        runs = [(block.slice(start, stop),) for block, start, stop in self.blocks]
        return next(Merge(runs, self.stable, 1 << 60)).gather()  # type: ignore[arg-type]


def can_cut(run: Run) -> bool:
    """Whether it is a merge of runs in memory, with no key so large as to make a range so too."""
    return len(run.merged) > 1 and all(
        isinstance(leaf.blocks, tuple)
        and all(block.largest_group() <= _LARGEST_GROUP for block in leaf.blocks)
        for leaf in _leaves(run)
    )


def key_ranges(run: Run, stable: bool) -> Iterator[KeyRange]:
    leaves = list(_leaves(run))
    blocks = [block for leaf in leaves for block in leaf.blocks]
    size = sum(block.nbytes for block in blocks)
    wanted = size // max(_RANGE_BYTES, len(leaves) * _RANGE_BYTES_PER_RUN) + 1
    step = max(1, sum(map(len, blocks)) // (wanted * _SAMPLES_PER_RANGE))
    taken = (b.keys.take(Column.of(Kind.INDEX, range(step - 1, len(b), step))) for b in blocks)
    # Encoded keys are just bytes, but a combiner's can be of another kind than a spill's.
    sample = _core.concatenate([keys.viewed_as(Kind.RAW) for keys in taken])
    rows = KeyOrder(sample).rows.to_list()
    boundaries = sample.take(Column.of(Kind.INDEX, rows[:: max(1, len(rows) // wanted)]))
    ranges: list[list[tuple[Batch, int, int]]] = [[] for _ in range(len(boundaries) + 1)]
    for block in blocks:
        stops = [*_core.count_not_above(block.keys, boundaries, True).to_list(), len(block)]
        for parts, start, stop in zip(ranges, [0, *stops], stops, strict=False):
            if start < stop:
                parts.append((block, start, stop))
    return (KeyRange(parts, stable) for parts in ranges if parts)


def _leaves(run: Run) -> Iterator[Run]:
    if not run.merged:
        yield run
    for inner in run.merged:
        yield from _leaves(inner)
