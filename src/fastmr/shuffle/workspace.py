"""What a task shares with the job around it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any

from fastmr._core import Spill
from fastmr.conf import Conf
from fastmr.formats.source import Split
from fastmr.records.kept import Kept
from fastmr.records.shape import Records
from fastmr.steps.task import Task
from fastmr.storage import attempt_path
from fastmr.storage.scratch import Scratch
from fastmr.threads import Cancelled


class Workspace:
    """In another process, only the folder is left: runs go there, and nothing is reported."""

    def __init__(
        self,
        folder: Scratch | str,
        allowance: int = 0,
        advance: Callable[[int], object] = lambda amount: None,
        phase: str = "scan",
        shared_folder: str | None = None,
        show_status: Callable[[str], object] = lambda status: None,
    ) -> None:
        """On a cluster `folder` is the worker's own, and `shared_folder` one that all can read."""
        self._shared_folder = shared_folder
        self._folder = folder
        self.allowance = allowance
        self._lock = threading.Lock()
        self.advance = advance
        self._show_status = show_status
        self.phase = phase
        self.cancelled = threading.Event()
        self.spent_spills: list[Spill] = []  # Whose memory later ones can fill again.

    def __reduce__(self) -> tuple[Any, ...]:
        return Workspace, (self.folder,)

    @property
    def folder(self) -> str:
        return self._folder if isinstance(self._folder, str) else self._folder.folder

    def new_task(self, conf: Conf, number: int, split: Split | None = None) -> Task:
        return Task(
            conf, number, split, self.cancelled, lambda: self.folder, self._spill, self._show_status
        )

    def _spill(self, batches: Sequence[Records]) -> list[Kept]:
        from fastmr.shuffle.spilled import spill

        return spill(batches, attempt_path(self._shared_folder or self.folder, "named"))

    def stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled

    def new_path(self, stem: str) -> str:
        return attempt_path(self.folder, stem)

    def may_keep(self, size: int) -> bool:
        """Ask to hold `size` bytes of runs in memory until the job ends."""
        with self._lock:
            if size > self.allowance:
                return False
            self.allowance -= size
            return True
