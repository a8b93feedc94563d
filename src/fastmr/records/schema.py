"""How records are kept between the map and the reduce: keys that memcmp orders, and values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from fastmr import _core
from fastmr._core import Batch, Column, KeyCodec, Kind
from fastmr.errors import JobError
from fastmr.records.shape import TEXT_KINDS, Records, Shape
from fastmr.tuples import NamedTuple


class Comparator(Protocol):
    def sort_keys(self, records: Records) -> Column:
        """Bytes that order, and tie, as the records' text keys should."""


class Ordering(NamedTuple):
    """How a job sorts and groups its keys."""

    descending: bool | tuple[int, ...] = False
    group_fields: int | None = None  # How many of the first key fields make a group.
    comparator: Comparator | None = None


class Groups(NamedTuple):
    """A batch as a reducer sees it. Neighbouring keys with one name are one group."""

    names: Column
    keys: Sequence[Column]
    bounds: Column
    values: Sequence[Column]


class Schema:
    """Encodes records of one shape, and decodes their batches.

    A comparator's sort keys cannot be turned back into the keys, so with one, each record carries
    its real key as a last value.
    """

    def __init__(self, shape: Shape, ordering: Ordering) -> None:
        fields = shape.key.fields
        descending = ordering.descending
        reversed_fields = (
            range(len(fields) * descending) if isinstance(descending, bool) else descending
        )
        for option, needed in (
            ("descending", max(reversed_fields, default=-1) + 1),
            ("group_fields", ordering.group_fields or 0),
        ):
            if needed > len(fields):
                raise JobError(
                    f"{option} names key field {needed - 1}, but keys have {len(fields)}",
                    "key fields count from 0; a mapper gives several by yielding a tuple",
                )
        if ordering.comparator and (reversed_fields or ordering.group_fields):
            raise JobError("a key comparator cannot be combined with descending or group_fields")
        self.shape = shape
        self.ordering = ordering
        self.group_fields = ordering.group_fields or len(fields)
        self.key_fields = [
            (field.kind, i in reversed_fields, field.nullable, field.scale)
            for i, field in enumerate(fields)
        ]
        self.codec = KeyCodec(self.key_fields)

    @property
    def groups_whole_keys(self) -> bool:
        return self.group_fields == len(self.shape.key.fields)

    def ungrouped(self) -> Schema:
        """The schema as a combiner sees it."""
        if self.groups_whole_keys:
            return self
        return Schema(self.shape, self.ordering._replace(group_fields=None))

    def encode(self, records: Records) -> tuple[Column, Sequence[Column]]:
        keys = self.codec.encode(records.keys)
        if self.ordering.comparator is None:
            return keys, records.values
        return self.ordering.comparator.sort_keys(records), [
            *records.values,
            keys.viewed_as(Kind.RAW),
        ]

    def keys_alone(self, keys: Column) -> Records:
        """Encoded keys as records without their values."""
        return Records(self.shape, self.codec.decode(keys), (), len(keys))

    def groups(self, batch: Batch) -> Groups:
        if self.ordering.comparator is None:
            names = self.codec.prefixes(batch.keys, self.group_fields)
            return Groups(names, self.codec.decode(batch.keys), batch.bounds, batch.values)
        *values, keys = batch.values
        if len(batch) == batch.records:
            return Groups(batch.keys, self.codec.decode(keys), batch.bounds, values)
        names = batch.keys.take(batch.key_of_each_record())
        return Groups(names, self.codec.decode(keys), Column.counting(batch.records + 1), values)

    def records(self, batch: Batch) -> Records:
        _, keys, bounds, values = self.groups(batch)
        if len(bounds) - 1 != batch.records:
            rows = batch.key_of_each_record()
            keys = [column.take(rows) for column in keys]
        return Records(self.shape, keys, values, batch.records)

    def by_group(self, batch: Batch) -> tuple[list[Column], Batch]:
        """The fields that name each group, and a batch that has one key for each."""
        if self.ordering.comparator is not None:  # Hadoop's key object ends as the last one read.
            *values, keys = batch.values
            last = Column.of(Kind.INDEX, [stop - 1 for stop in batch.bounds.to_list()[1:]])
            return self.codec.decode(keys.take(last)), Batch(batch.keys, batch.bounds, values)
        if self.groups_whole_keys:
            return self.codec.decode(batch.keys), batch
        grouped = self._regrouped(batch)
        return self.codec.decode(grouped.keys, self.group_fields), grouped

    def count_groups(self, batch: Batch) -> int:
        return len(batch if self.groups_whole_keys else self._regrouped(batch))

    def _regrouped(self, batch: Batch) -> Batch:
        names = self.codec.prefixes(batch.keys, self.group_fields)
        return Batch(names, batch.bounds, batch.values).coalesced()

    def hadoop_sizes(self, batch: Batch) -> tuple[Column, Column, Column]:
        """The size in Hadoop of each key, where its records begin, and the size of each value."""
        _, keys, bounds, values = self.groups(batch)
        key_sizes = self.shape.key.sizes(keys, len(bounds) - 1)
        return key_sizes, bounds, self.shape.value.sizes(values, batch.records)


def keys_as_text(records: Records) -> Column:
    """The keys as one column of Text, as they would print."""
    keys = records.keys
    return keys[0] if len(keys) == 1 and keys[0].kind in TEXT_KINDS else _core.as_text(keys)
