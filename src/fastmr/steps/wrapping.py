"""Map steps that are made from other mappers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from fastmr.formats.source import Reader, Rows, Source
from fastmr.records.shape import Records
from fastmr.steps.base import BoundMapper, Demand, MapStep
from fastmr.steps.task import Task


class AlreadyBound(MapStep):
    """Stands in for `step`, and always gives the same reader and mapper."""

    def __init__(self, step: MapStep, reader: Reader, mapper: BoundMapper) -> None:
        self.needs_arrow = step.needs_arrow
        self._bound = reader, mapper

    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        return self._bound


class Rewriting(MapStep):
    """Passes each batch of `step` through `rewrite`, which must keep the batch's shape."""

    def __init__(self, step: MapStep, rewrite: Callable[[Records], Records]) -> None:
        self._step, self.rewrite = step, rewrite
        self.tabular, self.needs_arrow = step.tabular, step.needs_arrow

    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        reader, mapper = self._step.bind(source, demand)
        return reader, Rewritten(mapper, self.rewrite)


class Rewritten(BoundMapper):
    """The compiler looks through this, and compiles `inner`."""

    def __init__(self, inner: BoundMapper, rewrite: Callable[[Records], Records]) -> None:
        self.inner, self._rewrite = inner, rewrite
        self.runs, self.stateless, self.shape = inner.runs, inner.stateless, inner.shape
        self.comparator = inner.comparator

    def map(self, blocks: Iterable[Rows], task: Task) -> Iterator[Records]:
        return (self._rewrite(records) for records in self.inner.map(blocks, task))
