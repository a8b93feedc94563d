"""Cutting a stage's phases into tasks, and giving those to an executor."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

from fastmr._core import keep_freed_memory, limit_wait_for_huge_pages, return_freed_memory
from fastmr.formats.source import Split
from fastmr.plan.budget import MB, Budget, Share
from fastmr.plan.plan import Plan
from fastmr.runtime.executors import Executor, Processes, Threads
from fastmr.runtime.map_task import MapOutput, MapPhase, MapTask
from fastmr.runtime.progress import Progress
from fastmr.runtime.reduce_task import ReduceOutput, ReducePhase
from fastmr.runtime.sinks import Sink
from fastmr.shuffle.run_set import Partitioned, RunSet, joined
from fastmr.shuffle.workspace import Workspace
from fastmr.steps.base import Shuffled
from fastmr.storage import is_url
from fastmr.storage.scratch import Scratch
from fastmr.thresholds import THRESHOLDS
from fastmr.tuples import NamedTuple

if TYPE_CHECKING:
    from fastmr.runtime.dask.cluster import ClusterExecutor
    from fastmr.runtime.dask.teams import Teams
    from fastmr.runtime.processes import ProcessPool
    from fastmr.shuffle.portions import Portion

T = TypeVar("T")

_SPLITS_TO_SHARE_EVENLY = 8  # For each task. Fewer are shared out as pieces.
_TASKS_PER_SLOT = 16  # Enough to keep every slot busy to the end. Any more small ones are joined.
_LARGEST_BUNDLE = 16 * MB  # Of input, in map tasks that are submitted as one.
_LARGEST_REMOTE_TASK = 1024 * MB  # Where fastmr may choose: it is what a lost worker costs.
_LEAST_READ = 32 << 10  # What a reduce task should get from each run set, on average.
_LEAST_REQUEST = 1 * MB  # The same, where each read is a request to a store.
_CHEAP_READS = 4096  # This many take no time, however little they give.
_MANY_TASKS = 500
# Tasks and run sets this small are mostly Python, so threads would only queue for the GIL.
_BRIEF_BYTES, _BRIEF_RECORDS = 64 << 10, 2000
_MANY_PARTS = 1024


class _Placement(NamedTuple):
    """Where a phase's tasks will run, and what each may use."""

    executor: Executor
    share: Share
    allowance: int  # The bytes of runs that may stay in memory.
    farm: Any = None


class Scheduler:
    """Outputs come in the order of their tasks' numbers. Worker processes last until it exits."""

    def __init__(
        self, scratch: Scratch, progress: Progress, cluster: ClusterExecutor | None
    ) -> None:
        self._scratch = scratch
        self._progress = progress
        self._cluster = cluster
        self._held = ExitStack()
        self._pool: ProcessPool | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._held.__exit__(*exception)

    def map(
        self,
        plans: Sequence[Plan],
        splits: Sequence[Sequence[Split]],
        budget: Budget,
        sink: Sink | None,
    ) -> list[MapOutput]:
        """`plans` and `splits` have an item for each input."""
        is_python = any(plan.map_runs == "python" for plan in plans)
        teams = None
        if self._cluster:
            slots = self._cluster.slots
            count = slots * max(1, -(-budget.size // (slots * _LARGEST_REMOTE_TASK)))
            if count == slots and len(plans) == 1 and plans[0].folds and _are_joined(plans[0]):
                teams = self._cluster.teams()
                count = len(teams.leaders) if teams else count
        else:
            slots = budget.map_workers(is_python)
            count = 1 if plans[0].order == "free" or plans[0].folds else slots
        tasks = _map_tasks(plans, splits, count)
        if not self._cluster and _are_brief(tasks, plans):
            slots = 1
        farms = len(tasks) < 2 * slots and all(
            plan.mapper.runs == "python" and plan.mapper.stateless for plan in plans
        )
        executor, share, allowance, farm = self._place(
            budget, slots, len(tasks), is_python, farms, teams
        )
        shared_folder = self._scratch.folder if self._cluster else None
        phase = MapPhase(plans, share, sink and sink.shared_by(len(tasks)), shared_folder)
        runs_commands = any(plan.map_runs == "command" for plan in plans)
        bundles = _bundles(tasks, len(tasks) if runs_commands else _TASKS_PER_SLOT * slots)
        if len(tasks) > _MANY_TASKS and budget.size < len(tasks) * MB:
            allowance = 0  # Small run sets are far smaller in a file, and as quick to read there.
        workspace = self._workspace("map", budget.size, allowance, budget)
        if self._cluster:
            from fastmr.runtime.speculation import Race, may_speculate

            speculates = may_speculate(plans[0].conf, "map", [plan.map_runs for plan in plans])
            race = Race([sum(task.size for task in bundle) for bundle in bundles], speculates)
            done = self._cluster.submit(phase.run, bundles, workspace, race, teams)
            return [
                output._replace(report=output.report._replace(attempts=tuple(attempts)))
                for bundle, attempts in zip(done, race.attempts, strict=True)
                for output in bundle
            ]
        outputs = executor.submit(partial(phase.run, farm=farm), bundles, workspace)
        workspace.spent_spills.clear()  # A step may keep its task, and so the workspace, alive.
        return [output for bundle in outputs for output in bundle]

    def reduce(
        self,
        plan: Plan,
        maps: Sequence[Partitioned],
        shuffled: Shuffled | None,
        budget: Budget,
        sink: Sink,
    ) -> list[ReduceOutput]:
        """`maps` are in the order that settles ties."""
        run_sets, reducers, runs = joined(maps), plan.num_reducers, plan.reducer.runs
        records = sum(run_set.records for run_set in run_sets)
        if self._cluster:
            slots, busy = self._cluster.slots, reducers
        else:
            slots = budget.reduce_workers(records, runs == "python")
            if runs == "native" and _MANY_TASKS < len(run_sets) > records // _BRIEF_RECORDS:
                slots = 1
            busy = _busy_partitions(run_sets, reducers)
        farms = plan.reducer.stateless and busy < slots
        executor, share, allowance, farm = self._place(budget, slots, busy, runs == "python", farms)
        count = reducers if runs == "command" else self._reduce_task_count(run_sets, slots, busy)
        count = min(count, reducers)
        ranges = [range(reducers * i // count, reducers * (i + 1) // count) for i in range(count)]
        shuffled = shuffled and shuffled._replace(memory=share.memory, threads=share.threads)
        phase = ReducePhase(plan, maps, shuffled, share, sink.shared_by(busy))
        workspace = self._workspace("reduce", records, allowance, budget)
        if self._cluster:
            return self._reduce_on(self._cluster, phase, ranges, workspace)
        if isinstance(executor, Processes):  # Each is sent only the blocks that it will read.
            from fastmr.shuffle.portions import HeldPortion

            own = partial(_reduce_portion, phase._replace(maps=()))
            return executor.submit(own, [HeldPortion(each, maps) for each in ranges], workspace)
        return executor.submit(partial(phase.run, farm=farm), ranges, workspace)

    def _reduce_on(
        self,
        cluster: ClusterExecutor,
        phase: ReducePhase,
        ranges: list[range],
        workspace: Workspace,
    ) -> list[ReduceOutput]:
        from fastmr.runtime.speculation import Race, may_speculate
        from fastmr.shuffle.portions import portions

        plan, tasks = phase.plan, portions(phase.maps, ranges, self._scratch.folder, self.each)
        speculates = may_speculate(plan.conf, "reduce", [plan.reducer.runs])
        race = Race([task.records() for task in tasks], speculates)
        own = partial(_reduce_portion, phase._replace(maps=()))
        done = zip(cluster.submit(own, tasks, workspace, race), race.attempts, strict=True)
        return [
            output._replace(reports=[r._replace(attempts=tuple(attempts)) for r in output.reports])
            for output, attempts in done
        ]

    def each(self, calls: Sequence[Callable[[], T]], workers: int = 1) -> list[T]:
        """Do work that is not a task, but reads data as one does. It must be safe to repeat."""
        executor = self._cluster or Threads(workers)
        return executor.submit(_call, calls, Workspace(self._scratch))

    def _reduce_task_count(self, run_sets: Sequence[RunSet], slots: int, busy: int) -> int:
        """Each task takes a range of partitions, and visits every run set to read them."""
        size = sum(run_set.nbytes for run_set in run_sets)
        if (slots == 1 or busy <= 1) and not self._cluster:
            return 1
        least = size // _LARGEST_REMOTE_TASK
        is_far = self._cluster and is_url(self._scratch.folder)
        reads = size // _LEAST_REQUEST if is_far else max(size // _LEAST_READ, _CHEAP_READS)
        worthwhile = reads // max(1, len(run_sets))
        return max(slots, least, min(worthwhile, _TASKS_PER_SLOT * slots))

    def _place(
        self,
        budget: Budget,
        slots: int,
        tasks: int,
        is_python: bool,
        farms: bool,
        teams: Teams | None = None,
    ) -> _Placement:
        """If it `farms`, a Python step is sent pieces of a task, and the task itself stays here."""
        if self._cluster:
            return _Placement(self._cluster, *self._cluster.share(budget, tasks, teams))
        in_processes = is_python and slots > 1 and (farms or tasks > 1)
        share = budget.share(slots, tasks, in_processes)
        if not in_processes:
            return _Placement(Threads(1 if is_python else slots), share, budget.for_runs)
        if self._pool is None or self._pool.workers != slots:
            from fastmr.runtime.processes import ProcessPool

            self._held.close()
            self._pool = self._held.enter_context(ProcessPool(slots))
        if farms:
            return _Placement(Threads(1), share, budget.for_runs, self._pool.map)
        return _Placement(Processes(self._pool), share, 0)

    def _workspace(self, phase: str, total: int, allowance: int, budget: Budget) -> Workspace:
        keep_freed_memory(budget.for_reuse)
        limit_wait_for_huge_pages(THRESHOLDS.huge_page_seconds if budget.is_short else 0)
        if budget.size > budget.for_runs:  # The phase before may have come near the limit.
            return_freed_memory()
        self._progress.begin(phase, total)
        advance, show_status = self._progress.advance, self._progress.show_status
        return Workspace(self._scratch, allowance, advance, phase, show_status=show_status)


def _map_tasks(
    plans: Sequence[Plan], splits: Sequence[Sequence[Split]], count: int
) -> list[MapTask]:
    tasks = [
        MapTask(0, number, group)
        for number, plan in enumerate(plans)
        for group in _task_splits(plan, splits[number], count)
    ]
    if len(plans) > 1:  # Hadoop numbers the splits of all inputs together, longest first.
        tasks.sort(key=lambda task: -task.size)
    return [MapTask(number, task.input, task.splits) for number, task in enumerate(tasks)]


def _are_joined(plan: Plan) -> bool:
    """Whether a map task may have any number of splits."""
    keeps_state = plan.partitioner.sees_order or not plan.mapper.stateless
    follows_splits = plan.follows_hadoop or not plan.num_reducers
    return plan.map_runs == "native" and not follows_splits and not keeps_state


def _task_splits(plan: Plan, splits: Sequence[Split], count: int) -> Sequence[Sequence[Split]]:
    """Each map task's splits: one, or a `count`th of the input where nothing can show it."""
    units = sorted(splits, key=lambda split: (split.source, split.start))
    if plan.mapper.in_one_task:
        return [units] if units else []
    if not _are_joined(plan):
        return [[split] for split in splits]
    if count > 1 and len(units) < _SPLITS_TO_SHARE_EVENLY * count:
        units = [piece for split in units for piece in plan.reader.pieces(split)]
    count = min(count, len(units))
    return [units[len(units) * i // count : len(units) * (i + 1) // count] for i in range(count)]


def _are_brief(tasks: Sequence[MapTask], plans: Sequence[Plan]) -> bool:
    if len(tasks) <= _MANY_TASKS or any(plan.map_runs != "native" for plan in plans):
        return False
    file = tasks[0].splits[0].file
    is_plain = file is not None and not file.codec and not is_url(file.path)
    return is_plain and sum(task.size for task in tasks) < len(tasks) * _BRIEF_BYTES


def _bundles(tasks: Sequence[MapTask], count: int) -> list[list[MapTask]]:
    """Join small tasks into about `count` bundles, each of which is sent once and has one file."""
    most, sizes = len(tasks) // max(1, count), [task.size for task in tasks]
    largest = min(sum(sizes) // max(1, count), _LARGEST_BUNDLE)
    bundles, room = list[list[MapTask]](), -1
    for task, size in zip(tasks, sizes, strict=True):
        if size > room or len(bundles[-1]) >= most:
            bundles.append([])
            room = largest
        bundles[-1].append(task)
        room -= size
    return bundles


def _busy_partitions(run_sets: Sequence[RunSet], reducers: int) -> int:
    """How many partitions have records. Past a large number, all are taken to."""
    busy: set[int] = set()
    for run_set in run_sets:
        busy.update(run_set.index.partitions[:_MANY_PARTS])
        if len(busy) >= min(reducers, _MANY_PARTS):
            return reducers
    return len(busy)


def _reduce_portion(phase: ReducePhase, workspace: Workspace, own: Portion) -> ReduceOutput:
    from fastmr.shuffle.portions import gathered

    maps = gathered(own, workspace, phase.share.threads)
    return phase._replace(maps=maps).run(workspace, own.partitions)


def _call(workspace: Workspace, function: Callable[[], T]) -> T:
    return function()
