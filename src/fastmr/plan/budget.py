"""Sharing out a run's cores and memory. None of this can change the bytes that it writes."""

from __future__ import annotations

from collections.abc import Sequence

from fastmr.errors import JobError
from fastmr.formats.registry import FORMATS, format_of
from fastmr.formats.source import Source, Split
from fastmr.plan.machine import usable_cores, usable_memory
from fastmr.plan.plan import Plan
from fastmr.plan.stage import Stage
from fastmr.sizes import parse_size, size_text
from fastmr.steps.metrics.reducer import MetricReducer
from fastmr.storage import is_url
from fastmr.thresholds import THRESHOLDS
from fastmr.tuples import NamedTuple

MB = 1 << 20

_DEFAULT_SHARE = 0.6
_INTERPRETER = 48 * MB  # Python, fastmr and its pool of blocks, in each process.
_PLENTY = 2048 * MB
_REUSED = 256 * MB
_ARROW = 128 * MB  # pyarrow and NumPy, once loaded, with Arrow's own pool.
_NUMBA = 176 * MB  # With LLVM at work.
_UPLOAD = 80 * MB  # What pyarrow may hold of a file that is on its way to a URL.
_REDUCER_NOTE = 500  # What is remembered of each reducer: its report and its part.
_PACKING = 8  # How many times larger a compressed file may well turn out.
_STREAMING = 8 * MB  # The blocks that one thread has in hand while it reads, merges or writes.
_SORT_BUFFER_COST = 2  # Of sorting one, for each of its bytes, when records are tiny.
_OPEN_RUN_COST = 6  # In blocks: the one being read and the one before it, packed and unpacked.
_LARGEST_BLOCK = 480 << 10  # A merge's blocks stay in the cache.
_LARGEST_FOLD_BLOCK = 4 * _LARGEST_BLOCK  # These are seldom merged, and each costs some Python.
_SMALL_INPUT = 6 * MB  # Done sooner than more workers could start.
_SHORT_JOB = 1024 * MB  # Of input.
_SMALL_SHUFFLE = 400_000  # Records.


class Share(NamedTuple):
    """What one task may use."""

    threads: int
    memory: int  # For each thread.
    block_size: int  # Of runs on disk, and so of a merge's buffers.

    @property
    def table_size(self) -> int:
        """Of a fold table or a spill: sorting it takes as much again, and more."""
        return min(max(self.memory - _STREAMING, 4 * MB) * 2 // 5, THRESHOLDS.largest_fold_table)

    @property
    def fan_in(self) -> int:
        """How many runs on disk a merge may have open."""
        return max(2, self.threads * self.memory // (_OPEN_RUN_COST * self.block_size))


def loads_arrow(stage: Stage, sources: Sequence[Source]) -> bool:
    paths = [path for source in sources for path in source.paths]
    written = FORMATS.get(stage.output_format)
    return (
        any(each.mapper.needs_arrow for each in stage.inputs)
        or (written is not None and written.loads_arrow)
        or format_of(paths).loads_arrow
        or any(map(is_url, paths))
    )


def library_memory(stage: Stage, sources: Sequence[Source]) -> int:
    """What the large libraries that a job loads will take in each of its processes."""
    reducer = stage.reducer
    needs_numba = isinstance(reducer, MetricReducer) and reducer.loads_numba
    return _ARROW * loads_arrow(stage, sources) + _NUMBA * needs_numba


def memory_limit(memory: int | str | None) -> int:
    return int(usable_memory() * _DEFAULT_SHARE) if memory is None else parse_size(memory)


class Budget:
    """The limit, less what each process costs and the runs kept in memory, goes to the workers."""

    def __init__(
        self,
        plan: Plan,
        splits: Sequence[Split],
        workers: int | None,
        memory: int | str | None,
        libraries: int = 0,
        held: int = 0,
        writes_afar: bool = False,
    ) -> None:
        """`held` is the bytes that earlier stages have left in memory."""
        if workers is not None and (not isinstance(workers, int) or workers < 1):
            raise JobError(f"workers must be a whole number above 0, not {workers!r:.40}")
        self._given = workers, memory, libraries, held
        self.limit = memory_limit(memory)
        self.workers = workers or usable_cores()
        # A command takes its own time, however little it reads, and its thread costs nothing.
        runs = {plan.map_runs, plan.reducer.runs}
        self._is_chosen = workers is not None or ("command" in runs and "python" not in runs)
        self._keeps_processes = plan.map_runs == "python"  # They outlast the map phase.
        self._plan, self._splits = plan, splits
        self.size = size = sum(split.length for split in splits)
        packed = sum(split.length for split in splits if split.file and split.file.codec)
        self._maps = len(splits) if plan.follows_hadoop or plan.map_runs != "native" else 0
        self._unpacked = size + _PACKING * packed
        self.is_short = self._unpacked < _SHORT_JOB
        self._sort_cost = _SORT_BUFFER_COST * plan.sort_buffer.size if plan.follows_hadoop else 0
        self._upload = _UPLOAD * writes_afar
        needed = _INTERPRETER + libraries + _STREAMING + self._sort_cost + self._upload
        if memory is None:  # Only a limit that was asked for is a reason to refuse.
            self.limit = max(self.limit, needed)
        if self.limit < needed:
            raise JobError(
                f"a memory limit of {size_text(self.limit)} is too small: this job needs "
                f"{-(-needed // MB)} MB",
                "raise --memory (memory=)"
                + (", or lower mapreduce.task.io.sort.mb" if self._sort_cost else ""),
            )
        notes = min(_REDUCER_NOTE * plan.num_reducers, (self.limit - needed) // 2)
        self.spare = spare = self.limit - needed - notes
        kept = spare // 2 if spare > _PLENTY else spare // 16  # The rest go to disk.
        self.for_reuse = _REUSED if spare > _PLENTY else 0  # Of freed memory.
        self.for_runs = max(kept - self.for_reuse - held, 0)
        self.for_output = max(kept // 2, spare // 8)  # Of records that are stored, not printed.
        self._process = _INTERPRETER + libraries + notes
        self._working = self.limit - self._process - max(kept, min(held, spare))

    def writing_afar(self, has_arrow: bool) -> Budget:
        """The same stage's budget if its output or temporary files go to a URL, through Arrow."""
        workers, memory, libraries, held = self._given
        libraries += 0 if has_arrow else _ARROW
        return Budget(self._plan, self._splits, workers, memory, libraries, held, writes_afar=True)

    def on_worker(self, threads: int, memory: int | str) -> Budget:
        """The same stage's budget on one of a cluster's workers."""
        return Budget(self._plan, self._splits, threads, memory)

    def map_workers(self, in_processes: bool) -> int:
        is_small = self.size < _SMALL_INPUT and not self._is_chosen
        each = 2 * _STREAMING + self._sort_cost + self._worker_cost(in_processes)
        return 1 if is_small else max(1, min(self.workers, self._working // each))

    def reduce_workers(self, records: int, in_processes: bool) -> int:
        is_small = records < _SMALL_SHUFFLE // (1 if in_processes else 8) and not self._is_chosen
        each = 4 * _STREAMING + self._worker_cost(in_processes)
        return 1 if is_small else max(1, min(self.workers, self._working // each))

    def share(self, workers: int, tasks: int, in_processes: bool) -> Share:
        at_once = max(1, min(workers, tasks))
        memory = self._working // workers - (
            self._worker_cost(in_processes) if workers > 1 else self._upload
        )
        memory = max(memory, _STREAMING)
        runs = 8 + self._maps + self._unpacked // min(32 * MB, memory // 6)  # Of a reducer, or so.
        folds = self._plan.folds or self._plan.as_fold_in_one_task()
        largest = _LARGEST_FOLD_BLOCK if folds else _LARGEST_BLOCK
        block_size = min(max(memory // (8 * runs), 4 << 10), largest)
        return Share(workers // at_once, memory, block_size)

    def _worker_cost(self, in_processes: bool) -> int:
        return self._upload + (self._process if in_processes or self._keeps_processes else 0)
