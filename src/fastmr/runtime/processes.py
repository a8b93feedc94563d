"""Worker processes for Python steps: retried when killed, and never left behind."""

from __future__ import annotations

import os
import pickle
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from itertools import islice
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from fastmr.errors import JobError
from fastmr.runtime import worker
from fastmr.runtime.progress import drawing_paused
from fastmr.runtime.worker import Worker, result_in
from fastmr.steps.python.step_pickle import pickled, sending_to
from fastmr.threads import end_idle_threads

T = TypeVar("T")

MAX_ATTEMPTS = 4  # As in Hadoop.


class ProcessPool:
    """A private pool of processes, which start with the first task. One thread drives it."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._crew: _Crew | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._dismiss()

    def map(
        self, tasks: Iterable[Callable[[], T]], ahead: int | None = None
    ) -> Generator[T, None, None]:
        """Yield each task's result in order, with at most `ahead` tasks taken and not yielded.

        The first failure of any task kills the workers and is raised, with the worker's traceback
        as its cause. A task lost with a killed worker runs again, so it must be safe to repeat.
        """
        finished: SimpleQueue[_Task] = SimpleQueue()
        waiting = (_Task(call, finished) for call in tasks)
        if _is_a_pools_worker():  # Its siblings have the other cores. Each task still gets a copy.
            yield from (pickle.loads(task.message)() for task in waiting)
            return
        window: deque[_Task] = deque()
        try:
            while True:
                for task in islice(waiting, (ahead or 2 * self.workers) - len(window)):
                    window.append(task)
                    self._crew = self._crew or _Crew(self.workers)
                    self._crew.submit(task)
                if not window:
                    return
                while not window[0].is_done:
                    finished.get().conclude()
                yield window.popleft().result
        finally:
            if window:
                self._dismiss()

    def _dismiss(self) -> None:
        crew, self._crew = self._crew, None
        if crew:
            crew.dismiss()


class _Task:
    reply: bytearray | Exception
    result: Any
    is_done = False

    def __init__(self, call: Callable[[], object], finished: SimpleQueue[_Task]) -> None:
        self.finished = finished
        with sending_to("a worker process"):
            self.message = pickled(call)

    def conclude(self) -> None:
        reply = self.reply
        del self.reply, self.message
        if isinstance(reply, Exception):
            raise reply
        self.result, self.is_done = result_in(reply), True


class _Crew:
    """Workers, each with a thread that hands it one task at a time and replaces it if it dies."""

    def __init__(self, size: int) -> None:
        self._waiting: SimpleQueue[_Task | None] = SimpleQueue()
        self._workers: list[Worker | None] = []
        self._threads: list[threading.Thread] = []
        self._changing = threading.Lock()
        self._is_dismissed = False
        try:
            with drawing_paused():
                # Forking is quicker than starting Python, but is safe only with no other thread.
                can_fork = sys.platform == "linux" and _is_only_thread()
                for _ in range(size):
                    self._workers.append(_started(can_fork))
            for slot in range(size):
                thread = threading.Thread(target=self._serve, args=(slot,), daemon=True)
                thread.start()
                self._threads.append(thread)
        except BaseException:
            self.dismiss()
            raise

    def submit(self, task: _Task) -> None:
        self._waiting.put(task)

    def dismiss(self) -> None:
        with self._changing:
            self._is_dismissed = True
            for each in filter(None, self._workers):
                each.interrupt()
        for _ in self._threads:
            self._waiting.put(None)
        for thread in self._threads:
            thread.join()
        for slot in range(len(self._workers)):
            self._end(slot)

    def _serve(self, slot: int) -> None:
        while (task := self._waiting.get()) and not self._is_dismissed:
            try:
                task.reply = self._run(task, slot)
            except Exception as error:
                task.reply = error
            task.finished.put(task)
            del task  # Or its result would be held until the next one comes.

    def _run(self, task: _Task, slot: int) -> bytearray:
        for _ in range(MAX_ATTEMPTS):
            with self._changing:
                if self._is_dismissed:
                    raise JobError("the job was stopped")
                own = self._workers[slot] = self._workers[slot] or _started(by_fork=False)
            try:
                return own.call(task.message)
            except (OSError, EOFError):
                ending = self._end(slot)
        raise JobError(
            f"a task's worker process died in each of {MAX_ATTEMPTS} attempts ({ending})",
            "if it ran out of memory, pass fewer --workers or a lower --memory; otherwise "
            "look for a crash or an exit in the job's code",
        )

    def _end(self, slot: int) -> str:
        with self._changing:
            own, self._workers[slot] = self._workers[slot], None
        return own.end() if own else ""


def _started(by_fork: bool) -> Worker:
    try:
        return Worker(by_fork)
    except OSError as error:
        raise JobError(
            f"a worker process cannot be started: {error.strerror}", "pass fewer --workers"
        ) from None


def _is_only_thread() -> bool:
    end_idle_threads()
    if threading.active_count() == 1 and len(os.listdir("/proc/self/task")) > 1:
        time.sleep(0.002)  # A joined thread takes a moment to leave; a library's own stays.
    return len(os.listdir("/proc/self/task")) == 1


def _is_a_pools_worker() -> bool:
    """Of multiprocessing or Dask, whose workers are daemons, of loky and joblib, or of ours."""
    if "multiprocessing.process" not in sys.modules:
        return worker.is_worker
    process = sys.modules["multiprocessing.process"].current_process()
    return bool(worker.is_worker or process.daemon or process.name.startswith("Loky"))
