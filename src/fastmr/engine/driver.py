"""Running a plan: its map phase, and then its reduce phase."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from fastmr._core import Kind
from fastmr.engine.budget import Budget
from fastmr.engine.executors import LocalExecutor
from fastmr.engine.map_task import MapOutput, MapTask
from fastmr.engine.output import Destination
from fastmr.engine.plan import Plan
from fastmr.engine.progress import Progress
from fastmr.engine.reduce_task import ReduceOutput, ReduceTask
from fastmr.engine.runs import Run, merged
from fastmr.engine.scratch import Scratch
from fastmr.engine.workspace import Workspace
from fastmr.errors import InputError, JobError
from fastmr.inputs.source import Split, Tally, WrongGuess
from fastmr.records.schema import Schema
from fastmr.records.shape import Shape
from fastmr.steps.base import Shuffled

T = TypeVar("T")


class Driver:
    def __init__(
        self,
        plan: Plan,
        splits: Sequence[Split],
        budget: Budget,
        scratch: Scratch,
        progress: Progress,
        executor: LocalExecutor,
    ) -> None:
        self.plan = plan
        self.seconds: dict[str, float] = {}
        self._splits = splits
        self.budget = budget
        self.scratch = scratch
        self._progress = progress
        self._executor = executor

    def map(self, destination: Destination | None = None) -> list[MapOutput]:
        """The phase runs again if it turns out to have started from a wrong assumption."""
        started, settled = time.perf_counter(), set[int]()
        self._fit_partitioner()
        while True:
            try:
                outputs = self._map_once(destination)
                torn = total_of(outputs).torn_sources()
            except WrongGuess as wrong:
                outputs, torn = [], {wrong.args[0]}
            if torn & settled:
                raise InputError("an input changed while the job was reading it")
            if torn:
                settled |= torn
                splits = [split for split in self._splits if split.source in torn]
                self.plan = self.plan._replace(reader=self.plan.reader.settled(splits))
            elif self.plan.order == "hadoop" and any(s.foreign for o in outputs for s in o.shapes):
                self.plan = self.plan._replace(order="input")
                if not any("hadoop" in output.orders for output in outputs):
                    break
            else:
                break
        self.seconds["map"] = time.perf_counter() - started
        return outputs

    def _fit_partitioner(self) -> None:
        plan = self.plan
        if plan.partitioner.needs_sample:
            from fastmr.engine.sampling import sample_keys

            sample = sample_keys(plan, self._splits)
            self.plan = plan._replace(
                partitioner=plan.partitioner.fitted(sample, plan.num_reducers)
            )

    def _map_once(self, destination: Destination | None) -> list[MapOutput]:
        plan, is_python = self.plan, self.plan.map_runs == "python"
        workers = self.budget.map_workers(is_python)
        groups = self._task_splits(workers)
        farms = (
            workers > 1
            and plan.mapper.runs == "python"
            and plan.mapper.stateless
            and len(groups) < 2 * workers
        )
        in_processes = is_python and workers > 1 and len(groups) > 1 and not farms
        share = self.budget.share(workers, len(groups), in_processes or farms)
        workspace = self._workspace("map", sum(split.length for split in self._splits))
        if destination:
            destination = destination._replace(keep=destination.keep // max(1, len(groups)))
        tasks = [
            MapTask(plan, n, group, share, workspace, destination) for n, group in enumerate(groups)
        ]
        if farms:
            return [task(self._executor.pool(workers).map) for task in tasks]
        sizes = [sum(split.length for split in group) for group in groups]
        return list(self._run(tasks, sizes, workers, is_python, in_processes, workspace))

    def _task_splits(self, workers: int) -> Sequence[Sequence[Split]]:
        plan = self.plan
        if plan.follows_hadoop or not plan.num_reducers or plan.map_runs != "native":
            return [[split] for split in self._splits]
        splits = sorted(self._splits, key=lambda split: (split.source, split.start))
        if plan.order == "free":
            return [splits] if splits else []
        pieces = [piece for split in splits for piece in plan.reader.pieces(split)]
        count = min(workers, len(pieces))
        return [
            pieces[len(pieces) * i // count : len(pieces) * (i + 1) // count] for i in range(count)
        ]

    def shuffled(self, maps: Sequence[MapOutput], memory: int = 1 << 62) -> Shuffled | None:
        shapes = [shape for output in maps for shape in output.shapes]
        shape = _common_shape(shapes) if shapes else self.plan.mapper.shape
        scales = [max(each) for each in zip(*(s for o in maps for s in o.scales), strict=True)]
        return shape and Shuffled(Schema(shape, self.plan.ordering), scales, memory)

    def partition_runs(self, maps: Sequence[MapOutput]) -> dict[int, Run]:
        """Each partition's runs, in the order in which they enter its merge."""
        if self.plan.order == "input":
            maps = sorted(maps, key=lambda output: output.position)
        runs: dict[int, list[Run]] = {}
        for output in maps:
            for partition, run in output.runs.items():
                runs.setdefault(partition, []).append(run)
        return {
            p: merged(sorted(found, key=lambda run: run.hadoop_size)) for p, found in runs.items()
        }

    def reduce(self, maps: Sequence[MapOutput], destination: Destination) -> list[ReduceOutput]:
        started, plan = time.perf_counter(), self.plan
        runs, is_python = self.partition_runs(maps), plan.reducer.runs == "python"
        sizes = [runs[p].records if p in runs else 0 for p in range(plan.num_reducers)]
        workers = self.budget.reduce_workers(sum(sizes), is_python)
        in_processes = is_python and workers > 1 and len(runs) > 1
        share = self.budget.share(workers, len(runs), in_processes)
        shuffled = self.shuffled(maps, share.memory)
        shuffled = shuffled and shuffled._replace(threads=share.threads)
        workspace = self._workspace("reduce", sum(sizes))
        destination = destination._replace(keep=destination.keep // max(1, len(runs)))
        tasks = [
            ReduceTask(plan, p, runs.get(p), shuffled, share, workspace, destination)
            for p in range(plan.num_reducers)
        ]
        outputs = list(self._run(tasks, sizes, workers, is_python, in_processes, workspace))
        self.seconds["reduce"] = time.perf_counter() - started
        return outputs

    def _workspace(self, phase: str, total: int) -> Workspace:
        self._progress.begin(phase, total)
        return Workspace(self.scratch, self.budget.for_runs, self._progress.advance)

    def _run(
        self,
        tasks: Sequence[Callable[[], T]],
        sizes: Sequence[int],
        workers: int,
        is_python: bool,
        in_processes: bool,
        workspace: Workspace,
    ) -> Iterator[T]:
        if not in_processes:
            yield from self._executor.on_threads(
                tasks, 1 if is_python else workers, workspace.cancelled
            )
            return
        for size, output in zip(sizes, self._executor.in_processes(tasks, workers), strict=True):
            workspace.advance(size)
            yield output


def total_of(outputs: Sequence[MapOutput | ReduceOutput]) -> Tally:
    total = Tally()
    for output in outputs:
        total.absorb(output.tally)
    return total


def _common_shape(shapes: Sequence[Shape]) -> Shape:
    def key_type(shape: Shape) -> str:
        names = ", ".join((Kind.TEXT if k == Kind.RAW else k).name for k in shape.key.kinds)
        return f"({names})" if shape.key.as_tuple else names

    if len(found := sorted(set(map(key_type, shapes)))) > 1:
        raise JobError(
            f"the mapper yielded keys of mixed types: {' and '.join(found)}",
            "keys of mixed types have no order: convert them all, say with str()",
        )
    return shapes[0]
