"""Tasks laid out in lanes, as they ran or as a cluster would run them."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from fastmr.runtime.reports import TaskReport


class Span(NamedTuple):
    """A task on a timeline."""

    task: int
    lane: int
    start: float
    end: float


def schedule(durations: Sequence[float], slots: int) -> list[Span]:
    """Start the tasks in order, each on the first slot to come free.

    >>> [span.end for span in schedule([5, 1, 1, 4], slots=2)]
    [5.0, 1.0, 2.0, 6.0]
    """
    free = [(0.0, slot) for slot in range(min(slots, len(durations)))]
    spans = []
    for task, duration in enumerate(durations):
        start, slot = free[0]
        heapq.heapreplace(free, (start + duration, slot))
        spans.append(Span(task, slot, start, start + duration))
    return spans


def as_measured(tasks: Sequence[TaskReport]) -> list[Span]:
    """Put each task in the first lane that was free. Time 0 is the earliest start."""
    busy_until: list[float] = []
    spans, origin = [], min(task.started for task in tasks)
    for position, task in sorted(enumerate(tasks), key=lambda entry: entry[1].started):
        start = task.started - origin
        lane = next((lane for lane, end in enumerate(busy_until) if end <= start), len(busy_until))
        busy_until[lane : lane + 1] = [start + task.seconds]
        spans.append(Span(position, lane, start, start + task.seconds))
    return spans
