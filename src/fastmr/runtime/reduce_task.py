"""A reduce task: one partition's runs go in, and a part comes out."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import groupby
from typing import NamedTuple

from fastmr import _core
from fastmr._core import Batch
from fastmr.formats.output import Destination, Part, part_name
from fastmr.formats.source import Tally
from fastmr.plan.budget import Share
from fastmr.plan.plan import Plan
from fastmr.records.schema import Schema
from fastmr.records.shape import Reduced, made
from fastmr.runtime.mapping import Farm, Mapped
from fastmr.runtime.reports import TaskReport
from fastmr.shuffle.key_ranges import can_cut, key_ranges
from fastmr.shuffle.runs import Run, narrowed, windows
from fastmr.shuffle.workspace import Workspace
from fastmr.steps.base import Gathered, Shuffled, Stretch
from fastmr.steps.task import Task


class ReduceOutput(NamedTuple):
    report: TaskReport
    tally: Tally
    part: Part


class ReduceTask(NamedTuple):
    plan: Plan
    number: int
    run: Run | None  # None if no record came its way.
    shuffled: Shuffled | None
    share: Share
    workspace: Workspace
    destination: Destination

    def __call__(self, farm: Farm | None = None) -> ReduceOutput:
        """With a `farm`, a stateless Python reducer runs there, a stretch at a time."""
        started, plan = time.time(), self.plan.for_task()
        task = self.workspace.new_task(plan.conf, self.number)
        threads = self.share.threads if self.run and plan.reducer.runs == "native" else 1
        shape = self.shuffled and plan.reducer.output_shape(self.shuffled.schema.shape)
        name = part_name(plan.conf, False, self.number)
        with task.as_current(), closing(self._outputs(plan, task, farm)) as outputs:
            part = self.destination.write(name, outputs, threads, shape, task.cancelled)
        counters = task.tally.counters
        counters["REDUCE_OUTPUT_RECORDS"] += part.records
        records, groups = counters["REDUCE_INPUT_RECORDS"], counters["REDUCE_INPUT_GROUPS"]
        seconds = time.time() - started
        report = TaskReport(
            "reduce", self.number, records, part.size, seconds, started, part.records, groups,
            task.status, tuple(task.log),
        )  # fmt: skip
        return ReduceOutput(report, task.tally, part)

    def _outputs(self, plan: Plan, task: Task, farm: Farm | None) -> Generator[Reduced, None, None]:
        stretches = self._stretches(task)
        spells = _by_wholeness(stretches) if farm and self.run else [(False, stretches)]
        for are_whole, spell in spells:
            if farm and are_whole:
                reduce = partial(_reduce_afar, self.plan, self.number, self.shuffled)
                for batches, tally in farm(partial(reduce, each.gather()) for each in spell):
                    task.tally.absorb(tally)
                    yield from batches
                continue
            for output in plan.reducer.reduce(spell, self.shuffled, task):
                task.stop_if_cancelled()
                yield output

    def _stretches(self, task: Task) -> Iterator[Stretch]:
        if self.run is None or self.shuffled is None:
            return
        schema, as_hadoop = self.shuffled.schema, self.plan.order == "hadoop"
        run = narrowed(self.run, self.workspace, self.share, as_hadoop)
        stable, is_native = self.plan.order == "input", self.plan.reducer.runs == "native"
        # A user's combiner may change keys, and then its runs are not sorted.
        is_sorted = self.plan.combiner is None or self.plan.combiner.runs == "native"
        stretches: Iterator[Stretch]
        if not schema.groups_whole_keys:
            stretches = windows(run, stable, schema)
        elif is_native and is_sorted and self.share.threads > 1 and not as_hadoop and can_cut(run):
            stretches = key_ranges(run, stable)
        else:
            stretches = windows(run, stable)
        for stretch in stretches:
            task.stop_if_cancelled()
            yield _Counted(stretch, schema, self, task.tally)


def _by_wholeness(stretches: Iterator[Stretch]) -> Iterator[tuple[bool, Iterator[Stretch]]]:
    """Tell stretches of whole groups from those of a group that may not fit in memory."""
    continued = False

    def is_whole(stretch: Stretch) -> bool:
        nonlocal continued
        is_rest, continued = continued, stretch.continues
        return not (is_rest or continued)

    return groupby(stretches, is_whole)


def _reduce_afar(plan: Plan, number: int, shuffled: Shuffled | None, batch: Batch) -> Mapped:
    task = Task(plan.conf, number)
    with task.as_current():
        outputs = plan.for_task().reducer.reduce(iter([Gathered(batch)]), shuffled, task)
        return [made(output).detached() for output in outputs], task.tally


class _Counted(NamedTuple):
    stretch: Stretch
    schema: Schema
    task: ReduceTask
    tally: Tally

    @property
    def continues(self) -> bool:
        return self.stretch.continues

    def gather(self) -> Batch:
        batch = self.stretch.gather()
        records = batch.records
        if self.task.plan.folds:  # Its first state counts the records that were folded into it.
            records = _core.total(batch.values[0])
        self.tally.count("REDUCE_INPUT_RECORDS", records)
        self.tally.count("REDUCE_INPUT_GROUPS", self.schema.count_groups(batch) - self.continues)
        self.task.workspace.advance(batch.records)
        return batch
