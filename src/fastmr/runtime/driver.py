"""Running a plan: its map phase, and then its reduce phase."""

from __future__ import annotations

import time
from collections.abc import Sequence
from functools import partial

from fastmr.errors import InputError
from fastmr.formats.output import Destination
from fastmr.formats.source import Split, Tally, WrongGuess
from fastmr.plan.plan import Plan
from fastmr.records.schema import Schema
from fastmr.records.shape import require_one_key_type
from fastmr.runtime.executors import Executor
from fastmr.runtime.map_task import MapOutput
from fastmr.runtime.reduce_task import ReduceOutput
from fastmr.shuffle.folding import TooManyKeys
from fastmr.shuffle.runs import Partitioned, Run, reducer_inputs
from fastmr.steps.base import Shuffled


class Driver:
    def __init__(self, plan: Plan, splits: Sequence[Split], executor: Executor) -> None:
        self.plan = plan
        self.seconds: dict[str, float] = {}
        self.executor = executor
        self.budget = executor.budget
        self.scratch = executor.scratch
        self._splits = splits

    def map_or_fold(self) -> list[MapOutput]:
        """Map, first trying whether there are few enough keys to fold them in input order."""
        self._fit_partitioner()
        sorting = self.plan
        if folding := sorting.as_fold_in_order():
            try:
                self.plan = folding
                return self.map()
            except TooManyKeys:
                self.plan = sorting
        return self.map()

    def map(self, destination: Destination | None = None) -> list[MapOutput]:
        """The phase runs again if it turns out to have started from a wrong assumption."""
        started, settled = time.perf_counter(), set[int]()
        self._fit_partitioner()
        while True:
            try:
                outputs = self.executor.map(self.plan, self._splits, destination)
                torn = total_of(outputs).torn_sources()
            except WrongGuess as wrong:
                outputs, torn = [], {wrong.args[0]}
            if torn & settled:
                raise InputError("an input changed while the job was reading it")
            if torn:
                settled |= torn
                splits = [split for split in self._splits if split.source in torn]
                [reader] = self.executor.each([partial(self.plan.reader.settled, splits)])
                self.plan = self.plan._replace(reader=reader)
            elif self.plan.order == "hadoop" and any(s.foreign for o in outputs for s in o.shapes):
                self.plan = self.plan._replace(order="input")
                if not any("hadoop" in output.orders for output in outputs):
                    break
            else:
                break
        self.seconds["map"] = time.perf_counter() - started
        return outputs

    def save_skipped(self, maps: Sequence[MapOutput], path: str | None) -> None:
        if path is not None:
            from fastmr.runtime.skipped import save_skipped

            count = total_of(maps).counters["BAD_ROWS_SKIPPED"]
            save_skipped(path, self.plan.reader, self._splits, count)

    def _fit_partitioner(self) -> None:
        plan = self.plan
        if plan.partitioner.needs_sample:
            from fastmr.runtime.sampling import sample_keys

            sample = sample_keys(plan, self._splits)
            self.plan = plan._replace(
                partitioner=plan.partitioner.fitted(sample, plan.num_reducers)
            )

    def shuffled(self, maps: Sequence[MapOutput]) -> Shuffled | None:
        shapes = [shape for output in maps for shape in output.shapes]
        require_one_key_type(shapes)
        shape = shapes[0] if shapes else self.plan.mapper.shape
        scales = [max(each) for each in zip(*(s for o in maps for s in o.scales), strict=True)]
        return shape and Shuffled(Schema(shape, self.plan.ordering), scales)

    def partition_runs(self, maps: Sequence[MapOutput]) -> dict[int, Run]:
        """Each partition's runs, as the merge that its reducer makes of them."""
        return reducer_inputs(self._runs_in_order(maps))

    def reduce(self, maps: Sequence[MapOutput], destination: Destination) -> list[ReduceOutput]:
        started, runs = time.perf_counter(), self._runs_in_order(maps)
        outputs = self.executor.reduce(self.plan, runs, self.shuffled(maps), destination)
        self.seconds["reduce"] = time.perf_counter() - started
        return outputs

    def _runs_in_order(self, maps: Sequence[MapOutput]) -> list[Partitioned]:
        if self.plan.order == "input":
            maps = sorted(maps, key=lambda output: output.position)
        return [output.runs for output in maps]


def total_of(outputs: Sequence[MapOutput | ReduceOutput]) -> Tally:
    total = Tally()
    for output in outputs:
        total.absorb(output.tally)
    return total
