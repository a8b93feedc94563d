"""Some of a job's keys, for a partitioner that must see them before the job starts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import groupby

from fastmr import _core
from fastmr._core import Column, Kind
from fastmr.errors import FastMRError
from fastmr.formats.source import Split
from fastmr.plan.plan import Plan
from fastmr.records.schema import Schema
from fastmr.records.shape import Records
from fastmr.runtime.mapping import map_pieces
from fastmr.steps.native import NativeMapper
from fastmr.steps.task import Task

_MOST_KEYS = 1 << 18


def sample_keys(plan: Plan, splits: Sequence[Split]) -> Column:
    """Every nth key of the sampled pieces, encoded. It depends on the job and input alone."""
    plan, pieces = plan.for_task(), plan.reader.samples(splits)
    if isinstance(plan.mapper, NativeMapper) and plan.mapper.stateless:
        with suppress(FastMRError):  # Starting a mapper takes longer than mapping a sample does.
            files = (list(own) for _, own in groupby(pieces, lambda piece: piece.source))
            return _thinned(keys for own in files for keys in _keys_of(plan, own))

    def each_by_itself() -> Iterator[Column]:
        for piece in pieces:
            # The job itself will meet any real fault, and report it from the right place.
            with suppress(FastMRError):
                yield from _keys_of(plan, [piece])

    return _thinned(each_by_itself())


def _keys_of(plan: Plan, pieces: Sequence[Split]) -> Iterator[Column]:
    task, schema = Task(plan.conf, 0, pieces[0]), None
    batches = map_pieces(plan, task, pieces, confirm=False)
    with task.as_current(), closing(batches):
        for records in batches:
            if schema is None or schema.shape is not records.shape:
                schema = Schema(records.shape, plan.ordering)
            yield _group_names(records, schema)


def _thinned(batches: Iterable[Column]) -> Column:
    step, skip, found, count = 1, 0, [Column.of(Kind.RAW, [])], 0
    for keys in batches:
        found.append(_every(step, keys, skip))
        skip, count = (skip - len(keys)) % step, count + len(found[-1])
        if count > _MOST_KEYS:
            found = [_every(2, _core.concatenate(found), 0)]
            step, count = 2 * step, len(found[0])
    return _core.concatenate(found)


def _group_names(records: Records, schema: Schema) -> Column:
    """A boundary made from a whole key could cut its group in two."""
    keys, _ = schema.encode(records)
    return keys if schema.groups_whole_keys else schema.codec.prefixes(keys, schema.group_fields)


def _every(step: int, keys: Column, start: int) -> Column:
    if step > 1:
        keys = keys.take(Column.of(Kind.INDEX, range(start, len(keys), step)))
    return keys.viewed_as(Kind.RAW).packed()
