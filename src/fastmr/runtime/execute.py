"""One run of a job, from opening its inputs to committing its output."""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, BinaryIO, NamedTuple, TypeAlias

from fastmr.errors import OutputError
from fastmr.formats.output import Destination, Part, format_named
from fastmr.plan.budget import memory_limit
from fastmr.plan.stage import Stage
from fastmr.records.kept import Batches
from fastmr.records.shape import Shape
from fastmr.runtime.reports import StageReport
from fastmr.runtime.runner import Runner, RunOptions
from fastmr.shuffle.stored import outlasting
from fastmr.storage import copy_file, is_within, writing
from fastmr.storage.inputs import Inputs

Output: TypeAlias = str | os.PathLike[str] | BinaryIO | None

LAZY_OUTPUT = "mapreduce.output.lazyoutputformat.outputformat"  # Set: no empty parts.
_MARK_SUCCESS = "mapreduce.fileoutputcommitter.marksuccessfuljobs"


class Outcome(NamedTuple):
    stages: Sequence[StageReport]  # In the order in which they ran.
    parts: list[str]
    shape: Shape | None  # None if a Python step wrote nothing to learn it from.
    batches: Batches | None  # None if they were written, and too many to keep as well.
    inputs: Inputs


def execute(stage: Stage, output: Output, options: RunOptions) -> Outcome:
    """Run a stage, and those that feed it."""
    destination = Destination(None, format_named(stage.output_format, stage.conf), False, 0)
    folder, paths = None, list[str]()
    if isinstance(output, (str, os.PathLike)):
        from fastmr.storage.commit import output_folder

        folder = output_folder(output, options.overwrite)  # It refuses before a pipe is drained.
        if options.cluster is not None:  # The workers share this storage, if no other.
            options = options._replace(temp_dir=options.temp_dir or folder.nearby)
    elif output is not None:
        _check_stream(output, stage)
    with ExitStack() as staging, Runner(options) as runner:
        stage = runner.open(stage)
        if folder is not None:
            folder.spare(runner.scratch.inputs)
            for source in runner.sources:
                if source.bad_rows_path and is_within(source.bad_rows_path, folder.path):
                    raise OutputError("bad rows cannot be saved in the output folder")
            staged = staging.enter_context(folder).staging
            if runner.cluster:
                runner.cluster.require_output(staged)
            keep = min(runner.most_kept, memory_limit(options.memory) // 64)
            destination = destination._replace(folder=staged, durable=True, keep=keep)
        elif output is not None:
            destination = destination._replace(folder=runner.scratch.folder)
        planned = runner.plan(stage)
        written = runner.run(planned, runner.store(planned) if output is None else destination)
        batches = written.batches()
        if batches and output is None:
            batches = Batches(outlasting(batches.kept, options.temp_dir))
        parts = [part for part in written.parts if part.records or LAZY_OUTPUT not in stage.conf]
        runner.save_skipped()
        if folder is not None:
            each = partial(runner.scheduler.each, workers=planned.budget.workers)
            for part in destination.format.finish(parts, each):
                folder.accept(str(part.path), part.name)
            paths = folder.commit(stage.conf.flag(_MARK_SUCCESS, True))
        elif output is not None:
            _copy_out(parts, output)  # type: ignore[arg-type]
    shape = batches.kept[0].shape if batches else written.shape
    return Outcome(runner.reports, paths, shape, batches, runner.scratch.inputs)


def _check_stream(output: object, stage: Stage) -> None:
    if isinstance(output, io.TextIOBase):
        raise OutputError(
            "the output is open for text, but parts are bytes",
            'open it with "wb", or pass sys.stdout.buffer or an io.BytesIO',
        )
    if not hasattr(output, "write"):
        raise OutputError(
            f"the output must be a folder's path or a binary file, not {output!r:.60}"
        )
    if stage.output_format not in ("text", "raw"):
        raise OutputError(
            f"{stage.output_format.title()} parts need an output folder",
            "name one with -o (output=)",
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
