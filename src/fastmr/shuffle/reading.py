"""Reading a range of partitions from the run sets of many maps."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import TypeVar

from fastmr import _runs, storage
from fastmr._core import Batch
from fastmr.plan.budget import Share
from fastmr.shuffle.base import Shuffle
from fastmr.shuffle.run_set import Partitioned, RunSet, integers, joined
from fastmr.shuffle.runs import Run, merged, windows
from fastmr.shuffle.workspace import Workspace
from fastmr.threads import ordered_map
from fastmr.thresholds import THRESHOLDS
from fastmr.tuples import NamedTuple

T = TypeVar("T")
R = TypeVar("R")

_PILE_BYTES = 512 << 10
_PILE_BYTES_PER_RUN_SET = 8 << 10  # Each pile costs a visit to every run set.
_PILE_COPIES = 8  # The pile, the merged batch, the reducer's output, and room to grow.


class SmallPartitions(NamedTuple):
    """Neighbouring partitions, each merged, in one batch."""

    partitions: range
    batch: Batch
    key_starts: array[int]

    def runs(self) -> Iterator[tuple[int, Run | None]]:
        for partition, start, stop in zip(
            self.partitions, self.key_starts, self.key_starts[1:], strict=False
        ):
            block = self.batch.slice(start, stop)
            yield partition, Run(block.records, 0, (block,)) if start < stop else None


class PartitionReader:
    """The runs of some partitions. `maps` are in the order that settles ties."""

    def __init__(
        self,
        shuffle: Shuffle,
        maps: Sequence[Partitioned],
        wanted: range,
        workspace: Workspace,
        share: Share,
    ) -> None:
        self._shuffle, self._wanted = shuffle, wanted
        self._workspace, self._share = workspace, share
        paths = (each.blocks for each in joined(maps[:1]) if isinstance(each.blocks, str))
        self._is_far = any(map(storage.is_url, paths))
        inputs = shuffle.merge_inputs(maps)
        self._inputs = list(self._fetched(lambda sets: [s.within(wanted) for s in sets], inputs))

    def __iter__(self) -> Iterator[SmallPartitions | tuple[int, Run]]:
        """Each partition in turn: a large one as a run, and small or empty ones many at once."""
        wanted, run_sets = self._wanted, joined(self._inputs)
        if len(wanted) == len(run_sets) == 1 and run_sets[0].records:
            yield wanted.start, self._run(wanted.start)
            return
        sizes, counts = integers(0) * len(wanted), integers(0) * len(wanted)
        for run_set in run_sets:
            partitions, starts, *_ = run_set.index
            record_size = run_set.nbytes // max(1, run_set.records) + 1
            _runs.add_run_sizes(partitions, starts, record_size, wanted.start, sizes, counts)
        most = small = self._share.memory // _PILE_COPIES
        if not self._is_far:  # From afar, a pile is also the way to make many requests at once.
            most = min(most, _PILE_BYTES + _PILE_BYTES_PER_RUN_SET * len(run_sets))
            small = THRESHOLDS.small_run_bytes
        first, piled = wanted.start, 0
        for partition, size, count in zip(wanted, sizes, counts, strict=True):
            is_large = size > most or size > small * count
            if is_large or piled + size > most:
                if first < partition:
                    yield self._piled(range(first, partition))
                first, piled = partition + is_large, 0
            if is_large:
                yield partition, self._run(partition)
            else:
                piled += size
        if first < wanted.stop:
            yield self._piled(range(first, wanted.stop))

    def runs(self) -> Iterator[tuple[int, Run]]:
        """The run of each partition that has records."""
        for found in self:
            runs = found.runs() if isinstance(found, SmallPartitions) else [found]
            yield from ((partition, run) for partition, run in runs if run)

    def hadoop_size(self, partition: int) -> int:
        sets = (each.within(range(partition, partition + 1)) for each in joined(self._inputs))
        return sum(size for each in sets for size in each.index.hadoop_sizes)

    def _run(self, partition: int) -> Run:
        runs = [run for spills in self._inputs if (run := self._spills_run(spills, partition))]
        # In Hadoop's order the smallest enters the heap first. In the others, all sizes are 0.
        run = merged(sorted(runs, key=lambda run: run.hadoop_size))
        return self._shuffle.narrowed(run, self._workspace, self._share)

    def _spills_run(self, spills: Partitioned, partition: int) -> Run | None:
        runs = [run_set.run(partition) for run_set in spills]
        return self._shuffle.merge_spills(runs) if any(runs) else None

    def _piled(self, partitions: range) -> SmallPartitions:
        def pieces(spills: Partitioned) -> list[tuple[Iterable[tuple[Batch, int, int]], _Runs]]:
            self._workspace.stop_if_cancelled()
            if len(spills) > 1:
                runs = ((p, self._spills_run(spills, p)) for p in partitions)
                return [self._merged_alone(partition, run) for partition, run in runs if run]
            return [_pieces_of(each.within(partitions), self._is_far) for each in spills]

        pile, key_starts = _runs.RunPile(), integers(0) * (len(partitions) + 1)
        for found in self._fetched(pieces, self._inputs):
            for blocks, runs in found:
                for block in blocks:
                    pile.extend(*block)
                pile.end_runs(*runs)
        batch = pile.merge(partitions.start, self._shuffle.is_stable, key_starts)
        return SmallPartitions(partitions, batch, key_starts)

    def _merged_alone(
        self, partition: int, run: Run
    ) -> tuple[Iterable[tuple[Batch, int, int]], _Runs]:
        narrowed = self._shuffle.narrowed(run, self._workspace, self._share)
        batches = [window.gather() for window in windows(narrowed, self._shuffle.is_stable)]
        runs = integers(partition), integers(0, run.records), integers(run.hadoop_size)
        return [(batch, 0, batch.records) for batch in batches], runs

    def _fetched(self, fetch: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        threads = min(len(items), storage.REQUESTS_AT_ONCE) if self._is_far else 1
        with closing(ordered_map(fetch, items, threads)) as fetched:
            yield from fetched


_Runs = tuple["array[int]", "array[int]", "array[int]"]  # As `RunPile.end_runs` takes them.


def _pieces_of(run_set: RunSet, at_once: bool) -> tuple[Iterable[tuple[Batch, int, int]], _Runs]:
    return list(run_set.pieces()) if at_once else run_set.pieces(), run_set.index[:3]
