"""One run of a job, from opening its inputs to committing its output."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

from fastmr.errors import OutputError
from fastmr.formats.output import Destination, Each, Format, Part
from fastmr.formats.registry import FORMATS, new_writer
from fastmr.formats.source import Input
from fastmr.plan.budget import memory_limit
from fastmr.plan.stage import Stage, StageInput
from fastmr.records.kept import Batches
from fastmr.records.shape import Records, Shape
from fastmr.runtime.reports import StageReport
from fastmr.runtime.runner import Runner, RunOptions, StageOutput
from fastmr.storage import copy_file, is_within, join, writing
from fastmr.storage.inputs import Inputs
from fastmr.storage.scratch import Scratch
from fastmr.tuples import NamedTuple

if TYPE_CHECKING:
    from fastmr.storage.commit import Committer


class OneFile(NamedTuple):
    """A local file that the only part of a job's output becomes."""

    path: str
    format: Format


Output: TypeAlias = str | os.PathLike[str] | BinaryIO | OneFile | None

LAZY_OUTPUT = "mapreduce.output.lazyoutputformat.outputformat"  # Set: no empty parts.
_MARK_SUCCESS = "mapreduce.fileoutputcommitter.marksuccessfuljobs"


class Outcome(NamedTuple):
    stages: Sequence[StageReport]  # In the order in which they ran.
    parts: list[str]
    shape: Shape | None  # None if a Python step wrote nothing to learn it from.
    batches: Batches | None  # None if they were written, and too many to keep as well.
    inputs: Inputs
    records: int
    output_format: str
    named: Mapping[str, Outcome]  # Each named output's.
    workers: int


def execute(stage: Stage, output: Output, options: RunOptions) -> Outcome:
    """Run a stage, and those that feed it."""
    format, folder, destination = new_writer(stage.output_format, stage.conf), None, None
    if isinstance(output, (str, os.PathLike)):
        from fastmr.storage.output_folders import output_folder

        # It refuses before a pipe is drained. Only the commit knows which subfolders were written.
        may_nest = any(link.may_write_named for link in stage.chain())
        folder = output_folder(output, options.overwrite, ".*" if may_nest else None)
        if options.cluster is not None:  # The workers share this storage, if no other.
            options = options._replace(temp_dir=options.temp_dir or folder.nearby)
    elif isinstance(output, OneFile):
        format = output.format
    elif output is not None:
        _check_stream(output, stage)
    with ExitStack() as staging, Runner(options, folder.path if folder else "") as runner:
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
            destination = Destination(staged, format, True, keep)
        elif isinstance(output, OneFile):
            from fastmr.storage.whole_file import drafts_for, put_in_place

            destination = Destination(
                staging.enter_context(drafts_for(output.path)), format, True, 0
            )
        elif output is not None:
            destination = Destination(runner.scratch.folder, format, False, 0)
        planned = runner.plan(stage)
        written = runner.run(planned, destination or runner.store(planned))
        parts = [part for part in written.parts if part.records or LAZY_OUTPUT not in stage.conf]
        each = partial(runner.scheduler.each, workers=planned.budget.workers)
        outputs: dict[str | None, Sequence[Part]] = {None: parts}
        if runner.named:
            from fastmr.runtime.named_outputs import write_named

            sink = destination if destination and folder else runner.store(planned)
            outputs.update(write_named(runner.named, sink, each).items())
        runner.save_skipped()
        if folder is not None:
            _commit(folder, outputs, format, each, stage)
        elif isinstance(output, OneFile) and destination:  # An input of no files gives no part.
            [part] = format.finish(parts or [destination.write("", [], 1, written.shape)], each)
            put_in_place(str(part.path), output.path)
        elif output is not None:
            _copy_out(parts, output)  # type: ignore[arg-type]

        def outcome(own: Sequence[Part], shape: Shape | None, named: dict[str, Outcome]) -> Outcome:
            batches = StageOutput(own, shape).batches()
            if batches and not all(isinstance(batch, Records) for batch in batches.kept):
                from fastmr.shuffle.spilled import outlasting

                batches = Batches(outlasting(batches.kept, options.temp_dir))
            paths = sorted(join(folder.path, part.name) for part in own) if folder else []
            shape, records = (
                batches.kept[0].shape if batches else shape,
                sum(p.records for p in own),
            )
            return Outcome(
                runner.reports, paths, shape, batches, runner.scratch.inputs, records,
                stage.output_format, named, planned.budget.workers,
            )  # fmt: skip

        named = {name: outcome(own, None, {}) for name, own in outputs.items() if name is not None}
        return outcome(parts, written.shape, named)


def read_whole(given: Input) -> Batches | None:
    """An input's pairs, in memory or spilled."""
    from fastmr.steps.identity import IdentityMapper

    stage = Stage((StageInput(given, IdentityMapper()),), num_reducers=0)
    return execute(stage, None, RunOptions()).batches


def run_as_step(stage: Stage, options: RunOptions) -> Input:
    """Run a stage, and return its output as the next job of a pipeline would read it."""
    from fastmr.formats.sequence.unwritten import StepOutput
    from fastmr.runtime import text_between
    from fastmr.runtime.between import LayoutStore
    from fastmr.shuffle.spilled import outlasting

    with Runner(options) as runner:
        planned = runner.plan(stage)
        if text_between.is_wanted(stage):
            lasting = Scratch(options.temp_dir)
            sink = text_between.destination(lasting, stage)
            return text_between.WrittenLines(runner.run(planned, sink).parts, lasting)
        parts, shape = runner.run(planned, LayoutStore(runner.store(planned)))
        kept: Iterator[Any] = iter(
            outlasting([b for part in parts for b in part.kept or ()], options.temp_dir)
        )
    return StepOutput([p._replace(kept=[next(kept) for _ in p.kept or ()]) for p in parts], shape)


def _commit(
    folder: Committer,
    outputs: Mapping[str | None, Sequence[Part]],
    format: Format,
    each: Each,
    stage: Stage,
) -> None:
    for parts in outputs.values():
        for part in format.finish(parts, each):
            folder.accept(str(part.path), part.name)
    folder.commit(stage.conf.flag(_MARK_SUCCESS, True))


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
    if not FORMATS[stage.output_format].can_stream:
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
