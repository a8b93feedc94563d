"""What a step can know about the task that it runs in."""

from __future__ import annotations

import operator
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from fastmr.conf import Conf
from fastmr.errors import JobError
from fastmr.formats.source import NamedFile, Split, Tally
from fastmr.storage import as_uri
from fastmr.threads import Cancelled

if TYPE_CHECKING:
    from fastmr.records.shape import Records
    from fastmr.steps.named import NamedRecords, Spill

NOTE = "\0"  # A task passes on a remark about its steps as a counter whose name starts with this.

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
        spill: Spill | None = None,
        show_status: Callable[[str], object] = lambda status: None,
    ) -> None:
        self.conf = conf
        self.number = number
        self.split = split
        self.tally = Tally()
        self.cancelled = cancelled or threading.Event()
        self.temp_folder = temp_folder  # Gives the job's own, which is made when first asked for.
        self.status: str | None = None  # The last that a command reported.
        self.log: list[str] = []  # The last lines of its commands' standard error.
        # Gives the task's input from its start: a map's `Rows`, or a reducer's `Stretch`es.
        self.read_again: Callable[[], Iterator[Any]] | None = None
        self._spill = spill
        self._show_status = show_status
        self._named: NamedRecords | None = None

    @property
    def is_map(self) -> bool:
        return self.split is not None

    @property
    def input_path(self) -> str | None:
        """The file that a map task reads; None in a reducer, or over a table."""
        return self.split.file.path if self.split and self.split.file else None

    @property
    def input_uri(self) -> str | None:
        """The same as Hadoop spells it, such as `file:/data/a.txt`."""
        return self.input_path and as_uri(self.input_path)

    def increment(self, group: str, name: str, by: int = 1) -> None:
        """Add to the counter that the result lists as `group/name`."""
        self.tally.counters[f"{group}/{name}"] += operator.index(by)

    def set_status(self, status: str) -> None:
        """Say what the task is doing. The progress bar and the summary show it."""
        self.status = status
        self._show_status(status)

    def write(self, name: str, key: object, value: object) -> None:
        """Write a pair to a named output instead of the job's own.

        The name "rejects" gives the file `rejects-m-00000` in map task 0, and `rejects-r-00000` in
        reducer 0. A name with slashes, such as "by/Goa/part", makes folders inside the output.
        """
        self._named_records().add(name, key, value)

    def write_records(self, name: str, records: Records) -> None:
        """The same for a batch. All those of one name must have one shape."""
        self._named_records().extend(name, [records.detached()])

    def absorb(self, piece: Tally) -> None:
        """Take in what a piece of this task did elsewhere. Pieces must come in their order."""
        written, piece.named = piece.named, []
        for file in written:
            self._named_records().extend(file.output, file.kept)
        self.tally.absorb(piece)

    def _named_records(self) -> NamedRecords:
        if self._named is None:
            from fastmr.steps.named import NamedRecords

            self._named = NamedRecords(self._spill)
        return self._named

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
        if self._named is not None:
            number = f"-{'m' if self.is_map else 'r'}-{self.number:05}"
            written, self._named = self._named.finish(), None
            self.tally.named += (NamedFile(n, n + number, kept) for n, kept in written.items())


def current_task() -> Task:
    """The task that is calling this mapper, combiner, partitioner or reducer."""
    try:
        return _current.get()
    except LookupError:
        raise JobError("current_task() works only inside a running step") from None
