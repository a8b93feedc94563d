"""Running the stages of a stream on threads. The kernels release the GIL, so these use cores.

An executor would do, but this one pulls its input lazily on the workers, and imports at once.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
R = TypeVar("R")

_END = object()
_GLANCE_SECONDS = 0.1  # How often a long wait looks whether it is still wanted.


class Cancelled(BaseException):
    """Unwinds a task whose job has failed elsewhere or been interrupted."""


class _Reasons(threading.local):
    to_stop: tuple[Callable[[], bool], ...] = ()


_reasons = _Reasons()


@contextmanager
def cancelled_by(*reasons: Callable[[], bool]) -> Iterator[None]:
    """Within this, the three functions below raise Cancelled once one of the reasons holds.

    That goes for the threads of an `ordered_map` in the block too.
    """
    outer = _reasons.to_stop
    _reasons.to_stop = (*outer, *reasons)
    try:
        yield
    finally:
        _reasons.to_stop = outer


def stop_if_unwanted() -> None:
    if any(reason() for reason in _reasons.to_stop):
        raise Cancelled


def pause(seconds: float) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        stop_if_unwanted()
        time.sleep(min(left, _GLANCE_SECONDS))


def wait_for(future: Future[R]) -> R:
    from concurrent.futures import wait

    while not wait([future], _GLANCE_SECONDS).done:
        stop_if_unwanted()
    return future.result()


class _Worker(threading.Thread):
    """A thread that waits for another call, as long as some job wants its threads kept."""

    def __init__(self) -> None:
        from queue import SimpleQueue

        super().__init__(name="fastmr", daemon=True)
        self.calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    def run(self) -> None:
        while call := self.calls.get():
            call()
            del call  # It may hold much memory.


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.idle: list[_Worker] = []
        self.helpers: list[threading.Thread] = []
        self.keepers = 0

    def start(self, call: Callable[[], None]) -> Callable[[], None]:
        """Run `call` on another thread, and return a function that waits for it."""
        done = threading.Lock()
        done.acquire()

        def run() -> None:
            try:
                call()
            finally:
                done.release()

        def wait() -> None:
            with done, self.lock:
                self.idle.append(worker)
            if not self.keepers:
                end_idle_threads()

        with self.lock:
            worker = self.idle.pop() if self.idle else _Worker()
        worker.calls.put(run)
        if worker.ident is None:
            worker.start()
        return wait


_pool = _Pool()
os.register_at_fork(after_in_child=_pool.reset)


@contextmanager
def keeping_threads() -> Iterator[None]:
    """Within this, a thread that has done its work waits for more. None outlives it."""
    with _pool.lock:
        _pool.keepers += 1
    try:
        yield
    finally:
        with _pool.lock:
            _pool.keepers = max(0, _pool.keepers - 1)
        if not _pool.keepers:
            end_idle_threads()


def end_idle_threads() -> None:
    with _pool.lock:
        workers, _pool.idle = _pool.idle, []
        helpers, _pool.helpers = _pool.helpers, []
    for worker in workers:
        worker.calls.put(None)
    for thread in (*workers, *helpers):
        thread.join()


def in_background(call: Callable[[], object]) -> None:
    """Start some short work that nobody waits for, except `end_idle_threads`."""
    thread = threading.Thread(target=call, name="fastmr")
    with _pool.lock:
        thread.start()
        _pool.helpers.append(thread)


def ordered_map(
    function: Callable[[T], R],
    items: Iterable[T],
    threads: int,
    *,
    ahead: int | None = None,
    cancel: threading.Event | None = None,
) -> Generator[R, None, None]:
    """Like `map`, with up to `ahead` items in hand at once. With one thread it is `map`.

    Failures are raised in the items' order. Leaving early sets `cancel`, so that long calls can
    stop, and no call outlives the generator. A thread is started only once the others all have
    items.
    """
    if threads <= 1:
        return (function(item) for item in items)
    return _pipeline(function, items, threads, ahead or 2 * threads, cancel)


def read_ahead(items: Iterable[T], ahead: int = 4) -> Generator[T, None, None]:
    """Produce `items` on a thread of their own."""
    return _pipeline(lambda item: item, items, 1, ahead, None)


def _pipeline(
    function: Callable[[T], R],
    items: Iterable[T],
    threads: int,
    ahead: int,
    cancel: threading.Event | None,
) -> Generator[R, None, None]:
    from queue import SimpleQueue

    source = iter(items)
    taking = threading.Lock()
    permits: SimpleQueue[bool] = SimpleQueue()
    slots: SimpleQueue[SimpleQueue[tuple[Any, BaseException | None]]] = SimpleQueue()
    stopped = is_left = False
    reasons = [*_reasons.to_stop, lambda: is_left, *([cancel.is_set] if cancel else [])]

    @cancelled_by(*reasons)
    def work() -> None:
        nonlocal stopped
        while permits.get() and not stopped:
            slot: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
            try:
                with taking:
                    slots.put(slot)
                    item: Any = next(source, _END)
                    stopped |= item is _END
                    if not stopped and len(waits) < threads:
                        waits.append(_pool.start(work))  # noqa: F821 (deleted once all have ended)
                slot.put((_END if item is _END else function(item), None))
            except BaseException as error:
                stopped = True
                slot.put((None, error))
            item = None

    waits: list[Callable[[], None]] = []
    result: Any = None
    try:
        for _ in range(ahead):
            permits.put(True)
        with taking:
            waits.append(_pool.start(work))
        while True:
            result, error = slots.get().get()
            if error is not None:
                raise error
            if result is _END:
                return
            permits.put(True)
            yield result
    finally:
        stopped = is_left = True
        if cancel is not None and result is not _END:
            cancel.set()
        for _ in range(threads):
            permits.put(False)
        for wait in waits:  # A worker that starts another adds it before it is done itself.
            wait()
        del work  # It refers to itself, and so would keep all that `function` holds.
        getattr(source, "close", lambda: None)()
