"""The steps of an aggregate that has no key, and so gives one row."""

from __future__ import annotations

from collections.abc import Iterator

from fastmr import _tables
from fastmr._core import Column, Kind, Operator
from fastmr.formats.source import Reader, Source
from fastmr.records.shape import Field, Records, Reduced, Shape, Side
from fastmr.steps.base import BoundMapper, Demand, Shuffled, Stretch
from fastmr.steps.columns.mappers import Columns
from fastmr.steps.metrics.reducer import MetricReducer
from fastmr.steps.native import NativeMapper
from fastmr.steps.task import Task

_NO_KEY = Side((Field("", Kind.NOTHING),))


class AllRows(Columns):
    """Gives each row the key NullWritable, which is never printed."""

    needs_key = False

    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        reader, mapper = super().bind(source, demand)
        assert mapper.shape is not None
        return reader, _Unkeyed(mapper.shape._replace(key=_NO_KEY))


class _Unkeyed(NativeMapper):
    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def operators(self, task: Task) -> list[Operator]:
        return [_tables.NoKey()]


class Totals(MetricReducer):
    """Even no rows have totals: counts are 0, and all else is missing."""

    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Reduced]:
        is_empty = True
        for reduced in super().reduce(stretches, shuffled, task):
            is_empty = False
            yield reduced
        if is_empty and shuffled is not None and task.number == 0:
            bound = self.bound_to(shuffled.schema.shape)
            values = [
                _cell(field.kind, metric.of_nothing)
                for metric, fields in zip(self.metrics, bound.fields, strict=True)
                for field in fields
            ]
            yield Records(bound.shape, [Column.of(Kind.NOTHING, [None])], values, 1)


def _cell(kind: Kind, figure: int | None) -> Column:
    if figure is not None or kind == Kind.OBJECT:
        return Column.of(kind, [figure])
    held = Column.of(Kind.RAW, [b""]) if kind < Kind.OBJECT else Column.of(Kind.INT64, [0])
    return (Column.of(kind, [0]) if kind == Kind.NUMBER else held.viewed_as(kind)).with_validity(
        b"\0"
    )
