"""Small files, read as one block. Alone, each would cost more in Python than in its kernels.

A bundle is a shortcut for files in which nothing is unusual. If anything is, they are read apart.
"""

from __future__ import annotations

import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from fastmr import _core
from fastmr._core import Column, Kind, Scan
from fastmr.formats.source import Reader, Split, Tally
from fastmr.formats.text.blocks import ANYWHERE, ScanBlock
from fastmr.records.shape import Place
from fastmr.storage import is_url
from fastmr.thresholds import THRESHOLDS


def bundled(pieces: Iterable[Split], may_join: Callable[[Split], bool]) -> list[Split]:
    """Neighbours that are whole, small, local files become one piece, with them as its payload."""
    groups: list[list[Split]] = []
    room = 0
    for piece in pieces:
        file = piece.file
        size = piece.length + 1
        if not file or piece.length < file.size or is_url(file.path) or not may_join(piece):
            size = THRESHOLDS.bundle_bytes + 1
        if size > room:
            groups.append([])
            room = THRESHOLDS.bundle_bytes
        groups[-1].append(piece)
        room -= size
    return [
        group[0]._replace(length=sum(piece.length for piece in group), payload=group)
        if len(group) > 1
        else group[0]
        for group in groups
    ]


class Bundle(NamedTuple):
    members: Sequence[Split]
    scan: Scan
    starts: list[int]  # Of each member, in the scan's text.

    @classmethod
    def read(cls, members: Sequence[Split], head: bytes, scan_block: ScanBlock) -> Bundle | None:
        """None unless each file starts with `head`, and its rows are whole and well formed."""
        paths = Column.of(Kind.RAW, [os.fsencode(m.file.path) for m in members if m.file])
        joined = _core.join_files(paths, Column.of(Kind.INDEX, [m.length for m in members]), head)
        if joined is None:
            return None
        text, scan = joined[0], scan_block(joined[0], 0, ANYWHERE, True)
        if scan.bad_rows or scan.consumed < len(text):
            return None
        bundle = cls(members, scan, joined[1].to_list())
        return bundle if not scan.has_quotes or bundle._starts_rows() else None

    def _starts_rows(self) -> bool:
        """Whether no quote that one file leaves open is closed by the next."""
        rows, end = self.scan.offsets(0).values, len(self.scan.text)
        following = (bisect_left(rows, start) for start in self.starts)
        return [rows[row] if row < len(rows) else end for row in following] == self.starts

    def texts(self) -> Iterator[memoryview]:
        text = memoryview(self.scan.text)
        return (text[start:end] for start, end in pairwise([*self.starts, len(text)]))

    def locator(self, reader: Reader) -> Callable[[int], Place]:
        return lambda row: next(self._places(reader, row))

    def _places(self, reader: Reader, row: int) -> Iterator[Place]:
        for member in self.members:
            for rows in reader.read(member, Tally()):
                if row < rows.size:
                    yield rows.locate(row)
                row -= rows.size
