"""A map task: a picklable description goes in, and runs, or a part, come out."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from fastmr.formats.output import Destination, Part, part_name
from fastmr.formats.source import Split, Tally
from fastmr.plan.budget import Share
from fastmr.plan.plan import Plan, ValueOrder
from fastmr.records.shape import Records, Shape
from fastmr.runtime.mapping import Farm, Mapping
from fastmr.runtime.reports import TaskReport
from fastmr.shuffle.collectors import SortCollector
from fastmr.shuffle.folding import Folding
from fastmr.shuffle.runs import Partitioned, RunStore, joined
from fastmr.shuffle.workspace import Workspace
from fastmr.steps.task import Task


class MapOutput(NamedTuple):
    report: TaskReport
    tally: Tally
    position: tuple[int, int]  # Of its first split in the input.
    runs: Partitioned
    shapes: Sequence[Shape] = ()
    scales: Sequence[Sequence[int]] = ()
    orders: frozenset[ValueOrder] = frozenset()
    part: Part | None = None


class MapTask(NamedTuple):
    plan: Plan
    number: int
    splits: Sequence[Split]  # One, unless nothing can show which records were in which.
    share: Share
    workspace: Workspace
    destination: Destination | None = None  # With 0 reducers.

    def __call__(self, farm: Farm | None = None) -> MapOutput:
        """With a `farm`, a stateless Python mapper runs there, a piece at a time."""
        started, plan = time.time(), self.plan.for_task()
        task = self.workspace.new_task(plan.conf, self.number, self.splits[0])
        mapping = Mapping(
            plan, task, self.splits, self.share.threads, self.workspace.advance, farm, self.plan
        )
        position = (self.splits[0].source, self.splits[0].start)
        with task.as_current(), RunStore(self.workspace, self.share.block_size) as store:
            if self.destination:
                name = part_name(plan.conf, True, self.number)
                threads = mapping.threads if plan.mapper.runs == "native" else 1
                with closing(mapping.in_order(Records.detached)) as batches:
                    part = self.destination.write(name, batches, threads, plan.mapper.shape)
                task.tally.counters["MAP_OUTPUT_RECORDS"] += part.records
                return MapOutput(self._report(task, started), task.tally, position, {}, part=part)
            setting = (plan, task, store, self.share)
            if plan.folds:
                folding = Folding(*setting, sum(split.length for split in self.splits))
                collectors, runs = mapping.collect(folding.new_collector)
                runs = joined([runs, *folding.finish(collectors, mapping.threads)])
            else:
                collectors, runs = mapping.collect(partial(SortCollector, *setting))
        for collector in collectors:
            task.tally.absorb(collector.tally)
        return MapOutput(
            self._report(task, started),
            task.tally,
            position,
            runs,
            [collector.shape for collector in collectors if collector.shape],
            [collector.scales for collector in collectors if collector.scales],
            frozenset().union(*(collector.orders for collector in collectors)),
        )

    def _report(self, task: Task, started: float) -> TaskReport:
        counters = task.tally.counters
        size = sum(split.length for split in self.splits)
        records, written = counters["MAP_INPUT_RECORDS"], counters["MAP_OUTPUT_RECORDS"]
        return TaskReport(
            "map", self.number, records, size, time.time() - started, started, written,
            status=task.status, log=tuple(task.log),
        )  # fmt: skip
