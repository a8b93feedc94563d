"""What a step can know about the task that it runs in."""

from __future__ import annotations

import operator
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fastmr.conf import Conf
from fastmr.errors import JobError
from fastmr.formats.source import Split, Tally
from fastmr.threads import Cancelled

_current: ContextVar[Task] = ContextVar("fastmr_task")


class Task:
    """One map or reduce task. `current_task()` gives it to users' steps."""

    def __init__(
        self,
        conf: Conf,
        number: int,
        split: Split | None = None,
        cancelled: threading.Event | None = None,
        temp_folder: Callable[[], str | None] = lambda: None,
    ) -> None:
        self.conf = conf
        self.number = number
        self.split = split
        self.tally = Tally()
        self.cancelled = cancelled or threading.Event()
        self.temp_folder = temp_folder  # Gives the job's own, which is made when first asked for.
        self.status: str | None = None  # The last that a command reported.
        self.log: list[str] = []  # The last lines of its commands' standard error.

    @property
    def is_map(self) -> bool:
        return self.split is not None

    @property
    def input_path(self) -> str | None:
        """The file that a map task reads; None in a reducer, or over a table."""
        return self.split.file.path if self.split and self.split.file else None

    def increment(self, group: str, name: str, by: int = 1) -> None:
        """Add to the counter that the result lists as `group/name`."""
        self.tally.counters[f"{group}/{name}"] += operator.index(by)

    def for_thread(self) -> Task:
        """The same task, with a tally of its own."""
        return Task(self.conf, self.number, self.split, self.cancelled, self.temp_folder)

    def stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled

    @contextmanager
    def as_current(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


def current_task() -> Task:
    """The task that is calling this mapper, combiner, partitioner or reducer."""
    try:
        return _current.get()
    except LookupError:
        raise JobError("current_task() works only inside a running step") from None
