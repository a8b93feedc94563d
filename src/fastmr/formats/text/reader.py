"""What the readers of lines and of CSV share: how their files are cut up and joined."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence

from fastmr.formats.source import Reader, Rows, Split, Tally
from fastmr.formats.splits import cut_into_pieces, spread_samples
from fastmr.formats.text.blocks import ANYWHERE


class TextReader(Reader):
    encoding: str | None = None

    def can_cut(self, split: Split) -> bool:
        return split.file is not None and not (split.file.codec or self.encoding)

    def pieces(self, split: Split) -> Sequence[Split]:
        return cut_into_pieces(split) if self.can_cut(split) else [split]

    def bundled(self, pieces: Sequence[Split]) -> Sequence[Split]:
        from fastmr.formats.text.bundles import bundled

        return bundled(pieces, lambda piece: self.can_cut(piece) and self.can_bundle(piece))

    def read(self, piece: Split, tally: Tally, threads: int = 1) -> Iterator[Rows]:
        if piece.payload and (rows := self.read_bundle(piece.payload, tally)):
            yield rows
            return
        for member in piece.payload or [piece]:
            yield from self.read_file(member, tally, threads)

    @abstractmethod
    def read_file(self, piece: Split, tally: Tally, threads: int) -> Iterator[Rows]: ...

    @abstractmethod
    def can_bundle(self, piece: Split) -> bool: ...

    @abstractmethod
    def read_bundle(self, members: Sequence[Split], tally: Tally) -> Rows | None:
        """Return None, and count nothing, if the files must be read apart."""

    def is_small(self, piece: Split) -> bool:
        return self.can_cut(piece) and len(cut_into_pieces(piece)) <= 2

    def samples(self, splits: Sequence[Split]) -> Sequence[Split]:
        return spread_samples(splits) if all(map(self.can_cut, splits)) else splits

    def last_start(self, piece: Split) -> int:
        """The highest offset at which a record of this piece may begin."""
        return piece.start + piece.length if self.can_cut(piece) else ANYWHERE
