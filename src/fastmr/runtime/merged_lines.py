"""Writing a large partition as text, or raw, in one native loop, for a job that only sorts."""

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
_TEXTS = [(Kind.TEXT,), (Kind.RAW,)]


def suits(sink: Any, schema: Schema, size: float) -> bool:
    """Whether records that take `size` bytes can go to this sink straight from their merge."""
    if not isinstance(sink, Destination) or size <= 2 * sink.keep or sink.format.suffix:
        return False
    key, value = schema.shape.key.kinds, schema.shape.value.kinds
    if type(sink.format) is TextFormat:
        is_printed = key not in _LEFT_OUT and value != (Kind.OBJECT,)
    else:
        is_printed = _is_raw(sink) and key in _TEXTS and value in _TEXTS
    return is_printed and schema.groups_whole_keys


def _is_raw(sink: Destination) -> bool:
    from fastmr.formats.fixed import RawFormat

    return type(sink.format) is RawFormat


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
    is_text = type(sink.format) is TextFormat
    separator, quoted = sink.format.separator * is_text, shape.quoted and is_text
    layout = schema.ordering.comparator is not None, values, separator, quoted, is_text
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
