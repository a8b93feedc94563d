"""Starting a worker's native loop over a reader, and taking rows out of it for Python."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any, Generic, TypeVar

from fastmr._core import Column, Feed, Loop, Operator, Pieces
from fastmr.formats.source import Reader, Rows, Split, Tally

T = TypeVar("T")


class Outlet(Operator, Generic[T]):
    """Ends a chain of operators. The loop yields what `make` makes of each chunk."""

    def __init__(self, make: Callable[[list[Column], int, Any], T]) -> None:
        self._make = make
        self.ready: list[T] = []

    def receive(self, columns: list[Column], rows: int, locate: Any) -> None:
        self.ready.append(self._make(columns, rows, locate))


def loop_over(
    reader: Reader,
    pieces: Pieces,
    tally: Tally,
    operators: Sequence[Operator],
    report: Callable[[int, bool], object] | None = None,
    threads: int = 1,
) -> Loop:
    """It yields whatever the last of `operators` adds to its list `ready`, if it has one."""
    chain = [*reader.operators(tally), *operators]
    ready = getattr(chain[-1], "ready", [])
    return Loop(pieces, lambda piece: reader.feed(piece, tally, threads), chain, ready, report)


class NativeReader(Reader):
    """A reader whose feed or operators do the work, so that `read` only takes their rows."""

    @abstractmethod
    def feed(self, piece: Split, tally: Tally, threads: int = 1) -> Feed: ...

    def read(self, piece: Split, tally: Tally, threads: int = 1) -> Generator[Rows, None, None]:
        loop = loop_over(self, Pieces([piece]), tally, [Outlet(Rows)], threads=threads)
        with closing(loop):
            yield from loop
