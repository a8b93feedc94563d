"""Two tables as one source, and the stages that must run before it can be read.

The right side's wanted columns are read first, into packed rows. If those fit in memory, the left
side is looked up in them as it is read. Otherwise both sides are shuffled by key and joined, and
the rows are sorted back into the left side's order, so that nothing can tell the two ways apart.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from fastmr._core import Column, Feed, Kind, Operator
from fastmr._rows import RowPacker, unpack_rows
from fastmr.errors import InputError, clipped
from fastmr.formats.pairs import PairSource
from fastmr.formats.source import Reader, Source, Split, Tally, Want, position_of
from fastmr.formats.wrapped import WrappedReader
from fastmr.plan.stage import Stage, StageInput
from fastmr.plan.staged import EarlierStages, Pending, Staged
from fastmr.records.shape import Field, Place, Shape, Side
from fastmr.steps.rows.hash_join import JoinedReader, JoinReducer, Matching, SmallSide
from fastmr.steps.rows.join_keys import KeyColumn, key_columns, key_operators
from fastmr.steps.rows.packed import POSITION, Numbered, Piped, packed_field, unpacked
from fastmr.tuples import NamedTuple

_KEY = Side((Field("key", Kind.RAW),))
_KEYED = Shape(Side(()), Side((Field("row", Kind.RAW),)))  # The key is the row's first cell.
_SHUFFLED = Shape(_KEY, Side((POSITION, Field("row", Kind.RAW)), as_tuple=True))


class _Wanted(NamedTuple):
    """What to read of each side, which begins with its keys."""

    left: list[Want]
    right: list[Want]
    positions: list[int]  # Of each wanted column, among the others of the left and then the right.


class JoinedSource(Staged):
    def __init__(
        self,
        left: Source,
        right: Source,
        on: Sequence[tuple[str, str]],
        keeps_unmatched: bool,
        label: str,
    ) -> None:
        self.paths = [*left.paths, *right.paths]
        self.bad_rows_path = left.bad_rows_path
        self._left, self._right = left, right
        self._keeps_unmatched = keeps_unmatched
        self._label = label
        _require_columns(left, [name for name, _ in on], "the input")
        _require_columns(right, [name for _, name in on], label)
        self._left_keys, self._right_keys = key_columns(left, right, on, label)
        self._names = list(left.names())
        self._added: dict[str, str] = {}  # The right side's own name for each of its columns.
        taken = {*self._names, *right.names()}
        for own in (name for name in right.names() if (name, name) not in on):
            name = own
            while name in self._names or (name != own and name in taken):
                name += "_right"
            self._added[name] = own
            self._names.append(name)

    @property
    def is_untyped(self) -> bool:
        return self._left.is_untyped or self._right.is_untyped

    def names(self) -> Sequence[str]:
        return self._names

    def splits(self) -> list[Split]:
        return self._left.splits()

    def select(self, wants: Sequence[Want]) -> Reader:
        wanted = self._wanted(wants)
        own = self._left.select(wanted.left).fields[len(self._left_keys) :]
        both = (*own, *self._matching(wanted.right, self._right.select(wanted.right)).fields)
        return Pending(wants, [both[position] for position in wanted.positions])

    def _wanted(self, wants: Sequence[Want]) -> _Wanted:
        left, right, places = list[Want](), list[Want](), list[tuple[bool, int]]()
        for want in wants:
            name = (
                None if want.column is None else self._names[position_of(want.column, self._names)]
            )
            side = right if name in self._added else left
            places.append((side is right, len(side)))
            side.append(want._replace(column=self._added[name]) if name in self._added else want)
        return _Wanted(
            [*(key.want for key in self._left_keys), *left],
            [*(key.want for key in self._right_keys), *right],
            [at + len(left) * is_right for is_right, at in places],
        )

    def _matching(self, wants: Sequence[Want], right: Reader) -> Matching:
        names, keys = {own: name for name, own in self._added.items()}, len(self._right_keys)

        def field(want: Want, own: Field) -> Field:
            # Where a CSV's blank cells are read as empty text, so is a cell with no match.
            may_lack = self._keeps_unmatched and not (want.use == "text" and own.blank_is_missing)
            name = names.get(own.name, own.name)
            return own._replace(name=name, nullable=own.nullable or may_lack)

        fields = tuple(map(field, wants[keys:], right.fields[keys:]))
        return Matching(self._label, fields, self._keeps_unmatched)

    def prepared(self, wants: Sequence[Want], stages: EarlierStages) -> Source:
        wanted, left = self._wanted(wants), self._left
        if isinstance(left, Staged):
            left = left.prepared(wanted.left, stages)
        reader, right_reader = left.select(wanted.left), self._right.select(wanted.right)
        matching = self._matching(wanted.right, right_reader)
        packing = Piped(right_reader, _KEYED, partial(_packing, self._right_keys, 0))
        in_order = sorted(self._right.splits(), key=lambda split: (split.source, split.start))
        given = StageInput(_Chosen(self._right, wanted.right, right_reader, in_order), packing)
        right = stages.run(Stage((given,), num_reducers=0))
        small = SmallSide(right.batches.kept)
        if left.held + small.nbytes > stages.room:
            return self._shuffled(wants, left, reader, right, matching, stages)
        matching.report(stages.tally, "REPEATED_KEYS", small.table().repeated_keys)
        held = left.held + small.nbytes
        room = (stages.room - held) // stages.threads
        reader = JoinedReader(reader, self._left_keys, matching, small, wanted.positions, room)
        source = _Chosen(self, wants, reader, left.splits())
        source.held, source.bad_rows_path = held, left.bad_rows_path
        return source

    def _shuffled(
        self,
        wants: Sequence[Want],
        left: Source,
        reader: Reader,
        right: PairSource,
        matching: Matching,
        stages: EarlierStages,
    ) -> Source:
        keys = self._left_keys
        own = reader.fields[len(keys) :]
        packing = Piped(Numbered(reader, len(keys)), _SHUFFLED, partial(_packing, keys, 2))
        inputs = (
            StageInput(right, Piped(_Stored(right, _without_position), _SHUFFLED)),
            StageInput(left, packing),
        )
        reducer = JoinReducer(own, matching)
        by_key = Stage(inputs, reducer, num_reducers=stages.reducers, value_order="input")
        joined = stages.run(by_key)
        in_order = Piped(_Stored(joined, list), reducer.output_shape(_SHUFFLED))
        rows = stages.run(Stage((StageInput(joined, in_order),), value_order="input"))
        both, positions = packed_field([*own, *matching.fields]), self._wanted(wants).positions
        stored = _Stored(rows, partial(_cells, both, positions))
        stored.fields = tuple(both.cells[position] for position in positions)
        stored.skips_bad_rows = reader.skips_bad_rows
        source = _Chosen(self, wants, stored, rows.splits())
        source.held, source.bad_rows_path = rows.held, None
        return source


def _require_columns(source: Source, wanted: Sequence[str], label: str) -> None:
    names = source.names()
    for name in wanted:
        if name not in names:
            listed = ", ".join(f'"{clipped(name)}"' for name in names[:40])
            raise InputError(
                f'{label} has no column "{clipped(name)}" to join on',
                f"its columns are {listed or 'none'}; where the names differ, write "
                '--on left=right (on={"left": "right"})',
            )


def _packing(keys: Sequence[KeyColumn], kept: int) -> list[Operator]:
    return [*key_operators(keys), RowPacker(kept)]


class _Chosen(Source):
    """A source whose reader, for the columns that will be read, has been made already."""

    def __init__(
        self, whole: Source, wants: Sequence[Want], reader: Reader, splits: list[Split]
    ) -> None:
        self.paths, self.bad_rows_path, self.held = whole.paths, whole.bad_rows_path, whole.held
        self._whole = whole
        self._wants = list(wants)
        self._reader = reader
        self._splits = splits

    @property
    def is_untyped(self) -> bool:
        return self._whole.is_untyped

    def names(self) -> Sequence[str]:
        return self._whole.names()

    def splits(self) -> list[Split]:
        return self._splits

    def select(self, wants: Sequence[Want]) -> Reader:
        return self._reader if list(wants) == self._wants else self._whole.select(wants)


_Change = Callable[[list[Column]], list[Column]]


class _Stored(WrappedReader):
    """An earlier stage's records, as `change` leaves them. They are not counted as input again."""

    def __init__(self, source: PairSource, change: _Change) -> None:
        super().__init__(source.whole())
        self.fields = self.inner.fields
        self._change = change

    def feed(self, piece: Split, tally: Tally, threads: int = 1) -> Feed:
        return self.inner.feed(piece, Tally(), threads)

    def operators(self, tally: Tally) -> list[Operator]:
        return [_Changing(self._change)]


class _Changing(Operator):
    def __init__(self, change: _Change) -> None:
        self._change = change

    def receive(self, columns: list[Column], rows: int, locate: Any) -> None:
        changed = self._change(columns)

        def place(row: int) -> Place:
            return Place("a joined row", f"{tuple(column[row] for column in changed)!r:.300}")

        self.following.send(changed, rows, place)


def _without_position(columns: list[Column]) -> list[Column]:
    [packed] = columns
    [keys] = unpack_rows(packed, [Kind.RAW])
    empty = Column.from_offsets(Kind.RAW, b"", memoryview(bytes(8 * len(keys) + 8)).cast("q"))
    return [keys, empty, packed]


def _cells(row: Field, positions: Sequence[int], columns: list[Column]) -> list[Column]:
    cells = unpacked(columns[-1], row).values
    return [cells[position] for position in positions]
