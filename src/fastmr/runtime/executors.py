"""Where a phase's tasks run. This machine is served here, and a cluster in `cluster.py`."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Self, TypeVar

from fastmr.formats.output import Destination
from fastmr.formats.source import Split
from fastmr.plan.budget import Budget
from fastmr.plan.plan import Plan
from fastmr.runtime.map_task import MapOutput, MapTask
from fastmr.runtime.progress import Progress
from fastmr.runtime.reduce_task import ReduceOutput, ReduceTask
from fastmr.shuffle.runs import Partitioned, reducer_inputs
from fastmr.shuffle.workspace import Workspace
from fastmr.steps.base import Shuffled
from fastmr.storage.scratch import Scratch
from fastmr.threads import Cancelled, ordered_map

if TYPE_CHECKING:
    from fastmr.runtime.processes import ProcessPool

T = TypeVar("T")

_SPLITS_TO_SHARE_EVENLY = 8  # For each task. Fewer are shared out as pieces.


class Executor(ABC):
    """Cuts a phase into tasks, and gives their outputs in the order of their numbers."""

    most_kept = 32 << 20  # A result that is written is also kept in memory, up to this size.

    def __init__(self, budget: Budget, scratch: Scratch, progress: Progress) -> None:
        self.budget = budget
        self.scratch = scratch
        self._progress = progress
        self._held = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._held.__exit__(*exception)

    @abstractmethod
    def map(
        self, plan: Plan, splits: Sequence[Split], destination: Destination | None
    ) -> list[MapOutput]: ...

    @abstractmethod
    def reduce(
        self,
        plan: Plan,
        runs: Sequence[Partitioned],
        shuffled: Shuffled | None,
        destination: Destination,
    ) -> list[ReduceOutput]:
        """`runs` has each map's, in the order that settles ties."""

    def each(self, calls: Sequence[Callable[[], T]]) -> list[T]:
        """Do work that is not a task, but reads data as one does. It must be safe to repeat."""
        return list(ordered_map(lambda call: call(), calls, min(self.budget.workers, len(calls))))

    def require_output(self, folder: str) -> None:  # noqa: B027
        """Refuse now a folder that tasks could not write their parts in."""


def task_splits(plan: Plan, splits: Sequence[Split], count: int) -> Sequence[Sequence[Split]]:
    """Each map task's splits: one, or a `count`th of the input where nothing can show it."""
    keeps_state = plan.partitioner.sees_order or not plan.mapper.stateless
    if plan.follows_hadoop or not plan.num_reducers or plan.map_runs != "native" or keeps_state:
        return [[split] for split in splits]
    units = sorted(splits, key=lambda split: (split.source, split.start))
    if count > 1 and len(units) < _SPLITS_TO_SHARE_EVENLY * count:
        units = [piece for split in units for piece in plan.reader.pieces(split)]
    count = min(count, len(units))
    return [units[len(units) * i // count : len(units) * (i + 1) // count] for i in range(count)]


class LocalExecutor(Executor):
    """Runs tasks in the calling thread, on other threads, or in other processes."""

    _pool: ProcessPool | None = None

    def map(
        self, plan: Plan, splits: Sequence[Split], destination: Destination | None
    ) -> list[MapOutput]:
        is_python = plan.map_runs == "python"
        workers = self.budget.map_workers(is_python)
        groups = task_splits(plan, splits, 1 if plan.order == "free" or plan.folds else workers)
        farms = (
            workers > 1
            and plan.mapper.runs == "python"
            and plan.mapper.stateless
            and len(groups) < 2 * workers
        )
        in_processes = is_python and workers > 1 and len(groups) > 1 and not farms
        share = self.budget.share(workers, len(groups), in_processes or farms)
        sizes = [sum(split.length for split in group) for group in groups]
        workspace = self._workspace("map", sum(sizes))
        destination = destination and destination.shared_by(len(groups))
        tasks = [
            MapTask(plan, n, group, share, workspace, destination) for n, group in enumerate(groups)
        ]
        if farms:
            return [task(self._processes(workers).map) for task in tasks]
        calls = [task.__call__ for task in tasks]
        return list(self._run(calls, sizes, workers, is_python, in_processes, workspace))

    def reduce(
        self,
        plan: Plan,
        runs: Sequence[Partitioned],
        shuffled: Shuffled | None,
        destination: Destination,
    ) -> list[ReduceOutput]:
        inputs, is_python = reducer_inputs(runs), plan.reducer.runs == "python"
        sizes = [inputs[p].records if p in inputs else 0 for p in range(plan.num_reducers)]
        workers = self.budget.reduce_workers(sum(sizes), is_python)
        farms = is_python and workers > 1 and plan.reducer.stateless and len(inputs) < workers
        in_processes = is_python and workers > 1 and len(inputs) > 1 and not farms
        share = self.budget.share(workers, len(inputs), in_processes or farms)
        shuffled = shuffled and shuffled._replace(memory=share.memory, threads=share.threads)
        workspace = self._workspace("reduce", sum(sizes))
        destination = destination.shared_by(len(inputs))
        tasks = [
            ReduceTask(plan, p, inputs.get(p), shuffled, share, workspace, destination).__call__
            for p in range(plan.num_reducers)
        ]
        if farms:
            return [task(self._processes(workers).map) for task in tasks]
        return list(self._run(tasks, sizes, workers, is_python, in_processes, workspace))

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
            yield from _on_threads(tasks, 1 if is_python else workers, workspace.cancelled)
            return
        outputs = self._processes(workers).map(tasks, ahead=8 * workers)
        for size, output in zip(sizes, outputs, strict=True):
            workspace.advance(size)
            yield output

    def _processes(self, workers: int) -> ProcessPool:
        if self._pool is None or self._pool.workers != workers:
            from fastmr.runtime.processes import ProcessPool

            self._held.close()
            self._pool = self._held.enter_context(ProcessPool(workers))
        return self._pool


def _on_threads(
    tasks: Sequence[Callable[[], T]], workers: int, cancel: threading.Event
) -> Iterator[T]:
    """The first failure stops the other tasks at once."""
    faults: list[Exception] = []

    def call(task: Callable[[], T]) -> T:
        try:
            return task()
        except Exception as fault:
            faults.append(fault)
            cancel.set()
            raise

    try:
        yield from ordered_map(
            call, tasks, min(workers, len(tasks)), ahead=len(tasks), cancel=cancel
        )
    except Cancelled:
        raise faults[0] from faults[0].__cause__
