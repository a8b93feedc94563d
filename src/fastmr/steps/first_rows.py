"""Keeping the first rows of a sort, overall or of each group."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from fastmr import _ranking
from fastmr._core import Batch, Column, KeyCodec, Kind, Operator
from fastmr.records.kept import sliced
from fastmr.records.schema import Schema
from fastmr.records.shape import Records, Reduced
from fastmr.steps.base import IdentityReducer, Shuffled, Stretch
from fastmr.steps.task import Task
from fastmr.threads import ordered_map
from fastmr.tuples import NamedTuple

_TOP_ROWS_MEMORY = 4 << 20  # For each thread.
_MOST_ROWS = 1 << 62


def top_rows(key_fields: Sequence[Any], per: int, limit: int) -> Operator:
    """For a mapper whose records go to `FirstRows`: it drops most of those that would not be kept.

    `key_fields` are as `Schema` has them. A chunk must start with those columns.
    """
    groups, order = KeyCodec(key_fields[:per]), KeyCodec(key_fields[per:])
    return _ranking.TopRows(groups, order, min(max(limit, 1), _MOST_ROWS), _TOP_ROWS_MEMORY)


class _Trimmed(NamedTuple):
    """A stretch's first rows. Its first and last groups may go on in its neighbours."""

    records: Records
    first: object  # That group's name.
    in_first: int
    last: object
    in_last: int


class FirstRows(IdentityReducer):
    """A group is the records that share the first `per` fields that they are sorted by."""

    stateless = False
    row_for_each = None

    def __init__(self, limit: int, per: int = 0) -> None:
        self._limit = min(limit, _MOST_ROWS)
        self._per = per

    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Reduced]:
        if shuffled is None or not self._limit:
            return
        name, taken = None, 0
        trim = partial(self._trimmed, shuffled.schema)
        with closing(ordered_map(trim, stretches, shuffled.threads)) as trimmed:
            for records, first, in_first, last, in_last in filter(None, trimmed):
                before = taken if first == name else 0
                kept = min(in_first, self._limit - before)
                if kept == in_first:
                    yield records
                else:
                    spans = (0, kept), (in_first, records.size)
                    yield from (sliced(records, *span) for span in spans if span[0] < span[1])
                name, taken = last, before + kept if last == first else in_last
                if not self._per and taken == self._limit:
                    return

    def _trimmed(self, schema: Schema, stretch: Stretch) -> _Trimmed | None:
        batch = stretch.gather()
        if not len(batch):
            return None
        codec = getattr(schema.ordering.comparator, "codec", schema.codec)
        if self._per:
            names = codec.prefixes(batch.keys, self._per).viewed_as(Kind.RAW)
        else:
            names = Column.from_offsets(Kind.RAW, b"", Column.counting(len(batch) + 1, 0, 0).values)
        rows, keys, in_first, in_last = _ranking.first_rows(names, batch.bounds, self._limit)
        if len(rows) < batch.records:
            values = [column.take(rows) for column in batch.values]
            batch = Batch(batch.keys.take(keys), Column.counting(len(rows) + 1), values)
        return _Trimmed(schema.records(batch), names[0], in_first, names[-1], in_last)
