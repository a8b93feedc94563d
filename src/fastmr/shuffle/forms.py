"""Choosing a plan's shuffle, and the form that folds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from fastmr import _core
from fastmr._core import Batch
from fastmr.plan.budget import Share
from fastmr.plan.plan import Plan
from fastmr.records.schema import Schema
from fastmr.shuffle.base import Collected, MapSide, Shuffle
from fastmr.shuffle.run_set import joined
from fastmr.shuffle.run_store import RunStore
from fastmr.shuffle.runs import WINDOW_BYTES, Run
from fastmr.steps.base import Stretch
from fastmr.steps.task import Task
from fastmr.tuples import NamedTuple


def shuffle_of(plan: Plan) -> Shuffle:
    if plan.folds:
        return Fold(plan)
    from fastmr.shuffle.sorting import HadoopSort, Sort

    return HadoopSort(plan) if plan.order == "hadoop" else Sort(plan)


class Fold(Shuffle):
    """Keys are aggregated in hash tables, so a run holds each key's states and not its values."""

    name = "fold"

    def collect(
        self, mapping: MapSide, task: Task, store: RunStore, share: Share, size: int
    ) -> Collected:
        from fastmr.shuffle.folding import Folding

        with Folding(self.plan, task, store, share, size) as folding:
            collectors, runs = mapping.collect(folding.new_collector)
            return collectors, joined([runs, *folding.finish(collectors, mapping.threads)])

    def stretches(
        self, run: Run, schema: Schema, threads: int, size: int = WINDOW_BYTES
    ) -> Iterator[Stretch]:
        """One table's run needs no merge, so all threads can read its blocks."""
        if run.readers is None:
            return super().stretches(run, schema, threads, size)
        return map(_Unread, run.readers())

    def count_records(self, batch: Batch, edges: Sequence[int]) -> list[int]:
        counts = batch.values[0]  # The first state counts the records that were folded into it.
        if len(edges) == 2:
            return [_core.total(counts.slice(*edges))]
        numbers = counts.values
        return [sum(numbers[start:stop]) for start, stop in pairwise(edges)]


class _Unread(NamedTuple):
    read: Callable[[], Batch]
    continues: bool = False

    def gather(self) -> Batch:
        return self.read()
