"""Map tasks: some splits go in, and run sets, or with no reducers a part, come out."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import closing

from fastmr._core import Batch
from fastmr.formats.output import Part, part_name
from fastmr.formats.source import Split, Tally
from fastmr.plan.budget import Share
from fastmr.plan.plan import Plan, ValueOrder
from fastmr.records.shape import Records, Shape
from fastmr.runtime.mapping import Farm, Mapping
from fastmr.runtime.reports import TaskReport
from fastmr.runtime.sinks import Sink
from fastmr.shuffle.forms import shuffle_of
from fastmr.shuffle.reading import PartitionReader
from fastmr.shuffle.run_set import Partitioned
from fastmr.shuffle.run_store import RunStore
from fastmr.shuffle.runs import windows
from fastmr.shuffle.stored import RecordStore
from fastmr.shuffle.workspace import Workspace
from fastmr.steps.task import Task
from fastmr.threads import ordered_map
from fastmr.tuples import NamedTuple

_FEW_RECORDS = 50_000  # Done sooner than threads could start.
_ROOM_TO_JOIN = 256 << 20  # A piece is then held twice, but a kept output has fewer batches.


class MapTask(NamedTuple):
    number: int
    input: int  # Which of the stage's inputs it reads.
    splits: Sequence[Split]  # One, unless nothing can show which records were in which.

    @property
    def size(self) -> int:
        return sum(split.length for split in self.splits)


class MapOutput(NamedTuple):
    report: TaskReport
    tally: Tally
    position: tuple[int, int, int]  # Its input, and where its first split is in that.
    parts: Sequence[Part] = ()
    runs: Partitioned = ()
    shapes: Sequence[Shape] = ()
    scales: Sequence[Sequence[int]] = ()
    orders: frozenset[ValueOrder] = frozenset()


class MapPhase(NamedTuple):
    """What a stage's map tasks have in common."""

    plans: Sequence[Plan]  # One for each input.
    share: Share
    sink: Sink | None  # With 0 reducers.
    shared_folder: str | None  # Where runs must go, if reducers are on other machines.

    def run(
        self, workspace: Workspace, tasks: Sequence[MapTask], farm: Farm | None = None
    ) -> list[MapOutput]:
        """With a `farm`, a stateless Python mapper runs there, a piece at a time."""
        with RunStore(workspace, self.share.block_size) as store:
            outputs = [self._map(task, store, farm) for task in tasks]
        if self.shared_folder is None:
            return outputs
        shared = Workspace(self.shared_folder)
        shared.cancelled = workspace.cancelled
        with RunStore(shared, self.share.block_size, is_shared=True) as store:
            done = zip(tasks, outputs, strict=True)
            return [self._published(task, output, workspace, store) for task, output in done]

    def _map(self, own: MapTask, store: RunStore, farm: Farm | None) -> MapOutput:
        started, shipped, workspace = time.time(), self.plans[own.input], store.workspace
        plan, first = shipped.for_task(), own.splits[0]
        task = workspace.new_task(plan.conf, own.number, first)
        mapping = Mapping(
            plan, task, own.splits, self.share.threads, workspace.advance, farm, shipped
        )
        position = own.input, first.source, first.start
        with task.as_current():
            if self.sink:
                name = part_name(plan.conf, True, own.number)
                threads = mapping.threads if plan.mapper.runs == "native" else 1
                is_kept = isinstance(self.sink, RecordStore) and self.share.memory > _ROOM_TO_JOIN
                with closing(mapping.in_order(Records.detached, is_kept)) as batches:
                    outputs = plan.mapper.written(batches, self.share.threads * self.share.memory)
                    part = self.sink.write(name, outputs, threads, plan.mapper.shape)
                task.tally.counters["MAP_OUTPUT_RECORDS"] += part.records
                return MapOutput(_report(task, own.size, started), task.tally, position, [part])
            collectors, runs = shuffle_of(plan).collect(mapping, task, store, self.share, own.size)
        for collector in collectors:
            task.tally.absorb(collector.tally)
        return MapOutput(
            _report(task, own.size, started),
            task.tally,
            position,
            (),
            runs,
            [collector.shape for collector in collectors if collector.shape],
            [collector.scales for collector in collectors if collector.scales],
            frozenset().union(*(collector.orders for collector in collectors)),
        )

    def _published(
        self, task: MapTask, output: MapOutput, workspace: Workspace, store: RunStore
    ) -> MapOutput:
        """Merge a task's spills into one run set that all can read, as a Hadoop map ends."""
        started, plan, share = time.time(), self.plans[task.input], self.share
        shuffle = shuffle_of(plan._replace(order="input") if "input" in output.orders else plan)
        every = range(plan.num_reducers)

        def batches() -> Iterator[tuple[int, Batch, int]]:
            reader = PartitionReader(shuffle, [output.runs], every, workspace, share)
            for partition, run in reader.runs():
                merge = windows(run, shuffle.is_stable, size=share.block_size)
                threads = share.threads if run.records > _FEW_RECORDS else 1
                size = 0 if shuffle.is_stable else reader.hadoop_size(partition)
                with closing(ordered_map(lambda window: window.gather(), merge, threads)) as blocks:
                    for block in blocks:
                        workspace.stop_if_cancelled()
                        yield partition, block, size
                        size = 0

        if len(output.runs) == 1 and output.runs[0].has_distinct_keys:
            runs = [store.write(output.runs[0], share.threads)]
        else:
            runs = [store.collect(batches(), False)] if output.runs else []
        if not output.tally.torn_sources():  # Then only its outer edges are of use to the client.
            edges = {(split.source, split.start) for split in task.splits}
            edges ^= {(split.source, split.start + split.length) for split in task.splits}
            output.tally.seams = {seam for seam in output.tally.seams if seam[:2] in edges}
        seconds = output.report.seconds + time.time() - started
        return output._replace(runs=runs, report=output.report._replace(seconds=seconds))


def _report(task: Task, size: int, started: float) -> TaskReport:
    counters = task.tally.counters
    records, written = counters["MAP_INPUT_RECORDS"], counters["MAP_OUTPUT_RECORDS"]
    return TaskReport(
        "map", task.number, records, size, time.time() - started, started, written,
        status=task.status, log=tuple(task.log),
    )  # fmt: skip
