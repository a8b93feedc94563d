"""What the lab must know about a job's partitioner."""

from __future__ import annotations

from typing import Any

from fastmr import _core
from fastmr._core import Column, Kind
from fastmr.errors import JobError
from fastmr.plan.stage import Stage
from fastmr.records.shape import NUMBER_KINDS, Records, Shape, Side, side_of
from fastmr.steps.partition.balanced import Balanced, Dealt
from fastmr.steps.partition.partitioners import ByFields, ByHash, Partitioner
from fastmr.steps.python.columns_used import SEEING_ALL_VARIABLES


def partition_of(key: Any, num_reducers: int) -> int:
    """The part that Hadoop's default partitioner sends `key` to, if a mapper yields it.

    >>> partition_of("upma", 3)
    1
    """
    if not hasattr(num_reducers, "__index__") or not 0 < num_reducers < 2**31:
        raise JobError(f"num_reducers must be from 1 to {2**31 - 1:,}, not {num_reducers!r:.40}")
    part: int = _core.partitions_of(ByHash().hashes(key_record(key)), num_reducers)[0]
    return part


def key_record(key: Any, shape: Shape | None = None) -> Records:
    """One key as a record. With a job's `shape`, it may also be given as it prints."""
    is_tuple = isinstance(key, tuple)
    fields = list(key) if is_tuple else [key]
    if shape is None:
        side = side_of("key", [_core.kind_of(field) for field in fields], is_tuple)
        shape = Shape(side._replace(as_text=is_tuple), Side(()))
    elif isinstance(key, str):
        fields = list(key.split("\t", len(shape.key.fields) - 1))
    try:
        if Kind.OBJECT in shape.key.kinds:
            raise TypeError
        columns = [_column(*pair) for pair in zip(shape.key.kinds, fields, strict=True)]
    except (TypeError, ValueError, OverflowError):
        kinds = ", ".join(kind.name for kind in shape.key.kinds)
        raise JobError(f"{key!r:.60} cannot be a key of the type {kinds}") from None
    return Records(shape, columns, (), 1)


def _column(kind: Kind, value: Any) -> Column:
    if isinstance(value, str) and kind in NUMBER_KINDS:
        numbers, bad_rows = _core.parse_numbers(Column.of(Kind.TEXT, [value]), kind)
        if not bad_rows:
            return numbers
    return Column.of(kind, [value])


def only_hashes(stage: Stage) -> bool:
    """Whether the partitioner only keeps groups whole, so that any other such one would do."""
    if isinstance(stage.partitioner, Dealt) or stage.ordering.comparator:
        return False
    partitioner, fields = stage.partitioner, stage.ordering.group_fields
    if isinstance(partitioner, ByFields):
        return sorted(set(partitioner.fields)) == list(range(fields or 0))
    return isinstance(partitioner, Balanced) or (isinstance(partitioner, ByHash) and not fields)


def group_fields(stage: Stage) -> int | None:
    """In a secondary sort a reducer must get a whole group, so the group counts as the key."""
    return stage.ordering.group_fields if only_hashes(stage) else None


def seems_to_read_only_keys(partitioner: Partitioner) -> bool:
    """Whether it is a plain function whose code never mentions its value.

    It may still keep state, so the pass also tries it on every record, to check the keys against.
    """
    function = getattr(partitioner, "function", None)
    if not isinstance(function, type(only_hashes)) or function.__code__.co_argcount < 3:
        return False
    import dis

    code = function.__code__
    mentioned = set(code.co_cellvars)
    for instruction in dis.get_instructions(code):
        if instruction.opcode in (*dis.haslocal, *dis.hasname):
            names = instruction.argval
            mentioned.update(names if isinstance(names, tuple) else [names])
    return not mentioned & {code.co_varnames[1], *SEEING_ALL_VARIABLES}
