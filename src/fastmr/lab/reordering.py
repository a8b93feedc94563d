"""A mapper whose records come out in another order, and so reach its reducers in another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fastmr._core import Column, Kind
from fastmr.formats.source import Reader, Rows, Source
from fastmr.records.shape import Records
from fastmr.steps import choose
from fastmr.steps.base import BoundMapper, Demand, MapStep
from fastmr.steps.task import Task


class Reordered(MapStep):
    """Each batch that `mapper` gives is "reversed" or "shuffled". It reads its input as ever."""

    def __init__(self, mapper: Any, how: str) -> None:
        self._mapper = choose.mapper(mapper)
        self._how = how
        self.tabular, self.needs_arrow = self._mapper.tabular, self._mapper.needs_arrow

    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        reader, mapper = self._mapper.bind(source, demand)
        return reader, _Reordering(mapper, self._how)


class _Reordering(BoundMapper):
    def __init__(self, mapper: BoundMapper, how: str) -> None:
        self._mapper = mapper
        self._how = how
        self.runs, self.stateless, self.shape = mapper.runs, mapper.stateless, mapper.shape

    def map(self, blocks: Iterable[Rows], task: Task) -> Iterator[Records]:
        for records in self._mapper.map(blocks, task):
            order = np.arange(records.size, dtype=np.uint32)[::-1].copy()
            if self._how == "shuffled":
                np.random.default_rng(records.size).shuffle(order)
            rows = Column.wrap(Kind.INDEX, order.data)
            keys = [column.take(rows) for column in records.keys]
            values = [column.take(rows) for column in records.values]
            yield Records(records.shape, keys, values, records.size)
