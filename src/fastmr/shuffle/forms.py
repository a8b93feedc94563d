"""Choosing a plan's shuffle, and the form that folds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from fastmr import _core
from fastmr._core import Batch
from fastmr.plan.budget import Share
from fastmr.plan.plan import Plan
from fastmr.records.schema import Schema
from fastmr.shuffle.base import Collected, MapSide, Shuffle
from fastmr.shuffle.folding import Folding
from fastmr.shuffle.run_set import joined
from fastmr.shuffle.run_store import RunStore
from fastmr.shuffle.runs import Run
from fastmr.shuffle.sorting import HadoopSort, Sort
from fastmr.steps.base import Gathered, Stretch
from fastmr.steps.task import Task

_STRETCH_BYTES = 2 << 20


def shuffle_of(plan: Plan) -> Shuffle:
    if plan.folds:
        return Fold(plan)
    return HadoopSort(plan) if plan.order == "hadoop" else Sort(plan)


class Fold(Shuffle):
    """Keys are aggregated in hash tables, so a run holds each key's states and not its values."""

    name = "fold"

    def collect(
        self, mapping: MapSide, task: Task, store: RunStore, share: Share, size: int
    ) -> Collected:
        with Folding(self.plan, task, store, share, size) as folding:
            collectors, runs = mapping.collect(folding.new_collector)
            return collectors, joined([runs, *folding.finish(collectors, mapping.threads)])

    def stretches(self, run: Run, schema: Schema, threads: int) -> Iterator[Stretch]:
        """One run in memory needs no merge, and few large stretches make few large batches."""
        blocks = run.blocks if isinstance(run.blocks, tuple) else ()
        if not blocks or any(a.keys[-1] == b.keys[0] for a, b in pairwise(blocks)):
            return super().stretches(run, schema, threads)
        return (Gathered(part) for block in blocks for part in _parts_of(block))

    def count_records(self, batch: Batch, edges: Sequence[int]) -> list[int]:
        counts = batch.values[0]  # The first state counts the records that were folded into it.
        if len(edges) == 2:
            return [_core.total(counts.slice(*edges))]
        numbers = counts.values
        return [sum(numbers[start:stop]) for start, stop in pairwise(edges)]


def _parts_of(block: Batch) -> Iterator[Batch]:
    count = min(-(-block.nbytes // _STRETCH_BYTES), len(block))
    edges = (len(block) * part // count for part in range(count + 1))
    return (block.slice(*span) for span in pairwise(edges))
