"""Running stages: first those that feed a stage, then its map phase, and then its reducers."""

from __future__ import annotations

import gc
import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from fastmr._core import Column, concatenate, offer_freed_memory, return_freed_memory
from fastmr.errors import JobError, OutOfRoom, Replan
from fastmr.formats.output import Part
from fastmr.formats.resolve import open_input
from fastmr.formats.source import NamedFile, Source, Tally
from fastmr.plan.budget import loads_arrow
from fastmr.plan.plan import Plan
from fastmr.plan.stage import PlanName, Stage, StageInput
from fastmr.plan.staged import Staged
from fastmr.records.kept import Batches
from fastmr.records.shape import Shape
from fastmr.runtime.planner import Compile, Planned, Planner
from fastmr.runtime.progress import Listener, Progress
from fastmr.runtime.reports import StageReport, stage_counters
from fastmr.steps.base import MapStep
from fastmr.steps.task import NOTE
from fastmr.storage import is_url
from fastmr.storage.scratch import Scratch
from fastmr.threads import keeping_threads
from fastmr.thresholds import THRESHOLDS
from fastmr.tuples import NamedTuple

# What only runs tasks is imported after planning, so that a compiler can get to work first.
if TYPE_CHECKING:
    from distributed import Client

    from fastmr.runtime.dask.cluster import ClusterExecutor
    from fastmr.runtime.map_task import MapOutput
    from fastmr.runtime.mapped import Mapped
    from fastmr.runtime.reduce_task import ReduceOutput
    from fastmr.runtime.scheduler import Scheduler
    from fastmr.runtime.sinks import Sink
    from fastmr.shuffle.run_set import RunSet
    from fastmr.shuffle.stored import RecordStore

Cluster: TypeAlias = "Client | str"


class RunOptions(NamedTuple):
    """What decides only a run's speed and place."""

    workers: int | None = None
    memory: int | str | None = None
    temp_dir: str | os.PathLike[str] | None = None
    overwrite: bool = False
    progress: bool | Listener = False
    plan: PlanName = "auto"
    cluster: Cluster | None = None
    compile: Compile = "auto"


class StageOutput(NamedTuple):
    parts: Sequence[Part]
    shape: Shape | None  # None if a Python step wrote nothing to learn it from.

    def batches(self) -> Batches | None:
        """None if they were printed, and were too many to keep as well."""
        if any(part.kept is None for part in self.parts):
            return None
        return Batches([batch for part in self.parts for batch in part.kept or ()])


class Runner:
    """Its workers, and the runs and temporary files of its stages, last until it exits."""

    def __init__(self, options: RunOptions, output: str = "") -> None:
        self.options = options
        self._writes_afar = is_url(output) or is_url(os.fspath(options.temp_dir or ""))
        self.sources: list[Source] = []  # The inputs that it has opened.
        self.reports: list[StageReport] = []  # On the stages that have run.
        self.named: list[NamedFile] = []  # What their steps wrote to named outputs.
        self.cluster: ClusterExecutor | None = None
        self.preparations: list[StageReport] = []  # On those that made the next one's input ready.
        self._last: Planned | None = None
        self._skipped: list[Callable[[], None]] = []

    def __enter__(self) -> Self:
        options = self.options
        with ExitStack() as held:
            held.callback(offer_freed_memory)
            held.enter_context(keeping_threads())
            self.scratch = held.enter_context(Scratch(options.temp_dir))
            self._progress = progress = held.enter_context(Progress(options.progress))
            if options.cluster is not None:
                from fastmr.runtime.dask.cluster import ClusterExecutor

                given, workers, memory = options.cluster, options.workers, options.memory
                cluster = ClusterExecutor(self.scratch, progress, given, workers, memory)
                self.cluster = held.enter_context(cluster)
            self._held = held.pop_all()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._held.__exit__(*exception)

    @cached_property
    def scheduler(self) -> Scheduler:
        from fastmr.runtime.scheduler import Scheduler

        return self._held.enter_context(Scheduler(self.scratch, self._progress, self.cluster))

    def open(self, stage: Stage) -> Stage:
        """The same stage, with its inputs, and those of the stages before it, opened."""
        if all(isinstance(each.source, Source) for each in stage.inputs):
            return stage
        opened = None
        for link in stage.chain():  # In a loop, since a pipeline may have thousands.
            first, *others = link.inputs
            sources = [
                opened or self._opened(first, link),
                *(self._opened(e, link) for e in others),
            ]
            mappers = (each.mapper for each in link.inputs)
            opened = link._replace(inputs=tuple(map(StageInput, sources, mappers)))
        return opened or stage

    def _opened(self, given: StageInput, stage: Stage) -> Source | Stage:
        if isinstance(given.source, (Source, Stage)):
            return self.open(given.source) if isinstance(given.source, Stage) else given.source
        source = open_input(given.source, given.mapper.tabular, stage.conf, self.scratch)
        self.sources.append(source)
        if source.bad_rows_path is not None:
            from fastmr.storage.guard import check_output

            check_output(source.bad_rows_path, self.scratch.inputs, self.options.overwrite)
        return source

    def plan(self, stage: Stage) -> Planned:
        """This runs the stages that feed it, since its plan depends on what they give."""
        first, *later = self.open(stage).chain()
        planned = self._plan(first)
        for link in later:
            planned = self._plan(
                link.reading(self._output_of(planned, link, link.inputs[0].mapper))
            )
        return planned

    def _plan(self, stage: Stage) -> Planned:
        options, sources = self.options, list[Any]()
        for source, mapper in stage.inputs:
            is_stage = isinstance(source, Stage)
            sources.append(
                self._output_of(self.plan(source), stage, mapper) if is_stage else source
            )
        if stage.shuffle == "auto" and not stage.sequel:
            stage = stage._replace(shuffle=options.plan)
        planner = Planner(options.workers, options.memory, options.compile)
        planned = planner.plan(stage, sources)
        if any(isinstance(source, Staged) for source in sources):
            from fastmr.runtime.preparing import prepared_sources

            planned = planner.plan(stage, prepared_sources(self, planned))
        if self.cluster:
            self.cluster.require_inputs(planned.splits)
        elif self._writes_afar:
            budget = planned.budget.writing_afar(loads_arrow(stage, sources))
            planned = planned._replace(budget=budget)
        return planned

    def run(self, planned: Planned, sink: Sink) -> StageOutput:
        stage, seconds = planned.stage, dict[str, float]()
        started = time.perf_counter()
        self._progress.step = stage.step
        preparations, self.preparations = self.preparations, []
        if not stage.sequel:  # Which may still sample the input of the stage before it.
            self._forget_last(stage)
        try:
            mapped = self.map(planned, None if stage.num_reducers else sink)
        except OutOfRoom:
            mapped = None  # Until this block ends, the error holds all that memory.
        if mapped is None:
            assert stage.fallback is not None
            self.preparations = preparations
            gc.collect()  # The error is in a cycle with the threads' frames, and their batches.
            return_freed_memory()
            return self.run(self.plan(stage.fallback(planned.sources[0])), sink)
        seconds["map"] = time.perf_counter() - started
        plan, shuffled, reduces = mapped.plan, mapped.shuffled(), list["ReduceOutput"]()
        if stage.num_reducers:
            reduces = self.scheduler.reduce(plan, mapped.runs, shuffled, planned.budget, sink)
            seconds["reduce"] = time.perf_counter() - started - seconds["map"]
        outputs: list[MapOutput | ReduceOutput] = [*mapped.outputs, *reduces]
        tasks = [output.report for output in mapped.outputs]
        tasks += [report for output in reduces for report in output.reports]
        total = total_of(outputs)
        self.named += total.named
        notes = [name for name in total.counters if name.startswith(NOTE)]
        counted = {name: count for name, count in total.counters.items() if name not in notes}
        notes = [note.removeprefix(NOTE) for note in (*planned.notes, *notes)]
        is_long = sum(seconds.values()) > THRESHOLDS.long_stage_seconds
        counters = stage_counters(counted, stage.num_reducers > 0)
        report = StageReport(counters, tasks, seconds, mapped.shuffle.name, notes * is_long)
        for earlier in preparations:
            report = report.prepared_by(earlier)
        if stage.sequel:
            report = self.reports.pop().finished_by(report, *stage.sequel)
        self.reports.append(report)
        self._forget_last(stage, mapped.run_sets)
        self._last = planned
        shape = shuffled and plan.reducer.output_shape(shuffled.schema.shape)
        return StageOutput([part for output in outputs for part in output.parts], shape)

    def _forget_last(self, stage: Stage, runs: Sequence[RunSet] = ()) -> None:
        """Or a long pipeline would fill the disk, and hold more memory than its budget knows of."""
        read, self._last = self._last.sources if self._last else (), None
        if stage.step:
            from fastmr.runtime.between import discard

            discard(runs, read)

    def map(self, planned: Planned, sink: Sink | None = None) -> Mapped:
        try:
            return self._map_or_fold(planned, sink)
        except Replan:
            assert planned.cautious is not None
            return self._map_or_fold(planned.cautious(), sink)

    def _map_or_fold(self, planned: Planned, sink: Sink | None) -> Mapped:
        plans = planned.plans
        if plans[0].partitioner.needs_sample:
            sampled = self._last if planned.stage.sequel and self._last else planned
            fitted = plans[0].partitioner.fitted(sample_of(sampled), plans[0].num_reducers)
            plans = [plan._replace(partitioner=fitted) for plan in plans]
        may_be_one_task = planned.stage.shuffle != "sort" and not self.cluster and len(plans) == 1
        if may_be_one_task and (folding := plans[0].as_fold_in_one_task()):
            plans = [folding]
        if planned.stage.shuffle == "fold" and not plans[0].folds:
            raise JobError(
                "this job cannot run as a fold",
                "a fold needs built-in metrics that do not depend on Hadoop's order of values, no "
                'combiner or group_fields, and a built-in partitioner of keys; use plan="auto"',
            )
        return self._map(planned, plans, sink)

    def _map(self, planned: Planned, plans: Sequence[Plan], sink: Sink | None) -> Mapped:
        from fastmr.runtime.mapped import map_until_right

        mapped = map_until_right(self.scheduler, planned, plans, sink)
        for number, source in enumerate(planned.sources):
            if (path := source.bad_rows_path) is not None:
                from fastmr.runtime.skipped import save_skipped

                count = mapped.tally_of(number).counters["BAD_ROWS_SKIPPED"]
                reader, splits = mapped.plans[number].reader, planned.splits[number]
                self._skipped.append(partial(save_skipped, path, reader, splits, count))
        return mapped

    def save_skipped(self) -> None:
        """Write the bad rows of the inputs that have been mapped, where that was asked for."""
        while self._skipped:
            self._skipped.pop()()

    def store(self, planned: Planned, is_for_next_job: bool = False) -> RecordStore:
        """A sink that keeps a stage's records for as long as the runner's temporary files."""
        from fastmr.shuffle.stored import RecordStore
        from fastmr.shuffle.workspace import Workspace

        room = planned.budget.for_output
        if is_for_next_job and not planned.budget.for_reuse:  # A tight limit. That job needs it.
            room //= 8
        room = min(room, self.most_kept) if self.cluster else room
        return RecordStore(Workspace(self.scratch, room), room)

    def _output_of(self, planned: Planned, reader: Stage, next_mapper: MapStep) -> Source:
        from fastmr.formats.pairs import PairSource

        plan, store = planned.plans[0], self.store(planned, planned.stage.step != reader.step)
        if shape := plan.mapper.shape and plan.reducer.output_shape(plan.mapper.shape):
            next_mapper.check_input(shape)
        if planned.stage.step == reader.step:
            output = self.run(planned, store)
            return PairSource(output.batches() or (), output.shape)
        from fastmr.runtime import text_between

        if text_between.is_wanted(planned.stage):
            sink = text_between.destination(self.scratch, planned.stage)
            lines = text_between.WrittenLines(self.run(planned, sink).parts)
            return lines.open(reader.conf, self.scratch)
        from fastmr.formats.sequence.unwritten import UnwrittenSequences
        from fastmr.runtime.between import LayoutStore

        return UnwrittenSequences(*self.run(planned, LayoutStore(store)), reader.conf)

    @property
    def most_kept(self) -> int:
        """The bytes of a written result to keep in memory. A cluster's client keeps far fewer."""
        return THRESHOLDS.largest_kept_result // (32 if self.cluster else 1)


def sample_of(planned: Planned) -> Column:
    from fastmr.runtime.sampling import sample_keys

    return concatenate(list(map(sample_keys, planned.plans, planned.splits)))


def total_of(outputs: Sequence[MapOutput | ReduceOutput]) -> Tally:
    total = Tally()
    for output in outputs:
        total.absorb(output.tally)
    return total
