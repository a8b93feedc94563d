"""Saving the rows that a job skipped.

They are found by reading the input once more, up to the last of them. So tasks carry nothing but a
count, and the file is the same whatever the workers, retries or cluster.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, islice

from fastmr.formats.source import Reader, Skipped, Split, Tally
from fastmr.storage.whole_file import whole_file


def save_skipped(path: str, reader: Reader, splits: Sequence[Split], count: int) -> None:
    """Write each row's place, its fault and its own text, with tabs between them."""
    with whole_file(path) as file:
        for (where, row), problem in islice(_skipped(reader, splits), count):
            file.write(f"{where}\t{problem}\t{row}\n".encode("utf-8", "surrogateescape"))


def _skipped(reader: Reader, splits: Sequence[Split]) -> Iterator[Skipped]:
    for source, file in sorted({(split.source, split.file) for split in splits if split.file}):
        tally = Tally()
        tally.skipped = found = list[Skipped]()
        with closing(reader.read(Split(source, 0, file.size, file), tally)) as blocks:  # type: ignore[type-var]
            for _ in chain(blocks, [None]):  # The last blocks may hold no row to yield.
                yield from sorted(found, key=lambda row: int(row.place.where.rpartition(":")[2]))
                found.clear()
