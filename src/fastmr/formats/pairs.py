"""Records that are in memory already: an iterable of pairs, or an earlier job's result."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from fastmr._core import BadOutput, Collector, Column, Emitter, Kind, concatenate, kind_of
from fastmr.errors import InputError
from fastmr.formats.plain import as_wanted, wanted_field
from fastmr.formats.source import Reader, Rows, Source, Split, Tally, Want, position_of
from fastmr.records.shape import Field, Place, Records, Shape, side_of

_ANYTHING = Shape(side_of("key", [Kind.OBJECT]), side_of("value", [Kind.OBJECT]))
_SPLIT_RECORDS = 1 << 20
_BLOCK_RECORDS = 1 << 14


class PairSource(Source):
    """Splits and blocks have fixed numbers of records, however the records came to be batched."""

    def __init__(self, batches: Sequence[Records], shape: Shape | None = None) -> None:
        shape = batches[0].shape if batches else shape or _ANYTHING
        self._batches = batches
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
            whole = concatenate([(*batch.keys, *batch.values)[i] for batch in self._batches])
            values = whole.to_list()
            kinds = set(map(kind_of, values)) - {Kind.NOTHING}
            columns[name] = whole if len(kinds) > 1 or Kind.OBJECT in kinds else values
        return columns

    def splits(self) -> list[Split]:
        groups: list[list[tuple[int, list[Column]]]] = [[]]
        row = 0
        for batch in self._batches:
            start = 0
            while start < batch.size:
                stop = min(batch.size, start + _BLOCK_RECORDS - row % _BLOCK_RECORDS)
                if row == len(groups) * _SPLIT_RECORDS:
                    groups.append([])
                groups[-1].append(
                    (row, [c.slice(start, stop) for c in (*batch.keys, *batch.values)])
                )
                row, start = row + stop - start, stop
        return [
            Split(number, 0, sum(c.nbytes for _, block in group for c in block), None, group)
            for number, group in enumerate(groups)
        ]

    def select(self, wants: Sequence[Want]) -> Reader:
        positions = [position_of(want.column or 0, self.names()) for want in wants]
        fields = list(map(wanted_field, [self._fields[i] for i in positions], wants))
        return _PairReader(positions, fields)


class _PairReader(Reader):
    def __init__(self, positions: Sequence[int], fields: Sequence[Field]) -> None:
        self.fields = tuple(fields)
        self._positions = positions

    def read(self, piece: Split, tally: Tally, threads: int = 1) -> Iterator[Rows]:
        for first, columns in piece.payload:

            def locate(row: int, first: int = first, block: list[Column] = columns) -> Place:
                shown = tuple(column[row] for column in block)
                return Place(f"input record {first + row}", f"{shown!r:.300}")

            tally.counters["MAP_INPUT_RECORDS"] += len(columns[0])
            wanted = zip(self._positions, self.fields, strict=True)
            yield Rows(
                [as_wanted(columns[i], f, locate) for i, f in wanted], len(columns[0]), locate
            )
