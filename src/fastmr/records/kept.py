"""Batches of records that a stage has kept, each in memory or in a temporary file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

from fastmr.records.shape import Records, Shape, made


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
