"""Reduce tasks: the runs of a range of partitions go in, and a part for each comes out."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import groupby, pairwise

from fastmr._core import Batch
from fastmr.formats.output import Part, part_name
from fastmr.formats.source import Tally
from fastmr.plan.budget import Share
from fastmr.plan.plan import Plan
from fastmr.records.kept import sliced
from fastmr.records.schema import Schema
from fastmr.records.shape import Reduced, made
from fastmr.runtime import merged_lines
from fastmr.runtime.mapping import Farm, Mapped
from fastmr.runtime.reports import TaskReport
from fastmr.runtime.sinks import Sink
from fastmr.shuffle.base import Shuffle
from fastmr.shuffle.forms import shuffle_of
from fastmr.shuffle.reading import PartitionReader, SmallPartitions
from fastmr.shuffle.run_set import Partitioned, joined
from fastmr.shuffle.runs import WINDOW_BYTES, Run, windows
from fastmr.shuffle.stored import RecordStore
from fastmr.shuffle.workspace import Workspace
from fastmr.steps.base import Gathered, IdentityReducer, Shuffled, Stretch
from fastmr.steps.task import Task
from fastmr.tuples import NamedTuple

_KEPT_BYTES = 6 << 20


class ReduceOutput(NamedTuple):
    reports: list[TaskReport]  # One for each partition.
    tally: Tally
    parts: list[Part]


class ReducePhase(NamedTuple):
    """What a stage's reducers have in common."""

    plan: Plan
    maps: Sequence[Partitioned]  # In the order that settles ties.
    shuffled: Shuffled | None
    share: Share
    sink: Sink

    def run(
        self, workspace: Workspace, partitions: range, farm: Farm | None = None
    ) -> ReduceOutput:
        """With a `farm`, a stateless Python reducer runs there, a stretch at a time."""
        output, shuffled = ReduceOutput([], Tally(), []), self.shuffled
        started = time.time()
        reader = PartitionReader(
            shuffle_of(self.plan), self.maps, partitions, workspace, self.share
        )
        joins = shuffled and shuffled.schema.groups_whole_keys and self.plan.reducer.row_for_each
        for found in reader:
            if not isinstance(found, SmallPartitions):
                self._reduce(*found, workspace, farm, started, output)
            elif joins and len(found.batch) and len(found.partitions) > 1:
                self._reduce_together(found, workspace, started, output)
            else:
                for partition, run in found.runs():
                    self._reduce(partition, run, workspace, farm, time.time(), output)
            started = time.time()
        return output

    def _reduce(
        self,
        number: int,
        run: Run | None,
        workspace: Workspace,
        farm: Farm | None,
        started: float,
        output: ReduceOutput,
    ) -> None:
        workspace.stop_if_cancelled()
        plan, shuffled = self.plan.for_task(), self.shuffled
        task = workspace.new_task(plan.conf, number)
        threads = self.share.threads if run and plan.reducer.runs == "native" else 1
        name, shuffle = part_name(plan.conf, False, number), shuffle_of(plan)
        if run and shuffled and self._only_prints(run, shuffled.schema):
            merge, schema = windows(run, shuffle.is_stable), shuffled.schema
            part = merged_lines.write(self.sink, name, merge, schema, task, threads, workspace)
        else:
            stretches: Iterator[Stretch] = iter(())
            if run and shuffled:
                counted = partial(_Counted, shuffle, shuffled.schema, task, workspace)
                size = self._stretch_size()
                task.read_again = partial(shuffle.stretches, run, shuffled.schema, threads, size)
                stretches = map(counted, task.read_again())
            shape = shuffled and plan.reducer.output_shape(shuffled.schema.shape)
            outputs = self._outputs(plan, stretches, task, run and farm)
            with task.as_current(), closing(outputs):
                part = self.sink.write(name, outputs, threads, shape, task.cancelled)
        counters = task.tally.counters
        counters["REDUCE_OUTPUT_RECORDS"] += part.records
        records, groups = counters["REDUCE_INPUT_RECORDS"], counters["REDUCE_INPUT_GROUPS"]
        report = TaskReport(
            "reduce", number, records, part.size, time.time() - started, started, part.records,
            groups, task.status, tuple(task.log),
        )  # fmt: skip
        output.reports.append(report)
        output.tally.absorb(task.tally)
        output.parts.append(part)

    def _stretch_size(self) -> int:
        """Records that are kept as they come are quicker to use later if their batches are few."""
        is_kept = type(self.plan.reducer) is IdentityReducer and isinstance(self.sink, RecordStore)
        return max(WINDOW_BYTES, min(_KEPT_BYTES, self.share.memory // 64) * is_kept)

    def _only_prints(self, run: Run, schema: Schema) -> bool:
        if type(self.plan.reducer) is not IdentityReducer:
            return False
        run_sets = joined(self.maps)
        size = sum(each.nbytes for each in run_sets) / sum(each.records for each in run_sets)
        return merged_lines.suits(self.sink, schema, size * run.records)

    def _outputs(
        self, plan: Plan, stretches: Iterator[Stretch], task: Task, farm: Farm | None
    ) -> Generator[Reduced, None, None]:
        for are_whole, spell in _by_wholeness(stretches) if farm else [(False, stretches)]:
            if farm and are_whole:
                reduce = partial(_reduce_afar, self.plan, task.number, self.shuffled)
                for batches, tally in farm(partial(reduce, each.gather()) for each in spell):
                    task.absorb(tally)
                    yield from batches
                continue
            for output in plan.reducer.reduce(spell, self.shuffled, task):
                task.stop_if_cancelled()
                yield output

    def _reduce_together(
        self, small: SmallPartitions, workspace: Workspace, started: float, output: ReduceOutput
    ) -> None:
        """One call reduces them all. Each is reported to have taken its records' share of it."""
        plan, (partitions, batch, key_starts) = self.plan, small
        task = workspace.new_task(plan.conf, partitions.start)
        [reduced] = plan.reducer.reduce(iter([Gathered(batch)]), self.shuffled, task)
        records, bounds = made(reduced), batch.bounds.values
        record_starts = [bounds[key] for key in key_starts]
        row_starts = key_starts if plan.reducer.row_for_each == "group" else record_starts
        rows = [stop - start for start, stop in pairwise(row_starts)]
        if isinstance(self.sink, RecordStore):  # Whose parts need not be apart.
            parts = [self.sink.write("", [records], 1, None)]
            sizes = [parts[0].size * count // records.size for count in rows]
        else:
            parts = []
            for number, (start, stop) in zip(partitions, pairwise(row_starts), strict=True):
                workspace.stop_if_cancelled()
                own = [sliced(records, start, stop)] if start < stop else []
                name = part_name(plan.conf, False, number)
                parts.append(self.sink.write(name, own, 1, records.shape))
            sizes = [part.size for part in parts]
        counts = shuffle_of(plan).count_records(batch, record_starts)
        pace = (time.time() - started) / sum(counts)
        each = zip(partitions, counts, sizes, rows, pairwise(key_starts), strict=True)
        for number, count, size, written, (start, stop) in each:
            seconds = count * pace
            output.reports.append(
                TaskReport("reduce", number, count, size, seconds, started, written, stop - start)
            )
            started += seconds
        output.parts.extend(parts)
        counters = output.tally.counters
        counters["REDUCE_INPUT_RECORDS"] += sum(counts)
        counters["REDUCE_INPUT_GROUPS"] += len(batch)
        counters["REDUCE_OUTPUT_RECORDS"] += records.size
        workspace.advance(batch.records)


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
    shuffle: Shuffle
    schema: Schema
    task: Task
    workspace: Workspace
    stretch: Stretch

    @property
    def continues(self) -> bool:
        return self.stretch.continues

    def gather(self) -> Batch:
        self.task.stop_if_cancelled()
        batch, tally = self.stretch.gather(), self.task.tally
        [records] = self.shuffle.count_records(batch, [0, batch.records])
        tally.count("REDUCE_INPUT_RECORDS", records)
        tally.count("REDUCE_INPUT_GROUPS", self.schema.count_groups(batch) - self.continues)
        self.workspace.advance(batch.records)
        return batch
