"""Running the stages of a stream on threads. The kernels release the GIL, so these use cores.

An executor would do, but this one pulls its input lazily on the workers, and imports at once.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterable
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_END = object()


class Cancelled(BaseException):
    """Unwinds a task whose job has failed elsewhere or been interrupted."""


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
    stop, and no thread outlives the generator.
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
    source = iter(items)
    taking = threading.Lock()
    permits: SimpleQueue[bool] = SimpleQueue()
    slots: SimpleQueue[SimpleQueue[tuple[Any, BaseException | None]]] = SimpleQueue()
    stopped = False

    def work() -> None:
        nonlocal stopped
        while permits.get() and not stopped:
            slot: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
            try:
                with taking:
                    slots.put(slot)
                    item: Any = next(source, _END)
                stopped |= item is _END
                slot.put((_END if item is _END else function(item), None))
            except BaseException as error:
                stopped = True
                slot.put((None, error))
            item = None

    workers: list[threading.Thread] = []
    result: Any = None
    try:
        for _ in range(ahead):
            permits.put(True)
        for _ in range(threads):
            worker = threading.Thread(target=work, name="fastmr", daemon=True)
            worker.start()
            workers.append(worker)
        while True:
            result, error = slots.get().get()
            if error is not None:
                raise error
            if result is _END:
                return
            permits.put(True)
            yield result
    finally:
        stopped = True
        if cancel is not None and result is not _END:
            cancel.set()
        for _ in range(threads):
            permits.put(False)
        for worker in workers:
            worker.join()
        getattr(source, "close", lambda: None)()
