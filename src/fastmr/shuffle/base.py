"""The shuffle: a map's records go in, and each reducer's come out in order."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Protocol

from fastmr._core import Batch
from fastmr.plan.budget import Share
from fastmr.plan.plan import Plan
from fastmr.records.schema import Schema
from fastmr.shuffle.collectors import Collector
from fastmr.shuffle.run_set import Partitioned
from fastmr.shuffle.run_store import RunStore
from fastmr.shuffle.runs import WINDOW_BYTES, Run, merged, windows
from fastmr.shuffle.workspace import Workspace
from fastmr.steps.base import Gathered, Stretch
from fastmr.steps.task import Task

Collected = tuple[Sequence[Collector], Partitioned]


class MapSide(Protocol):
    """A map task's mapper, ready to run."""

    threads: int

    def collect(self, new_collector: Callable[[], Collector]) -> Collected: ...


class Shuffle(ABC):
    """Its forms are fold, sort and Hadoop's order. All of them leave run sets.

    What is written here suits an order in which any neighbouring runs may be merged first.
    """

    name: str
    is_stable = True  # Whether a tie in a merge goes to the earlier run.

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    @abstractmethod
    def collect(
        self, mapping: MapSide, task: Task, store: RunStore, share: Share, size: int
    ) -> Collected:
        """Take in all that a map task makes of its `size` bytes of input."""

    def merge_inputs(self, maps: Sequence[Partitioned]) -> Sequence[Partitioned]:
        """What a reducer merges. The run sets of one input are merged among themselves first."""
        return [[run_set] for output in maps for run_set in output]

    def merge_spills(self, spills: Sequence[Run | None]) -> Run:
        """One input's runs for a partition. None is a spill that has no records for it."""
        return merged([run for run in spills if run])

    def narrowed(self, run: Run, workspace: Workspace, share: Share) -> Run:
        """The same run, after as many early merges as it takes to be read within the share."""
        while run.open_files() > share.fan_in and (early := self._early_merges(run, share.fan_in)):
            run = merged([self._written(part, workspace, share) for part in early])
        return run

    def _early_merges(self, run: Run, fan_in: int) -> Sequence[Run]:
        """The parts of a run, of which as few as will do are to be merged first."""
        parts, rest, excess = list[Run](), run.merged, run.open_files() - fan_in
        while rest and excess > 0:
            width = min(fan_in, excess + 1)
            parts.append(merged(rest[:width]))
            rest, excess = rest[width:], excess - max(parts[-1].open_files() - 1, 0)
        return [*parts, *rest]

    def _written(self, run: Run, workspace: Workspace, share: Share) -> Run:
        if not run.merged:
            return run
        merge = windows(self.narrowed(run, workspace, share), self.is_stable, size=share.block_size)
        with RunStore(workspace, share.block_size) as store:
            run_set = store.collect(((0, window.gather(), 0) for window in merge), False)
        written = run_set.run(0)
        assert written is not None
        return written._replace(hadoop_size=run.hadoop_size)

    def stretches(
        self, run: Run, schema: Schema, threads: int, size: int = WINDOW_BYTES
    ) -> Iterator[Stretch]:
        """A run as its reducer takes it, about `size` bytes at a time, which `threads` gather."""
        if block := run.as_one_window():
            return iter([Gathered(block)])
        from fastmr.shuffle.key_ranges import can_cut, key_ranges

        combiner = self.plan.combiner
        # A user's combiner may change keys, and then its runs are not sorted.
        is_sorted = combiner is None or combiner.row_for_each is not None
        if not schema.groups_whole_keys:
            return windows(run, self.is_stable, schema, size)
        if threads > 1 and is_sorted and self.is_stable and can_cut(run):
            return key_ranges(run, True)
        return windows(run, self.is_stable, size=size)

    def count_records(self, batch: Batch, edges: Sequence[int]) -> list[int]:
        """How many of the maps' records the rows between each two edges of a batch stand for."""
        return [stop - start for start, stop in pairwise(edges)]
