"""What the readers of lines and of CSV share: how their files are cut up and joined."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial

from fastmr._core import BatchFeed, Feed, Loop, Pieces
from fastmr.formats.loop import NativeReader, Outlet
from fastmr.formats.source import Rows, Split, Tally
from fastmr.formats.splits import count_pieces, cut_into_pieces, spread_samples
from fastmr.formats.text.blocks import ANYWHERE, TextFile


class TextReader(NativeReader):
    encoding: str | None = None
    longest_record: int

    def can_cut(self, split: Split) -> bool:
        return split.file is not None and not (split.file.codec or self.encoding)

    def pieces(self, split: Split) -> Sequence[Split]:
        return cut_into_pieces(split) if self.can_cut(split) else [split]

    def bundled(self, pieces: Sequence[Split]) -> Sequence[Split]:
        from fastmr.formats.text.bundles import bundled

        return bundled(pieces, lambda piece: self.can_cut(piece) and self.can_bundle(piece))

    def feed(self, piece: Split, tally: Tally, threads: int = 1) -> Feed:
        if piece.payload:
            return BatchFeed(self._read_together(piece.payload, tally))
        with ExitStack() as held:
            file = held.enter_context(self.open(piece))
            if threads > 1:
                file.decompress_ahead()
            feed = self.file_feed(file, piece, tally)
            if feed is None:
                return BatchFeed(())
            held.pop_all()
        return feed

    def open(self, piece: Split) -> TextFile:
        assert piece.file is not None
        return TextFile(piece.file, self.encoding, self.longest_record)

    def _read_together(self, members: Sequence[Split], tally: Tally) -> Iterator[Rows]:
        if rows := self.read_bundle(members, tally):
            yield rows
            return
        outlet, open_feed = Outlet(Rows), partial(self.feed, tally=tally)
        with closing(Loop(Pieces(members), open_feed, [outlet], outlet.ready)) as loop:
            yield from loop

    @abstractmethod
    def file_feed(self, file: TextFile, piece: Split, tally: Tally) -> Feed | None:
        """A feed that closes `file`, or None if the file has no records."""

    @abstractmethod
    def can_bundle(self, piece: Split) -> bool: ...

    @abstractmethod
    def read_bundle(self, members: Sequence[Split], tally: Tally) -> Rows | None:
        """Return None, and count nothing, if the files must be read apart."""

    def is_small(self, piece: Split) -> bool:
        return self.can_cut(piece) and count_pieces(piece) <= 2

    def samples(self, splits: Sequence[Split]) -> Sequence[Split]:
        return spread_samples(splits) if all(map(self.can_cut, splits)) else splits

    def last_start(self, piece: Split) -> int:
        """The highest offset at which a record of this piece may begin."""
        return piece.start + piece.length if self.can_cut(piece) else ANYWHERE
