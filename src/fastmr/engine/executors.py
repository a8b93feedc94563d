"""Where a phase's tasks run: in the calling thread, on other threads, or in other processes."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Self, TypeVar

from fastmr.threads import Cancelled, ordered_map

if TYPE_CHECKING:
    from fastmr.engine.processes import ProcessPool

T = TypeVar("T")


class LocalExecutor:
    def __init__(self) -> None:
        self._held = ExitStack()
        self._pool: ProcessPool | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._held.__exit__(*exception)  # type: ignore[arg-type]

    def pool(self, workers: int) -> ProcessPool:
        if self._pool is None or self._pool.workers != workers:
            from fastmr.engine.processes import ProcessPool

            self._held.close()
            self._pool = self._held.enter_context(ProcessPool(workers))
        return self._pool

    def in_processes(self, tasks: Sequence[Callable[[], T]], workers: int) -> Iterator[T]:
        return self.pool(workers).map(tasks, ahead=8 * workers)

    def on_threads(
        self, tasks: Sequence[Callable[[], T]], workers: int, cancel: threading.Event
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
