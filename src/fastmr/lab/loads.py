"""What each reducer receives, and the arithmetic that finds it for many counts at once."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence
from math import lcm
from typing import TYPE_CHECKING, Any, NamedTuple

from fastmr import _loads

if TYPE_CHECKING:
    import pyarrow as pa

# A record costs a reducer about as much as moving this many bytes. Work is measured in bytes, so
# that many small records and a few large ones can be compared.
RECORD_OVERHEAD = 100
# At 24 bytes a cell, a larger table falls out of the cache, which costs more than it saves.
_MAX_CELLS = 50_000
_CANDIDATE_MODULI = 64  # Keeps planning linear in a sweep of thousands of counts.


class Loads(NamedTuple):
    """Each reducer's distinct keys, records and serialized bytes, in part order.

    The lists are empty with 0 reducers. They are also empty if the partitioner rejects the count,
    and `rejected` then says why.
    """

    reducers: int
    keys: list[int]
    records: list[int]
    bytes: list[int]
    rejected: str | None = None

    @classmethod
    def from_cells(cls, cells: array[int]) -> Loads:
        keys, records, sizes = (cells[field::3].tolist() for field in range(3))
        return cls(len(keys), keys, records, sizes)

    @property
    def heaviest(self) -> int:
        """The most records that any reducer gets."""
        return max(self.records, default=0)

    @property
    def mean(self) -> float:
        return sum(self.records) / (self.reducers or 1)

    @property
    def imbalance(self) -> float:
        """The most records that a reducer gets, divided by the mean. Even loads give 1."""
        return imbalance_of(self.records)

    @property
    def byte_imbalance(self) -> float:
        return imbalance_of(self.bytes)

    @property
    def work(self) -> list[int]:
        """Each reducer's bytes and records as one figure, on which all advice is based."""
        return list(map(work_of, self.records, self.bytes))

    @property
    def work_imbalance(self) -> float:
        return imbalance_of(self.work)

    @property
    def is_skewed_by_bytes(self) -> bool:
        """Whether the record counts alone would make the loads look more even than they are."""
        return self.work_imbalance > 1.1 * self.imbalance

    @property
    def empty(self) -> int:
        """How many reducers get nothing, and write an empty part."""
        return self.records.count(0)

    def to_dict(self) -> dict[str, Any]:
        if self.rejected:
            return {"reducers": self.reducers, "records": None, "rejected": self.rejected}
        derived = ("heaviest", "mean", "imbalance", "byte_imbalance", "empty")
        return self._asdict() | {name: getattr(self, name) for name in derived}

    def to_arrow(self) -> pa.Table:
        """A row for each reducer: reducers, part, keys, records, bytes."""
        import pyarrow as pa

        parts = len(self.records)
        columns = [[self.reducers] * parts, range(parts), self.keys, self.records, self.bytes]
        names = ["reducers", "part", "keys", "records", "bytes"]
        return pa.table([pa.array(column, pa.int64()) for column in columns], names)


def work_of(records: int, size: int) -> int:
    return size + RECORD_OVERHEAD * records


def imbalance_of(loads: Sequence[int]) -> float:
    return max(loads) * len(loads) / sum(loads) if any(loads) else 1.0


def new_cells(modulus: int) -> array[int]:
    """Zeroed keys, records and bytes for each remainder of `modulus`."""
    return array("q", [0]) * (3 * modulus)


def wrapped(cells: array[int], reducers: int) -> Loads:
    """The loads for a count that divides the modulus of `cells`."""
    fewer = new_cells(reducers)
    _loads.wrap(cells, fewer)
    return Loads.from_cells(fewer)


def shared_moduli(counts: Iterable[int], num_keys: int) -> dict[int, list[int]]:
    """Group reducer counts under common multiples, so that one pass over the keys serves a group.

    A hash modulo 12 tells the hash modulo 2, 3, 4 and 6 too. Some 44 passes cover 1 to 256.

    >>> shared_moduli(range(1, 8), num_keys=400)
    {42: [7, 6, 3, 2, 1], 20: [5, 4]}
    """
    limit = min(_MAX_CELLS, num_keys // 8)  # Wrapping the cells must cost less than a pass.
    moduli: list[int] = []
    groups: list[list[int]] = []
    for count in sorted(counts, reverse=True):
        recent = range(len(moduli) if count > limit else 0, len(moduli))[-_CANDIDATE_MODULI:]
        grown = ((lcm(moduli[group], count), group) for group in recent)
        fits = [(modulus // moduli[group], group) for modulus, group in grown if modulus <= limit]
        if fits:
            factor, group = min(fits)
            moduli[group] *= factor
            groups[group].append(count)
        else:
            moduli.append(count)
            groups.append([count])
    shared: dict[int, list[int]] = {}
    for modulus, members in zip(moduli, groups, strict=True):
        shared.setdefault(modulus, []).extend(members)
    return shared
