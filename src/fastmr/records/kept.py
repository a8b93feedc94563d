"""Batches of records that a stage has kept, each in memory or in a temporary file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, Protocol, TypeAlias

from fastmr._core import Kind
from fastmr.records.shape import Records, Shape, joined_records, made

_FEW_RECORDS = 2048


class Spilled(Protocol):
    """Records in a file. Calling it reads them."""

    @property
    def shape(self) -> Shape: ...

    @property
    def size(self) -> int: ...

    @property
    def nbytes(self) -> int: ...

    def slice(self, start: int, stop: int) -> Spilled: ...

    def __call__(self) -> Records: ...


Kept: TypeAlias = Records | Spilled


def sliced(batch: Any, start: int, stop: int) -> Any:
    """Some of a kept batch's rows, kept as it is."""
    if not isinstance(batch, Records):
        return batch.slice(start, stop)
    keys, values = ([c.slice(start, stop) for c in side] for side in (batch.keys, batch.values))
    return Records(batch.shape, keys, values, stop - start)


class Batches(Sequence[Records]):
    """Each is read only when it is asked for. A pickle holds them all."""

    def __init__(self, kept: Sequence[Kept]) -> None:
        self.kept = kept

    def __len__(self) -> int:
        return len(self.kept)

    def __getitem__(self, at: Any) -> Any:
        return list(map(made, self.kept[at])) if isinstance(at, slice) else made(self.kept[at])

    def __reduce__(self) -> tuple[Any, ...]:
        return Batches, (self[:],)

    @property
    def held(self) -> int:
        """The bytes of those that are in memory."""
        return sum(batch.nbytes for batch in self.kept if isinstance(batch, Records))


def fewer(batches: Iterable[Kept]) -> Iterator[Kept]:
    """Join small neighbours that are alike, as a job with many reducers leaves them."""
    for are_small, some in groupby(batches, lambda batch: batch.size < _FEW_RECORDS):
        if are_small:
            yield from joined_where_alike(map(made, some))
        else:
            yield from some


def joined_where_alike(batches: Iterable[Records]) -> Iterator[Records]:
    def likeness(records: Records) -> object:
        kinds = [column.kind for column in (*records.keys, *records.values)]
        return Kind.OBJECT not in kinds and (records.shape, kinds)

    for are_alike, group in groupby(batches, likeness):
        neighbours = list(group)
        yield from [joined_records(neighbours)] if are_alike else neighbours
