"""Where tasks run: on threads or in processes. `dask/cluster.py` adds a cluster."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from fastmr.shuffle.workspace import Workspace
from fastmr.threads import Cancelled, ordered_map

if TYPE_CHECKING:
    from fastmr.runtime.processes import ProcessPool

T = TypeVar("T")
R = TypeVar("R")


class Executor(ABC):
    slots: int  # The tasks that it can run at once.

    @abstractmethod
    def submit(
        self, phase: Callable[[Workspace, T], R], tasks: Sequence[T], workspace: Workspace
    ) -> list[R]:
        """Call `phase` for each task, and give the outputs in order. The first fault stops all.

        A task may be tried again. One that runs in another process gets a workspace of its own.
        """


class Threads(Executor):
    """With one slot, that is the calling thread."""

    def __init__(self, slots: int) -> None:
        self.slots = slots

    def submit(
        self, phase: Callable[[Workspace, T], R], tasks: Sequence[T], workspace: Workspace
    ) -> list[R]:
        faults: list[Exception] = []

        def call(task: T) -> R:
            try:
                return phase(workspace, task)
            except Exception as fault:
                faults.append(fault)
                workspace.cancelled.set()
                raise

        threads, cancel = min(self.slots, len(tasks)), workspace.cancelled
        try:
            return list(ordered_map(call, tasks, threads, ahead=len(tasks), cancel=cancel))
        except Cancelled:
            raise faults[0] from faults[0].__cause__


class Processes(Executor):
    def __init__(self, pool: ProcessPool) -> None:
        self.slots = pool.workers
        self._pool = pool

    def submit(
        self, phase: Callable[[Workspace, T], R], tasks: Sequence[T], workspace: Workspace
    ) -> list[R]:
        calls = (partial(_call_afar, phase, workspace.folder, task) for task in tasks)
        outputs = []
        for output, advanced in self._pool.map(calls, ahead=8 * self.slots):
            workspace.advance(advanced)
            outputs.append(output)
        return outputs


def _call_afar(phase: Callable[[Workspace, T], R], folder: str, task: T) -> tuple[R, int]:
    amounts: list[int] = []
    return phase(Workspace(folder, 0, amounts.append), task), sum(amounts)
