"""A source around another, which reads the same pieces and passes them through more operators."""

from __future__ import annotations

import copy
from collections.abc import Sequence

from fastmr._core import Feed
from fastmr.formats.loop import NativeReader
from fastmr.formats.source import Reader, Source, Split, Tally


class WrappedSource(Source):
    def __init__(self, inner: Source) -> None:
        self.inner = inner

    def names(self) -> Sequence[str]:
        return self.inner.names()

    def splits(self) -> list[Split]:
        return self.inner.splits()


class WrappedReader(NativeReader):
    """A subclass sets `fields`, and gives `operators` that begin with the inner reader's."""

    def __init__(self, inner: Reader) -> None:
        self.inner = inner
        self.skips_bad_rows = inner.skips_bad_rows
        self.formulas = inner.formulas

    def pieces(self, split: Split) -> Sequence[Split]:
        return self.inner.pieces(split)

    def bundled(self, pieces: Sequence[Split]) -> Sequence[Split]:
        return self.inner.bundled(pieces)

    def is_small(self, piece: Split) -> bool:
        return self.inner.is_small(piece)

    def samples(self, splits: Sequence[Split]) -> Sequence[Split]:
        return self.inner.samples(splits)

    def confirm_start(self, piece: Split) -> None:
        self.inner.confirm_start(piece)

    def settled(self, splits: Sequence[Split]) -> Reader:
        reader = copy.copy(self)
        reader.inner = self.inner.settled(splits)
        return reader

    def feed(self, piece: Split, tally: Tally, threads: int = 1) -> Feed:
        return self.inner.feed(piece, tally, threads)
