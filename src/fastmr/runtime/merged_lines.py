"""Writing a large partition as text in one native loop, for a job that only sorts."""

from __future__ import annotations

from typing import Any

from fastmr._core import Kind, Merge, MergedLines
from fastmr.formats.output import Destination, Part, TextFormat
from fastmr.records.schema import Schema
from fastmr.shuffle.workspace import Workspace
from fastmr.steps.task import Task
from fastmr.threads import ordered_map
from fastmr.thresholds import THRESHOLDS

_LEFT_OUT = [(Kind.NOTHING,), (Kind.OBJECT,)]  # A side that is never printed, or not if it is None.


def suits(sink: Any, schema: Schema, size: float) -> bool:
    """Whether records that take `size` bytes can go to this sink straight from their merge."""
    return (
        isinstance(sink, Destination)
        and size > 2 * sink.keep
        and type(sink.format) is TextFormat
        and not sink.format.suffix
        and schema.groups_whole_keys
        and schema.shape.key.kinds not in _LEFT_OUT
        and schema.shape.value.kinds != (Kind.OBJECT,)
    )


def write(
    sink: Any,
    name: str,
    merge: Merge,
    schema: Schema,
    task: Task,
    threads: int,
    workspace: Workspace,
) -> Part:
    shape, tally = schema.shape, task.tally
    values = 0 if shape.value.kinds in _LEFT_OUT else len(shape.value.fields)
    layout = schema.ordering.comparator is not None, values, sink.format.separator, shape.quoted
    with sink.new_file() as file:
        lines = MergedLines(merge, schema.codec, *layout, file.descriptor, file.write)

        def work(_: int) -> None:
            records = 1
            while records:
                task.stop_if_cancelled()
                records, groups, size = lines.run(THRESHOLDS.report_bytes)
                file.count(size)
                tally.count("REDUCE_INPUT_RECORDS", records)
                tally.count("REDUCE_INPUT_GROUPS", groups)
                workspace.advance(records)

        list(ordered_map(work, range(threads), threads, cancel=task.cancelled))
    return Part(name, file.path, tally.counters["REDUCE_INPUT_RECORDS"], file.size, None)
