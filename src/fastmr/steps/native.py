"""Mappers that run inside a worker's native loop."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from fastmr import _core
from fastmr._core import Column, Operator
from fastmr.formats.loop import Outlet
from fastmr.formats.source import Rows
from fastmr.records.shape import Records, Shape
from fastmr.steps.base import BoundMapper
from fastmr.steps.task import Task


def records_of(shape: Shape, columns: list[Column], rows: int, locate: Any) -> Records:
    """From a chunk of key columns, then value columns."""
    count = len(shape.key.fields)
    return Records(shape, columns[:count], columns[count:], rows, locate)


class NativeMapper(BoundMapper):
    shape: Shape

    @abstractmethod
    def operators(self, task: Task) -> list[Operator]:
        """New ones, for one thread. They turn the reader's columns into keys, then values."""

    def outlet(self) -> Outlet[Records]:
        return Outlet(partial(records_of, self.shape))

    def map(self, blocks: Iterable[Rows], task: Task) -> Iterator[Records]:
        """For a step that wraps this one. A task puts the operators into its loop instead."""
        outlet = self.outlet()
        head = _core.chained([*self.operators(task), outlet])
        for rows in blocks:
            head.send(*rows)
            yield from outlet.ready
            outlet.ready.clear()
        _core.finish_all(head)
        yield from outlet.ready
