"""Writing what steps sent to named outputs, once all the tasks that sent it have finished."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from fastmr.errors import JobError, clipped
from fastmr.formats.output import Each, Part
from fastmr.formats.source import NamedFile
from fastmr.runtime.sinks import Sink


def write_named(files: Sequence[NamedFile], sink: Sink, each: Each) -> dict[str, list[Part]]:
    """Each output's parts, by its name."""
    if len({file.name for file in files}) < len(files):
        names = [file.name for file in files]
        twice = next(file.output for file in files if names.count(file.name) > 1)
        raise JobError(
            f'two steps of the pipeline write to the output "{clipped(twice)}"',
            "give each step's output a name of its own",
        )
    sink = sink.shared_by(len(files))
    parts = each([partial(sink.write, file.name, file.kept, 1, None) for file in files])
    by_output: dict[str, list[Part]] = {}
    for file, part in sorted(zip(files, parts, strict=True), key=lambda pair: pair[0].name):
        by_output.setdefault(file.output, []).append(part)
    return by_output
