"""Telling the user how far a run has come."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable
from typing import Any, Self, TypeAlias

# Called with the phase, "map" or "reduce", and the share of it that is done. In a pipeline, the
# phase is like "step 2 of 3: map".
Listener: TypeAlias = Callable[[str, float], object]

_QUIET_SECONDS = 1.0  # A shorter run draws nothing, and so never imports rich.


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
        self.advance(0)

    def advance(self, amount: int) -> None:
        if self._listener:
            with self._lock:
                self._done += amount
                self._listener(self._phase, min(self._done / self._total, 1) if self._total else 1)


class _Bar:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._drawn = 0.0
        self._display: Any = None

    def __call__(self, phase: str, done: float) -> None:
        now = time.monotonic()
        if now - self._started < _QUIET_SECONDS or now - self._drawn < 0.1:
            return
        if self._display is None:
            from rich.console import Console
            from rich.progress import Progress as Display

            # Drawn only when told, since a thread of its own would stop workers from forking.
            self._display = Display(
                console=Console(stderr=True),
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._row = self._display.add_task(phase, total=1)
            self._display.start()
        self._drawn = now
        self._display.update(self._row, description=phase, completed=done, refresh=True)

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()
