"""Records that need no parsing: an iterable of pairs, or the output of an earlier stage."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise

from fastmr._core import BadOutput, Collector, Column, Emitter, Kind, concatenate, kind_of
from fastmr.errors import InputError
from fastmr.formats.plain import as_wanted, wanted_field
from fastmr.formats.source import Reader, Rows, Source, Split, Tally, Want, position_of
from fastmr.records.kept import Batches, Kept, sliced
from fastmr.records.shape import Field, Place, Records, Shape, made, side_of

_ANYTHING = Shape(side_of("key", [Kind.OBJECT]), side_of("value", [Kind.OBJECT]))
_SPLIT_RECORDS = 1 << 20
_BLOCK_RECORDS = 1 << 14
_PIECE_BYTES = 2 << 20


class PairSource(Source):
    """Splits and blocks have fixed numbers of records, however the records came to be batched."""

    def __init__(self, batches: Sequence[Records], shape: Shape | None = None) -> None:
        self.batches = batches if isinstance(batches, Batches) else Batches(batches)
        self.shape = self.batches.kept[0].shape if batches else shape  # None if it is unknown.
        self.held = self.batches.held if isinstance(batches, Batches) else 0
        shape = self.shape or _ANYTHING
        self._fields = (*shape.key.fields, *shape.value.fields)
        self.key_columns = range(len(shape.key.fields))
        self.value_columns = range(len(shape.key.fields), len(self._fields))

    @classmethod
    def of(cls, pairs: Iterable[object]) -> PairSource:
        emitter = Emitter(Collector("key", [Kind.OBJECT]), Collector("value", [Kind.OBJECT]))
        try:
            batches = [Records(_ANYTHING, *emitter.take()) for _ in emitter.emit_all(iter(pairs))]
        except BadOutput as error:
            raise InputError(
                f"the input {error.args[0]}", "pass paths, a table, or (key, value) pairs"
            ) from None
        return cls([*batches, Records(_ANYTHING, *emitter.take())])

    def names(self) -> Sequence[str]:
        return [field.name for field in self._fields]

    def as_columns(self) -> dict[str, list[object] | Column]:
        """Values of one plain type are a list, for Arrow to type. It would alter any others."""
        columns: dict[str, list[object] | Column] = {}
        for i, name in enumerate(self.names()):
            whole = concatenate([(*batch.keys, *batch.values)[i] for batch in self.batches])
            values = whole.to_list()
            kinds = set(map(kind_of, values)) - {Kind.NOTHING}
            columns[name] = whole if len(kinds) > 1 or Kind.OBJECT in kinds else values
        return columns

    def splits(self) -> list[Split]:
        groups: list[list[tuple[int, Kept]]] = [[]]
        row = 0
        for batch in self.batches.kept:
            start = 0
            while start < batch.size:
                stop = min(batch.size, start + _SPLIT_RECORDS - row % _SPLIT_RECORDS)
                if row == len(groups) * _SPLIT_RECORDS:
                    groups.append([])
                groups[-1].append((row, sliced(batch, start, stop)))
                row, start = row + stop - start, stop
        return [split_of(number, group) for number, group in enumerate(groups)]

    def select(self, wants: Sequence[Want]) -> Reader:
        positions = [position_of(want.column or 0, self.names()) for want in wants]
        fields = list(map(wanted_field, [self._fields[i] for i in positions], wants))
        return _PairReader(positions, fields)

    def whole(self) -> Reader:
        """A reader of all the columns, as they are."""
        return _PairReader(None, self._fields)


def split_of(number: int, batches: Sequence[tuple[int, Kept]], start: int = 0) -> Split:
    return Split(number, start, sum(batch.nbytes for _, batch in batches), None, batches)


class _PairReader(Reader):
    def __init__(self, positions: Sequence[int] | None, fields: Sequence[Field]) -> None:
        self.fields = tuple(fields)
        self._positions = positions

    def pieces(self, split: Split) -> Sequence[Split]:
        pieces, start, group, size = [], split.start, [], 0
        for first, batch in split.payload:
            group.append((first, batch))
            size += batch.nbytes
            if size >= _PIECE_BYTES:
                pieces.append(split_of(split.source, group, start))
                start, group, size = start + size, [], 0
        return [*pieces, split_of(split.source, group, start)] if group or not pieces else pieces

    def read(self, piece: Split, tally: Tally, threads: int = 1) -> Iterator[Rows]:
        for first, batch in piece.payload:
            records = made(batch)
            inner = range(-first % _BLOCK_RECORDS or _BLOCK_RECORDS, records.size, _BLOCK_RECORDS)
            for start, stop in pairwise([0, *inner, records.size]):
                columns = [c.slice(start, stop) for c in (*records.keys, *records.values)]
                locate = partial(_place, first + start, columns)
                tally.counters["MAP_INPUT_RECORDS"] += stop - start
                if self._positions is not None:
                    wanted = zip(self._positions, self.fields, strict=True)
                    columns = [as_wanted(columns[i], field, locate) for i, field in wanted]
                yield Rows(columns, stop - start, locate)


def _place(first: int, columns: Sequence[Column], row: int) -> Place:
    shown = tuple(column[row] for column in columns)
    return Place(f"input record {first + row}", f"{shown!r:.300}")
