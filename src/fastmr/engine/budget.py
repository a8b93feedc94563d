"""Sharing out a run's cores and memory. None of this can change the bytes that it writes."""

from __future__ import annotations

from typing import NamedTuple

from fastmr.engine.machine import usable_cores, usable_memory
from fastmr.engine.plan import Plan
from fastmr.errors import JobError
from fastmr.sizes import parse_size, size_text

MB = 1 << 20

_DEFAULT_SHARE = 0.6
_INTERPRETER = 48 * MB  # Python, fastmr and its pool of blocks, in each process.
_STREAMING = 8 * MB  # The blocks that one thread has in hand while it reads, merges or writes.
_SORT_BUFFER_COST = 2  # Of sorting one, for each of its bytes, when records are tiny.
_LARGEST_TABLE = 512 * MB  # Larger ones gain little, and take too long to answer Ctrl-C.
_SMALL_INPUT = 6 * MB  # Done sooner than more workers could start.
_SMALL_SHUFFLE = 400_000  # Records.


class Share(NamedTuple):
    """What one task may use."""

    threads: int
    memory: int  # For each thread.
    block_size: int  # Of runs on disk, and so of a merge's buffers.

    @property
    def table_size(self) -> int:
        """Of a fold table or a spill: sorting it takes as much again, and more."""
        return min(max(self.memory - _STREAMING, 4 * MB) * 2 // 5, _LARGEST_TABLE)

    @property
    def fan_in(self) -> int:
        """How many runs on disk a merge may have open."""
        return max(2, self.threads * self.memory // (4 * self.block_size))


class Budget:
    def __init__(
        self, plan: Plan, size: int, workers: int | None, memory: int | str | None
    ) -> None:
        if workers is not None and (not isinstance(workers, int) or workers < 1):
            raise JobError(f"workers must be a whole number above 0, not {workers!r:.40}")
        self.limit = int(usable_memory() * _DEFAULT_SHARE) if memory is None else parse_size(memory)
        self.workers = workers or usable_cores()
        # A command takes its own time, however little it reads, and its thread costs nothing.
        runs = {plan.map_runs, plan.reducer.runs}
        self._is_chosen = workers is not None or ("command" in runs and "python" not in runs)
        self._size = size
        self._sort_cost = _SORT_BUFFER_COST * plan.sort_buffer.size if plan.follows_hadoop else 0
        needed = _INTERPRETER + _STREAMING + self._sort_cost
        if self.limit < needed:
            raise JobError(
                f"a memory limit of {size_text(self.limit)} is too small: this job needs "
                f"{-(-needed // MB)} MB",
                "raise --memory (memory=)"
                + (", or lower mapreduce.task.io.sort.mb" if self._sort_cost else ""),
            )
        spare = self.limit - needed
        self.for_runs = spare // 2 if spare > 2048 * MB else spare // 16  # The rest go to disk.
        self._working = self.limit - _INTERPRETER - self.for_runs

    def map_workers(self, in_processes: bool) -> int:
        is_small = self._size < _SMALL_INPUT and not self._is_chosen
        each = 2 * _STREAMING + self._sort_cost + _INTERPRETER * in_processes
        return 1 if is_small else max(1, min(self.workers, self._working // each))

    def reduce_workers(self, records: int, in_processes: bool) -> int:
        is_small = records < _SMALL_SHUFFLE // (1 if in_processes else 8) and not self._is_chosen
        each = 4 * _STREAMING + _INTERPRETER * in_processes
        return 1 if is_small else max(1, min(self.workers, self._working // each))

    def share(self, workers: int, tasks: int, in_processes: bool) -> Share:
        at_once = max(1, min(workers, tasks))
        memory = self._working // workers - _INTERPRETER * in_processes
        runs = 8 + self._size // (32 * MB)
        block_size = min(max(self._working // (8 * workers * runs), 16 << 10), 480 << 10)
        return Share(workers // at_once, max(memory, _STREAMING), block_size)
