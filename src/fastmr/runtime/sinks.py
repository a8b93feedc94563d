"""Where a stage's output goes: to files in some format, or to a store of typed records."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from typing import Protocol

from fastmr.formats.output import Part
from fastmr.records.shape import Reduced, Shape


class Sink(Protocol):
    def shared_by(self, parts: int) -> Sink:
        """The same sink, for one of so many parts that share what it may keep in memory."""

    def write(
        self,
        name: str,
        outputs: Iterable[Reduced],
        threads: int,
        shape: Shape | None,
        cancel: threading.Event | None = None,
    ) -> Part:
        """`cancel` is set if this is interrupted, so that outputs still being made can stop."""
