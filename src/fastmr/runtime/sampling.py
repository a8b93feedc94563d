"""Some of a job's keys, for a partitioner that must see them before the job starts."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing, suppress

from fastmr import _core
from fastmr._core import Column, Kind
from fastmr.errors import FastMRError
from fastmr.formats.source import Split
from fastmr.plan.plan import Plan
from fastmr.records.schema import Schema
from fastmr.records.shape import Records
from fastmr.runtime.mapping import map_pieces
from fastmr.steps.task import Task

_MOST_KEYS = 1 << 18


def sample_keys(plan: Plan, splits: Sequence[Split]) -> Column:
    """Every nth key of the sampled pieces, encoded. It depends on the job and input alone."""
    plan, keys = plan.for_task(), Column.of(Kind.RAW, [])
    step, skip, found, count = 1, 0, [keys], 0
    for piece in plan.reader.samples(splits):
        task = Task(plan.conf, 0, piece)
        batches = map_pieces(plan, task, [piece], confirm=False)
        # The job itself will meet any real fault, and report it from the right place.
        with task.as_current(), suppress(FastMRError), closing(batches):
            for records in batches:
                encoded = _group_names(records, Schema(records.shape, plan.ordering))
                found.append(_every(step, encoded, skip))
                skip, count = (skip - records.size) % step, count + len(found[-1])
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
