"""One run of a job, from opening its input to committing its output."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, TypeAlias

from fastmr.errors import OutputError
from fastmr.formats.output import Destination, Part, format_named
from fastmr.formats.resolve import open_input
from fastmr.formats.source import Source
from fastmr.plan.budget import Budget, library_memory
from fastmr.plan.plan import PlanName, Steps, make_plan
from fastmr.records.shape import Records, Shape
from fastmr.runtime.driver import Driver, total_of
from fastmr.runtime.executors import Executor, LocalExecutor
from fastmr.runtime.map_task import MapOutput
from fastmr.runtime.progress import Listener, Progress
from fastmr.runtime.reduce_task import ReduceOutput
from fastmr.runtime.reports import ALL_COUNTERS, MAP_COUNTERS, TaskReport
from fastmr.storage import copy_file, is_within, writing
from fastmr.storage.inputs import Inputs
from fastmr.storage.scratch import Scratch

if TYPE_CHECKING:
    from distributed import Client

Cluster: TypeAlias = "Client | str"
Output: TypeAlias = str | os.PathLike[str] | BinaryIO | None

LAZY_OUTPUT = "mapreduce.output.lazyoutputformat.outputformat"  # Set: no empty parts.
_MARK_SUCCESS = "mapreduce.fileoutputcommitter.marksuccessfuljobs"


class RunOptions(NamedTuple):
    """What decides only a run's speed and place."""

    workers: int | None = None
    memory: int | str | None = None
    temp_dir: str | os.PathLike[str] | None = None
    overwrite: bool = False
    progress: bool | Listener = False
    plan: PlanName = "auto"
    cluster: Cluster | None = None


class Outcome(NamedTuple):
    counters: dict[str, int]
    parts: list[str]
    tasks: list[TaskReport]
    seconds: dict[str, float]  # For each phase.
    plan: str
    shape: Shape | None  # None if a Python step wrote nothing to learn it from.
    batches: list[Records] | None  # None if they were written, and too many to keep as well.
    inputs: Inputs


@contextmanager
def driving(steps: Steps, given: Any, options: RunOptions) -> Iterator[tuple[Driver, Source]]:
    """A driver for the job. Its runs, workers and temporary files last until the block ends."""
    with Scratch(options.temp_dir) as scratch, Progress(options.progress) as progress:
        source = open_input(given, steps.mapper.tabular, steps.conf, scratch)
        if source.bad_rows_path is not None:
            from fastmr.storage.guard import check_output

            check_output(source.bad_rows_path, scratch.inputs, options.overwrite)
        plan = make_plan(steps, source, options.plan)
        splits = source.splits()
        plan = plan._replace(conf=plan.conf.updated({"mapreduce.job.maps": len(splits)}))
        size, libraries = sum(split.length for split in splits), library_memory(steps, source)
        budget = Budget(plan, size, options.workers, options.memory, splits, libraries)
        if options.cluster is None:
            executor: Executor = LocalExecutor(budget, scratch, progress)
        else:
            from fastmr.runtime.dask.cluster import ClusterExecutor

            executor = ClusterExecutor(budget, scratch, progress, options)
        with executor:
            if steps.salting:
                from fastmr.runtime.salted import SaltedDriver

                yield SaltedDriver(plan, splits, executor, steps.salting), source
            else:
                yield Driver(plan, splits, executor), source


def execute(steps: Steps, given: Any, output: Output, options: RunOptions) -> Outcome:
    destination = Destination(None, format_named(steps.output_format, steps.conf), False, 0)
    folder, paths = None, list[str]()
    if isinstance(output, (str, os.PathLike)):
        from fastmr.storage.commit import output_folder

        folder = output_folder(output, options.overwrite)  # It refuses before a pipe is drained.
        if options.cluster is not None:  # The workers share this storage, if no other.
            options = options._replace(temp_dir=options.temp_dir or folder.nearby)
    elif isinstance(output, io.TextIOBase):
        raise OutputError(
            "the output is open for text, but parts are bytes",
            'open it with "wb", or pass sys.stdout.buffer or an io.BytesIO',
        )
    elif output is not None and not hasattr(output, "write"):
        raise OutputError(
            f"the output must be a folder's path or a binary file, not {output!r:.60}"
        )
    elif output is not None and steps.output_format not in ("text", "raw"):
        raise OutputError(
            f"{steps.output_format.title()} parts need an output folder",
            "name one with -o (output=)",
        )
    with ExitStack() as staging, driving(steps, given, options) as (driver, source):
        inputs = driver.scratch.inputs
        if folder is not None:
            folder.spare(inputs)
            if source.bad_rows_path and is_within(source.bad_rows_path, folder.path):
                raise OutputError("bad rows cannot be saved in the output folder")
            keep = min(driver.executor.most_kept, driver.budget.limit // 64)
            staged = staging.enter_context(folder).staging
            destination = destination._replace(folder=staged, durable=True, keep=keep)
            driver.executor.require_output(staged)
        elif output is not None:
            destination = destination._replace(folder=driver.scratch.folder)
        if not steps.num_reducers:
            maps = driver.map(destination)
        elif options.plan == "auto" and options.cluster is None and not steps.salting:
            maps = driver.map_or_fold()
        else:
            maps = driver.map()
        reduces = driver.reduce(maps, destination) if steps.num_reducers else []
        tasks: list[MapOutput | ReduceOutput] = [*maps, *reduces]
        parts = [task.part for task in tasks if task.part]
        if LAZY_OUTPUT in steps.conf:
            parts = [part for part in parts if part.records]
        driver.save_skipped(maps, source.bad_rows_path)
        if folder is not None:
            for part in destination.format.finish(parts, driver.executor.each):
                folder.accept(str(part.path), part.name)
            paths = folder.commit(steps.conf.flag(_MARK_SUCCESS, True))
        elif output is not None:
            _copy_out(parts, output)  # type: ignore[arg-type]
        batches = [records for part in parts for records in part.kept or ()]
        shape = batches[0].shape if batches else None
        if shape is None and (shuffled := driver.shuffled(maps)):
            shape = driver.plan.reducer.output_shape(shuffled.schema.shape)
    counters = dict.fromkeys(ALL_COUNTERS if steps.num_reducers else MAP_COUNTERS, 0)
    counters |= sorted(total_of(tasks).counters.items())
    return Outcome(
        counters,
        paths,
        [task.report for task in tasks],
        driver.seconds,
        "fold" if driver.plan.folds else "sort",
        shape,
        None if any(part.kept is None for part in parts) else batches,
        inputs,
    )


def _copy_out(parts: Sequence[Part], output: BinaryIO) -> None:
    with writing("the output"):
        for part in parts:
            copy_file(str(part.path), partial(_write_all, output))
        output.flush()


def _write_all(output: BinaryIO, chunk: Any) -> None:
    """An unbuffered file, as standard output is under `python -u`, may take only part."""
    while (count := output.write(chunk)) is not None and count < len(chunk):
        chunk = chunk[count:]
