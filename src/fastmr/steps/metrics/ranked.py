"""Metrics whose rows are then ordered, or cut short: SQL's ORDER BY and LIMIT."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from fastmr import _core, _tables
from fastmr._core import Column, Kind
from fastmr.errors import JobError, clipped
from fastmr.records.ordering import SortKey, order_of, sort_key
from fastmr.records.shape import Records, Reduced, Shape, made
from fastmr.records.types import Declared
from fastmr.steps.base import Shuffled, Stretch
from fastmr.steps.metrics.basic import Metric
from fastmr.steps.metrics.bound import BoundMetrics
from fastmr.steps.metrics.reducer import MetricReducer
from fastmr.steps.task import Task
from fastmr.threads import ordered_map

_BATCH_ROWS = 1 << 16


class RankedMetrics(MetricReducer):
    """Rows that tie stay in key order. With a limit, few more rows than that are ever held."""

    stateless = False
    needs_all_keys = True

    def __init__(
        self, metrics: Sequence[Metric], order_by: str | Sequence[str] | None, limit: int | None
    ) -> None:
        super().__init__(metrics, Declared())
        listed = order_by if isinstance(order_by, (list, tuple)) else [order_by] if order_by else []
        self._order_by: list[Any] = list(listed)
        self._limit = limit
        if not all(isinstance(name, str) for name in self._order_by):
            raise JobError(
                f"order_by must name columns of the result, not {order_by!r:.60}",
                'write, say, order_by="sum_amount desc"',
            )
        if limit is not None and (not hasattr(limit, "__index__") or limit < 0):
            raise JobError(f"limit must be a whole number from 0 up, not {limit!r:.60}")

    def bound_to(self, shape: Shape, group_fields: int | None = None) -> BoundMetrics:
        bound = super().bound_to(shape, group_fields)
        if all(metric.knows_its_fields for metric in self.metrics):
            self._sort_keys(bound.shape)  # A mistyped name is refused before the input is read.
        return bound

    def _sort_keys(self, shape: Shape) -> list[tuple[int, bool]]:
        names = [field.name for field in (*shape.key.fields, *shape.value.fields)]
        keys = [SortKey(text) if text in names else sort_key(text) for text in self._order_by]
        for name, _ in keys:
            if name not in names:
                listed = ", ".join(f'"{clipped(name)}"' for name in names)
                raise JobError(
                    f'the result has no column "{clipped(name)}" to order by',
                    f'its columns are {listed}; add " desc" to one for the largest first',
                )
        return [(names.index(name), descending) for name, descending in keys]

    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Reduced]:
        held: list[Records] = []
        rows, outputs = 0, super().reduce(stretches, shuffled, task)
        threads = shuffled.threads if shuffled else 1
        with closing(ordered_map(made, outputs, threads, cancel=task.cancelled)) as batches:
            for records in batches:
                held.append(records)
                rows += records.size
                if self._limit is not None and rows > 2 * self._limit + _BATCH_ROWS:
                    held, rows = list(self._first(held)), self._limit
        if held:
            yield from self._first(held)

    def _first(self, batches: Sequence[Records]) -> Iterator[Records]:
        shape, count = batches[0].shape, len(batches[0].keys)
        parts = zip(*((*records.keys, *records.values) for records in batches), strict=True)
        columns, fields = list(map(_core.concatenate, parts)), shape.key.fields + shape.value.fields
        size = len(columns[0]) if self._limit is None else min(len(columns[0]), self._limit)
        if keys := self._sort_keys(shape):
            by = [
                _blanks_missing(columns[i]) if fields[i].blank_is_missing else columns[i]
                for i, _ in keys
            ]
            rows = order_of(by, [descending for _, descending in keys]).rows
        else:
            rows = Column.of(Kind.INDEX, range(size))
        for start in range(0, size, _BATCH_ROWS):
            part = rows.slice(start, min(size, start + _BATCH_ROWS))
            taken = [column.take(part) for column in columns]
            yield Records(shape, taken[:count], taken[count:], len(part))


def _blanks_missing(text: Column) -> Column:
    return text.with_validity(_tables.is_blank(text, False, True))
