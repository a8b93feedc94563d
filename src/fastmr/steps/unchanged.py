"""The mapper of a stage that only shuffles an earlier stage's records again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from fastmr.formats.pairs import PairSource
from fastmr.formats.source import Reader, Rows, Source
from fastmr.records.shape import Records, Shape
from fastmr.steps.base import BoundMapper, Demand, MapStep
from fastmr.steps.task import Task


class Unchanged(MapStep):
    """Unlike a job's identity mapper, it keeps all that the records' shape says of them."""

    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        assert isinstance(source, PairSource)
        return source.whole(), BoundUnchanged(source.shape)


class BoundUnchanged(BoundMapper):
    def __init__(self, shape: Shape | None) -> None:
        self.shape = shape

    def map(self, blocks: Iterable[Rows], task: Task) -> Iterator[Records]:
        for columns, size, _ in blocks:
            assert self.shape is not None
            count = len(self.shape.key.fields)
            yield Records(self.shape, columns[:count], columns[count:], size)
