"""Telling the user how far a run has come."""

from __future__ import annotations

import os
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self, TypeAlias

from fastmr.errors import clipped

# Called with the phase, "map" or "reduce", and the share of it that is done. In a pipeline, the
# phase is like "step 2 of 3: map".
Listener: TypeAlias = Callable[[str, float], object]

_QUIET_SECONDS = 1.0  # A shorter run draws nothing, and so never imports rich.
_REDRAW_SECONDS = 0.1

_open_bars: set[_Bar] = set()


class Progress:
    def __init__(self, wanted: bool | Listener) -> None:
        self._bar = _Bar() if wanted is True and sys.stderr.isatty() else None
        self._listener = wanted if callable(wanted) else self._bar
        self.is_wanted = self._listener is not None
        self.step: tuple[int, int] | None = None  # In a pipeline: which job, of how many.
        self._lock = threading.Lock()
        self._phase, self._done, self._total = "", 0, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.close()

    def begin(self, phase: str, total: int) -> None:
        phase = "step {} of {}: {}".format(*self.step, phase) if self.step else phase
        self._phase, self._done, self._total = phase, 0, total
        self.show_status("")
        self.advance(0)

    def show_status(self, status: str) -> None:
        """Show what a command last reported about itself."""
        if self._bar:
            self._bar.status = status

    def advance(self, amount: int) -> None:
        if self._listener:
            with self._lock:
                self._done += amount
                self._listener(self._phase, min(self._done / self._total, 1) if self._total else 1)


@contextmanager
def drawing_paused() -> Iterator[None]:
    """Stop the threads that draw, because a process with other threads cannot safely fork."""
    paused = [bar for bar in list(_open_bars) if bar.pause()]
    try:
        yield
    finally:
        for bar in paused:
            bar.resume()


class _Bar:
    """A thread of its own draws it, so that it moves even while a slow step reports nothing."""

    def __init__(self) -> None:
        self.status = ""
        self._phase, self._done = "", 0.0
        self._started = time.monotonic()
        self._display: Any = None
        self._thread: threading.Thread | None = None
        self._stop = threading.Event()
        self._lock = threading.RLock()
        _open_bars.add(self)

    def __call__(self, phase: str, done: float) -> None:
        is_first = not self._phase
        self._phase, self._done = phase, done
        if is_first:
            self.resume()

    def resume(self) -> None:
        with self._lock:
            if self in _open_bars and self._thread is None:
                self._stop.clear()
                self._thread = threading.Thread(target=self._keep_drawing, daemon=True)
                self._thread.start()

    def pause(self) -> bool:
        """Return whether it was being drawn."""
        with self._lock:
            thread, self._thread = self._thread, None
            if thread:
                self._stop.set()
                thread.join()
            return thread is not None

    def close(self) -> None:
        _open_bars.discard(self)
        self.pause()
        if self._display is not None:
            self._display.stop()

    def _keep_drawing(self) -> None:
        drawn = None
        while not self._stop.wait(_REDRAW_SECONDS):
            seconds = time.monotonic() - self._started
            news = self._phase, self._done, self.status
            # A pager may be using the terminal, so the clock alone must not draw over it.
            if seconds >= _QUIET_SECONDS and (news != drawn or not _prints_into_a_pipe()):
                self._draw(f"{seconds:.0f} s  {clipped(self.status)}")
                drawn = news

    def _draw(self, remark: str) -> None:
        if self._display is None:
            from rich import progress
            from rich.console import Console

            self._display = progress.Progress(
                "{task.description}",
                progress.BarColumn(20),
                progress.TaskProgressColumn(),
                progress.TextColumn("{task.fields[remark]}", markup=False),
                console=Console(stderr=True),
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._row = self._display.add_task(self._phase, total=1, remark=remark)
            self._display.start()
        self._display.update(
            self._row, description=self._phase, completed=self._done, remark=remark, refresh=True
        )


def _prints_into_a_pipe() -> bool:
    try:
        return stat.S_ISFIFO(os.fstat(1).st_mode)
    except OSError:
        return False
