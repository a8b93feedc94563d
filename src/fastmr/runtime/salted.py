"""Running a salted job: its reducers give partial results, and a second step recombines them.

    map -> deal hot keys out -> reduce to partial results -> the job's partitioner -> recombine

The first step's reducers are the second step's map tasks, so nothing is printed between the two.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fastmr import _core
from fastmr._core import Kind
from fastmr.errors import JobError
from fastmr.formats.output import Destination
from fastmr.formats.source import Reader, Split, Tally
from fastmr.plan.budget import Share
from fastmr.plan.plan import Plan, Salting
from fastmr.records.numbers import DOUBLE_SCALE
from fastmr.records.schema import Schema
from fastmr.records.shape import REAL_KINDS, Records, made
from fastmr.records.types import Declared
from fastmr.runtime.driver import Driver
from fastmr.runtime.executors import Executor
from fastmr.runtime.map_task import MapOutput
from fastmr.runtime.reduce_task import ReduceOutput
from fastmr.shuffle.runs import Run, narrowed, windows
from fastmr.shuffle.workspace import Workspace
from fastmr.steps.base import BoundMapper, Gathered, ReduceStep, Shuffled, Stretch
from fastmr.steps.metrics.reducer import MetricReducer
from fastmr.steps.task import Task


class SaltedDriver(Driver):
    def __init__(
        self, plan: Plan, splits: Sequence[Split], executor: Executor, salting: Salting
    ) -> None:
        super().__init__(plan, splits, executor)
        self._salting = salting
        self._partials: Sequence[MapOutput] = ()

    def map(self, destination: Destination | None = None) -> list[MapOutput]:
        self._fit_partitioner()
        self._unsalted = plan = self.plan.for_task()
        order = "input" if plan.order == "free" else plan.order
        self.plan = plan._replace(partitioner=self._salting.partitioner, order=order).sealed()
        return super().map(destination)

    def reduce(self, maps: Sequence[MapOutput], destination: Destination) -> list[Any]:
        count, runs = self.plan.num_reducers, self.partition_runs(maps)
        self._splits = [
            Split(part, 0, runs[part].records if part in runs else 0, None, runs.get(part))
            for part in range(count)
        ]
        self.plan = self._second_plan(maps)
        seconds = dict(self.seconds)
        self._partials = partials = super().map()
        finals = super().reduce(partials, destination)
        self.seconds = seconds | {
            "reduce": self.seconds["map"],
            "recombine": self.seconds["reduce"],
        }
        return [*map(self._as_reducer, partials), *map(_as_recombiner, finals)]

    def shuffled(self, maps: Sequence[MapOutput]) -> Shuffled | None:
        return super().shuffled(self._partials or maps)

    def _second_plan(self, maps: Sequence[MapOutput]) -> Plan:
        plan, shuffled = self._unsalted, self.shuffled(maps)
        first, last = self._salting.partial, self._salting.recombine or plan.reducer
        folds = first is None
        if isinstance(last, MetricReducer) and folds:
            if shuffled and last.needs_whole_groups(shuffled.schema.shape):
                raise JobError(
                    f"salting cannot recombine {last.metrics} of values that are not numbers",
                    "use Balanced, which keeps keys whole",
                )
            last = last.for_fold_plan()
        workers = self.budget.workers
        share = self.budget.share(workers, workers, False)
        reader = _RunReader(share, Workspace(self.scratch), self.plan.order == "hadoop")
        return plan._replace(
            reader=reader,
            mapper=_Partial(first or plan.reducer, shuffled and shuffled.schema, folds),
            combiner=None,
            reducer=last,
            order="input",
            folds=folds,
            python_steps=b"",
        ).sealed()

    def _as_reducer(self, output: MapOutput) -> MapOutput:
        records = self._splits[output.report.number].length
        report = output.report._replace(phase="reduce", records=records, bytes=0)
        tally = Tally()  # Of its counters, only the job's own mean anything.
        tally.counters.update({n: c for n, c in output.tally.counters.items() if "/" in n})
        tally.counters["REDUCE_INPUT_RECORDS"] = records
        return output._replace(report=report, tally=tally, runs={})


def _as_recombiner(output: ReduceOutput) -> ReduceOutput:
    output.tally.counters.pop("REDUCE_INPUT_RECORDS", None)
    return output._replace(report=output.report._replace(phase="recombine"))


class _RunReader(Reader):
    """Its blocks are not rows, but the stretches of a partition, which `_Partial` expects."""

    def __init__(self, share: Share, workspace: Workspace, as_hadoop: bool) -> None:
        self._share, self._workspace, self._as_hadoop = share, workspace, as_hadoop

    def read(self, piece: Split, tally: Tally, threads: int = 1) -> Iterator[Any]:
        run: Run | None = piece.payload
        if run is not None:
            run = narrowed(run, self._workspace, self._share, self._as_hadoop)
            yield from windows(run, not self._as_hadoop)


class _Partial(BoundMapper):
    """A reducer of the first step. If it `folds`, the task's own table does the reducing."""

    stateless = False

    def __init__(self, step: ReduceStep, schema: Schema | None, folds: bool) -> None:
        self._step, self._schema, self._folds = step, schema, folds
        self.runs = step.runs
        self.shape = schema.shape if schema and folds else None

    def map(self, blocks: Iterable[Any], task: Task) -> Iterator[Records]:
        if self._schema is None:
            return
        schema, stretches = self._schema, iter(blocks)
        if isinstance(self._step, MetricReducer):
            stretches = _exact_only(self._step, schema, stretches)
        if self._folds:
            yield from (schema.records(stretch.gather()) for stretch in stretches)
        else:
            yield from map(made, self._step.combine(stretches, schema, task))


def _exact_only(
    reducer: MetricReducer, schema: Schema, stretches: Iterator[Stretch]
) -> Iterator[Stretch]:
    """Only the values themselves tell whether a Python mapper's numbers are floats."""
    untyped = Declared(None, None)
    adding = [m for m in reducer.metrics if MetricReducer([m], untyped).sees_order(schema.shape)]
    bound = MetricReducer(adding, untyped).bound_to(schema.shape)
    for stretch in stretches:
        batch = stretch.gather()
        for column in bound.inputs(batch.values, schema.records(batch).place) if adding else ():
            is_number = column.kind == Kind.NUMBER
            if column.kind in REAL_KINDS or (
                is_number and _core.largest_scale(column) == DOUBLE_SCALE
            ):
                raise JobError(
                    f"salting cannot recombine {adding[0]!r} of floats: a sum of floats depends "
                    "on the order of adding, so its last digits would change",
                    "emit ints or Decimals, or use Balanced, which keeps keys whole",
                )
        yield Gathered(batch, stretch.continues)
