"""The contracts of the fold's kernels. Loops over rows release the GIL."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, Protocol, TypeAlias, final, type_check_only

from fastmr._core import Batch, Buffer, Column, KeyCodec, Kind, Operator

_Operations: TypeAlias = Sequence[tuple[Operation, int]]  # Each with the value column it reads.

class Operation(IntEnum):
    """How a state takes in values. Missing ones are passed over."""

    COUNT_ROWS = 0
    COUNT_VALUES = 1
    COUNT_DISTINCT = 2  # Only `FoldTable.count_pairs` adds to it.
    ADD_COUNTS = 3
    SUM = 4
    MIN = 5
    MAX = 6
    FIRST = 7
    LAST = 8
    SETTLED = 9  # Takes no values. It holds a result that was worked out from VALUES.
    RANKED = 10  # The value in the row that the next operation, one of these two, picks.
    LEAST_RANK = 11
    GREATEST_RANK = 12
    MOMENTS = 13  # For `deviations`.
    VALUES = 14  # All of them, as doubles end to end, in no order.

class Order(IntEnum):
    """Whether a lane must keep the order of each key's values, and shares the fold if so."""

    FREE = 0
    ALONE = 1
    IN_TURN = 2

@final
class Parcels:
    """Rows or states that a lane has dealt into partitions."""

    @property
    def nbytes(self) -> int: ...
    @property
    def partitions(self) -> int: ...

@final
class Slices:
    """One partition's share of some parcels. It is read once, and is true while any is left."""

    def __bool__(self) -> bool: ...
    @staticmethod
    def of(parcels: Iterable[Parcels], partition: int) -> Slices: ...
    def pack(self) -> Buffer:
        """All that is left, for a file."""
    @staticmethod
    def unpack(packed: Buffer) -> Slices: ...

@final
class FoldTable:
    """A state for each encoded key and each operation. One thread at a time."""

    def __init__(self, operations: _Operations, expected: int = 0) -> None: ...
    def __len__(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    def add(self, keys: Column, values: Iterable[Column], merging: bool = False) -> None:
        """Fold in values or, when `merging`, the states that `take` gave."""
    def add_slices(self, slices: Slices, limit: int = ...) -> None:
        """Go on until they end, or the table takes more than `limit` bytes."""
    def count_pairs(self, pairs: FoldTable, codec: KeyCodec, fields: int, state: int) -> None:
        """Each key of `pairs` is a value, in so many fields, and then a key: add one to that."""
    def absorb(self, other: FoldTable) -> None:
        """Take over the other's keys, none of which this one has. Nothing more can be added."""
    def dealt(self, partitions: int, level: int = 0) -> Parcels:
        """Its keys and states, dealt as a lane of that level would deal them."""
    def row_numbers(self) -> Column: ...
    def keys(self) -> Column: ...
    def finish(self) -> Column:
        """Stop taking records, and return the keys."""
    def take(self, rows: Column | None = None) -> Batch:
        """These keys, or all, each with one record: its states."""

@final
class PartitionTables:
    """A table for each hash partition. Any number of threads may `fold` one round at once."""

    expected_keys: int  # By which a new table is sized.
    is_full: bool  # Then nothing more is folded.
    def __init__(self, operations: _Operations, count: int, room: int, largest: int) -> None:
        """They are full when they take `room` bytes together, or one of them takes `largest`."""
    @property
    def nbytes(self) -> int: ...
    @property
    def has_unclaimed(self) -> bool: ...
    def begin_round(self, parcels: Iterable[Parcels]) -> None: ...
    def end_round(self) -> None: ...
    def fold(self) -> tuple[int, Slices] | None:
        """Claim partitions until none is left. If they are full, return one, with what it lacks."""
    def pop(self, partition: int) -> FoldTable | None: ...
    def clear(self) -> None: ...

@type_check_only
class _Listener(Protocol):
    def hand_in(self, lane: Lane) -> None:
        """The lane holds as much as it may."""

@final
class Lane(Operator):
    """One thread's way into a fold. `_kernels/hash/lane.pyx` says what it does."""

    listener: _Listener  # With IN_TURN, also told `begin_piece(lane, position)`.
    highest_limit: int  # Up to which a table that meets many repeats may outgrow `limit`.
    most_held: int  # The bytes of parcels and held rows at which it hands in. At first, a page.
    passes_on: bool  # Whether another lane follows it.
    def __init__(
        self,
        operations: _Operations,
        codec: KeyCodec,
        keys: Sequence[tuple[int, Kind]],
        values: Sequence[int],
        order: Order,
        limit: int,
        dealing: tuple[int, int, int, list[Buffer]],
    ) -> None:
        """`keys` and `values` are positions in a chunk. `limit` is the bytes of its own table.

        `dealing` is the number of partitions; a level, which picks the hash; the size of a page;
        and a list that holds pages until they are used again.
        """
    @property
    def table(self) -> FoldTable: ...
    @property
    def is_dealing(self) -> bool: ...
    def start_dealing(self) -> None:
        """Deal all that it has, and every row from now on."""
    def deal_slices(self, slices: Slices) -> None: ...
    def take_parcels(self) -> Parcels | None: ...
    def fold_held(self, shared: FoldTable) -> None:
        """Fold the rows that it holds for its turn. `shared` must be the same table each time."""

@final
class NumberIdentities(Operator):
    """Adds two columns of integers, which are the same where the numbers at `position` are."""

    def __init__(self, position: int, wide: dict[Any, int]) -> None: ...

def fold_groups(
    batch: Batch,
    operations: _Operations,
    earlier: Sequence[Column] | None = None,
    merging: bool = False,
) -> list[Column]:
    """Fold each key's values in order. The first key starts from the states in `earlier`."""

def deviations(states: Column, counts: Column) -> Column:
    """The sample standard deviation from each MOMENTS; missing with fewer than two values."""
