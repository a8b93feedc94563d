"""Worker processes for Python steps: retried when killed, and never left behind."""

from __future__ import annotations

import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any, Self, TypeVar

from fastmr.errors import JobError, clipped
from fastmr.steps.python.step_pickle import pickled, sending_to

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")

MAX_ATTEMPTS = 4  # As in Hadoop.
_WATCH_SECONDS = 0.2
_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


class ProcessPool:
    """A private pool of processes, which start with the first task. One thread drives it."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._crew: _Crew | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        self._dismiss(kill=failure is not None)

    def map(
        self, tasks: Iterable[Callable[[], T]], ahead: int | None = None
    ) -> Generator[T, None, None]:
        """Yield each task's result in order, with at most `ahead` tasks taken and not yielded.

        The first failure of any task kills the workers and is raised, with the worker's traceback
        as its cause. A task lost with a killed worker runs again, so it must be safe to repeat.
        """
        waiting = iter(tasks)
        window: deque[_Task] = deque()
        try:
            while True:
                for call in islice(waiting, (ahead or 2 * self.workers) - len(window)):
                    window.append(_Task(call))
                    self._submit(window[-1])
                if not window:
                    return
                self._finish_first(window)
                yield window.popleft().future.result()
        finally:
            if window:
                self._dismiss(kill=True)

    def _submit(self, task: _Task) -> None:
        self._crew = self._crew or _Crew(self.workers)
        task.attempts += 1
        task.future = self._crew.submit(task.pickled)

    def _finish_first(self, window: deque[_Task]) -> None:
        while True:
            running = [task.future for task in window if not task.future.done()]
            if any(task.is_lost() for task in window):
                self._retry_lost(window)
            elif window[0].future not in running:
                return
            elif self._crew:
                self._crew.wait(running)

    def _retry_lost(self, window: deque[_Task]) -> None:
        ending = self._dismiss(kill=True)
        for task in [task for task in window if task.is_lost()]:
            if task.attempts == MAX_ATTEMPTS:
                raise JobError(
                    f"a task's worker process died in each of {MAX_ATTEMPTS} attempts ({ending})",
                    "if it ran out of memory, pass fewer --workers or a lower --memory; otherwise "
                    "look for a crash or an exit in the job's code",
                )
            self._submit(task)
            # One death loses every running task. Late attempts run alone, to spare the innocent.
            if task.attempts > 2:
                while self._crew and not task.future.done():
                    self._crew.wait([task.future])
                if task.is_lost():
                    return

    def _dismiss(self, kill: bool) -> str:
        crew, self._crew = self._crew, None
        return crew.dismiss(kill) if crew else ""


class _Task:
    future: Future[Any]

    def __init__(self, call: Callable[[], object]) -> None:
        self.attempts = 0
        with sending_to("a worker process"):
            self.pickled = pickled(call)

    def is_lost(self) -> bool:
        """Whether its worker died. A failure of the task's own is raised."""
        from loky import BrokenProcessPool

        error = self.future.exception() if self.future.done() else None
        if error is None or isinstance(error, BrokenProcessPool):
            return error is not None
        raise error


class _Crew:
    """One loky executor, from its start until one of its workers dies or it is dismissed."""

    def __init__(self, size: int) -> None:
        import multiprocessing

        from loky import ProcessPoolExecutor

        # Forking saves a start of Python in each worker, but is safe only with no other thread.
        can_fork = sys.platform == "linux" and _is_only_thread()
        if not can_fork:
            _start_trackers()
        self._executor = ProcessPoolExecutor(
            size,
            context=multiprocessing.get_context("fork" if can_fork else "loky"),
            initializer=_start_worker,
            initargs=(os.getpid(),),
        )
        self._workers: list[Any] = []

    def submit(self, call: bytes) -> Future[Any]:
        from concurrent.futures import Future

        from loky import BrokenProcessPool

        future: Future[Any]
        # Workers inherit the mask, so Ctrl-C cannot catch one half started.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        try:
            future = self._executor.submit(_run, call)
            if not self._workers:
                self._workers = list(self._executor._processes.values())
                # Or loky would wait for ever for the rest of a result whose sender was killed.
                self._executor._result_queue._writer.close()
        except BrokenProcessPool as error:
            future = Future()
            future.set_exception(error)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return future

    def wait(self, futures: list[Future[Any]]) -> None:
        """Return when one of `futures` is done, or a little later."""
        from concurrent.futures import FIRST_COMPLETED, wait
        from multiprocessing.connection import wait as ended

        done, _ = wait(futures, _WATCH_SECONDS, FIRST_COMPLETED)
        if not done and ended([worker.sentinel for worker in self._workers], 0):
            self._kill()

    def dismiss(self, kill: bool) -> str:
        """End the workers, and say how they ended."""
        if kill:
            self._kill()
        feeder = self._executor._call_queue._thread
        self._executor.shutdown()
        if feeder:
            feeder.join(_WATCH_SECONDS)  # So that the next crew can fork too.
        codes = {worker.exitcode or 0 for worker in self._workers}
        code = min(codes - {-signal.SIGKILL}, default=-signal.SIGKILL)
        return f"exit status {code}" if code >= 0 else f"signal {-code}: {signal.strsignal(-code)}"

    def _kill(self) -> None:
        for worker in self._workers:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(worker.pid, signal.SIGKILL)  # With any commands that it started.
            if worker.exitcode is None:
                worker.terminate()  # It may not lead a group yet; loky kills it in the end.


def _is_only_thread() -> bool:
    if threading.active_count() == 1 and len(os.listdir("/proc/self/task")) > 1:
        time.sleep(0.002)  # A joined thread takes a moment to leave; a library's own stays.
    return len(os.listdir("/proc/self/task")) == 1


def _start_trackers() -> None:
    """Start loky's helper processes so that they tidy up after a killed job without a word."""
    from multiprocessing import resource_tracker

    from loky.backend import resource_tracker as loky_tracker

    sys.warnoptions.append("ignore:resource_tracker")
    try:
        resource_tracker.ensure_running()
        loky_tracker.ensure_running()
    finally:
        sys.warnoptions.pop()


def _start_worker(parent: int) -> None:
    from loky import process_executor

    # A task may rightly hold much memory; loky would take that for a leak and replace the worker.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    os.setpgid(0, 0)  # Ctrl-C is for the parent, which then kills this group.
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os.killpg(0, signal.SIGKILL)


def _run(call: bytes) -> object:
    try:
        return pickle.loads(call)()
    except BaseException as error:
        # An exit must not pass for the parent's own, nor a failure to unpickle for a dead worker.
        if isinstance(error, Exception) and _survives_pickling(error):
            raise
        raise JobError(f"a task raised {clipped(repr(error), 200)}") from error
    finally:
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()


def _survives_pickling(error: Exception) -> bool:
    try:
        pickle.loads(pickled(error))
    except Exception:
        return False
    return True
