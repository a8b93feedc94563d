"""Speculative attempts: which tasks may be started a second time, and which of them should be."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from statistics import median

from fastmr.conf import Conf
from fastmr.runtime.reports import TaskAttempt
from fastmr.steps.base import Runs

_SLOWNESS = 1.5  # A straggler has taken this many times as long as others of its size,
_LEAST_LAG = 0.5  # and at least this many seconds longer.
_REMEMBERED = 200  # Finished tasks.


def may_speculate(conf: Conf, phase: str, runs: Sequence[Runs]) -> bool:
    """Native steps are built in or proved pure. Any other might do something twice."""
    return conf.flag(f"mapreduce.{phase}.speculative", all(each == "native" for each in runs))


class Race:
    """The pace of one phase's tasks, and the attempts that were made at each."""

    def __init__(self, sizes: Sequence[int], speculates: bool) -> None:
        self.speculates = speculates
        self.attempts: list[list[TaskAttempt]] = [[] for _ in sizes]
        self._sizes = sizes
        self._finished: deque[tuple[int, float]] = deque(maxlen=_REMEMBERED)

    def finish(self, task: int, seconds: float) -> None:
        self._finished.append((self._sizes[task], seconds))

    def is_straggler(self, task: int, seconds: float) -> bool:
        """A task with far more work than any that has finished, such as a hot key's, never is."""
        if seconds < _LEAST_LAG:
            return False
        size = self._sizes[task]
        peers = [t * max(1, size / max(1, own)) for own, t in self._finished if 2 * own >= size]
        return bool(peers) and seconds > max(
            _SLOWNESS * (usual := median(peers)), usual + _LEAST_LAG
        )
