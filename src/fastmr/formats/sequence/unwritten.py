"""A stage's records, read by the next one as if they had been written to SequenceFiles.

Between the jobs of a Hadoop pipeline, the files' sizes and sync marks decide the next job's splits,
and so the order of its values. The records keep their types, and only that layout is followed.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from fastmr import _binary
from fastmr._core import Column
from fastmr.conf import Conf
from fastmr.formats.output import Part
from fastmr.formats.pairs import PairSource, split_of
from fastmr.formats.sequence import writables
from fastmr.formats.sequence.header import SYNC_INTERVAL
from fastmr.formats.source import Input, Source, Split
from fastmr.formats.splits import plan_splits
from fastmr.records.kept import Batches, Kept, sliced
from fastmr.records.shape import Records, Shape
from fastmr.storage.files import InputFile, ScratchSpace


class Layout:
    """Where one part's records would lie."""

    def __init__(self) -> None:
        self.size = 0
        self.marks: list[tuple[int, int]] = []  # Each sync mark's offset, and the record after it.
        self._records = self._synced = 0

    def add(self, records: Records, key_sizes: Column, value_sizes: Column) -> None:
        if records.size and not self._records:
            shape, keys, values, *_ = sliced(records, 0, 1)
            self.size = writables.header_size([(shape.key, keys), (shape.value, values)])
        marks, self.size, self._synced = _binary.place_records(
            key_sizes, value_sizes, self.size, self._synced
        )
        self.marks += ((offset, self._records + row) for offset, row in marks)
        self._records += records.size

    def first_record_from(self, offset: int) -> int:
        """Of a split that starts there."""
        mark = bisect_left(self.marks, (offset, 0))
        if not offset or mark == len(self.marks):
            return self._records if offset else 0
        return self.marks[mark][1]


class _File(NamedTuple):
    layout: Layout
    kept: Sequence[Kept]
    starts: Sequence[int]  # The number of each batch's first record, and then of them all.

    def between(self, start: int, stop: int) -> list[tuple[int, Kept]]:
        first, last = map(self.layout.first_record_from, (start, stop))
        batches = []
        for i in range(bisect_right(self.starts, first) - 1, bisect_left(self.starts, last)):
            at, end = max(first, self.starts[i]), min(last, self.starts[i + 1])
            if at < end:
                batches.append(
                    (at, sliced(self.kept[i], at - self.starts[i], end - self.starts[i]))
                )
        return batches


class UnwrittenSequences(PairSource):
    has_hadoop_order = True

    def __init__(self, parts: Sequence[Part], shape: Shape | None, conf: Conf) -> None:
        """Each part's note is its Layout."""
        super().__init__(Batches([batch for part in parts for batch in part.kept or ()]), shape)
        self._parts = parts
        self._conf = conf

    def splits(self) -> list[Split]:
        files = [
            _File(part.note, kept, list(accumulate((batch.size for batch in kept), initial=0)))
            for part in self._parts
            for kept in [part.kept or ()]
        ]
        sized = [InputFile("", "", file.layout.size, None) for file in files]
        return [
            split_of(source, files[source].between(start, start + length), start)._replace(
                length=length
            )
            for source, start, length, *_ in plan_splits(sized, self._conf, smallest=SYNC_INTERVAL)
        ]


class StepOutput(Input):
    """The same as an input, which any job can open."""

    def __init__(self, parts: Sequence[Part], shape: Shape | None) -> None:
        self._parts = parts
        self._shape = shape

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        return UnwrittenSequences(self._parts, self._shape, conf)
