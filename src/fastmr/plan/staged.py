"""A source that can be read only after stages of its own, which depend on the columns wanted."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Protocol

from fastmr.formats.source import Reader, Rows, Source, Split, Tally, Want
from fastmr.records.shape import Field

if TYPE_CHECKING:
    from fastmr.formats.pairs import PairSource
    from fastmr.plan.stage import Stage


class EarlierStages(Protocol):
    """What the runner lends to such a source."""

    room: int  # The bytes that the source may hold in memory while it is read.
    threads: int  # That will read it.
    reducers: int  # Enough to keep every machine busy.
    tally: Tally  # It is added to the counters of the stage that reads the source.

    def run(self, stage: Stage) -> PairSource: ...


class Staged(Source):
    """Its `select` gives a `Pending` reader, from which the runner learns what a mapper wants."""

    @abstractmethod
    def prepared(self, wants: Sequence[Want], stages: EarlierStages) -> Source:
        """A source in which those columns can be read."""


class Pending(Reader):
    def __init__(self, wants: Sequence[Want], fields: Sequence[Field]) -> None:
        self.wants = wants
        self.fields = tuple(fields)

    def read(self, piece: Split, tally: Tally, threads: int = 1) -> Iterator[Rows]:
        raise AssertionError("the source has not been prepared for these columns")
