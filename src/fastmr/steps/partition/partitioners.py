"""Which reducer each record goes to."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from fastmr import _core
from fastmr._core import Column, KeyCodec, KeyOrder, Kind
from fastmr.errors import JobError
from fastmr.formats.source import ColumnRef
from fastmr.records.numbers import DOUBLE_SCALE, as_numbers
from fastmr.records.schema import Schema
from fastmr.records.shape import TEXT_KINDS, Records, Side
from fastmr.steps.base import Runs


class Partitioner(ABC):
    runs: Runs = "native"
    by_key = True  # If so, it is shown each distinct key once, with no value.
    sees_order = False  # Whether a record's partition depends on those before it.
    needs_sample = False

    @abstractmethod
    def partitions(self, records: Records, schema: Schema, count: int) -> Column:
        """An INDEX below `count` for each record. It is not called when there is one reducer."""

    def for_task(self) -> Partitioner:
        """If it `sees_order`: a copy that has seen no record."""
        return self

    def fitted(self, sample: Column, count: int) -> Partitioner:
        """If it `needs_sample`: the partitioner to use, given some encoded keys."""
        return self


class ByHash(Partitioner):
    """Hadoop's HashPartitioner."""

    def partitions(self, records: Records, schema: Schema, count: int) -> Column:
        return _core.partitions_of(self.hashes(records), count)

    def hashes(self, records: Records) -> Column:
        return records.shape.key.hashes(records.keys)


class ByFields(ByHash):
    """The Text hash of some fields of a tuple key, counted from 0, with tabs between them."""

    def __init__(self, *fields: int | Iterable[int]) -> None:
        self.fields = [i for f in fields for i in (f if isinstance(f, Iterable) else [f])]
        if not self.fields or not all(isinstance(i, int) and i >= 0 for i in self.fields):
            raise JobError("ByFields needs one or more positions in the key, counted from 0")

    def hashes(self, records: Records) -> Column:
        chosen = [_field(records.keys, records.shape.key, i) for i in self.fields]
        return _core.hadoop_hashes([_core.as_text(chosen)])


class ByGroup(ByFields):
    """The default for a job with `group_fields`: the whole key's hash would scatter a group."""

    def hashes(self, records: Records) -> Column:
        is_whole_key = len(self.fields) >= len(records.keys)
        return ByHash.hashes(self, records) if is_whole_key else super().hashes(records)


class ByRanges(Partitioner):
    """Bands of one field: the partition is how many `boundaries` are at or below it.

    The field is `key` of the key or, if given, `value` of the value: a position in a tuple or in
    tab-separated text, or a column's name. Bands beyond the last reducer start again from 0, and
    a missing value is in the last band.
    """

    def __init__(
        self, boundaries: Iterable[Any], *, key: ColumnRef = 0, value: ColumnRef | None = None
    ) -> None:
        self.boundaries = list(boundaries)
        self.key, self.value = key, value
        self.by_key = value is None
        kinds = {_core.kind_of(boundary) for boundary in self.boundaries}
        is_numeric = kinds <= {Kind.INT64, Kind.FLOAT64, Kind.NUMBER}
        if not self.boundaries or Kind.OBJECT in kinds or (len(kinds) > 1 and not is_numeric):
            raise JobError("ByRanges needs boundaries that are all numbers, all text or all dates")
        self._kind = Kind.FLOAT64 if Kind.FLOAT64 in kinds else max(kinds)
        self._is_numeric = is_numeric
        _require_rising(self._encoded(self._kind, self.boundaries), "ByRanges")

    def _encoded(self, kind: Kind, values: Iterable[Any] | Column) -> Column:
        column = values if isinstance(values, Column) else Column.of(kind, values)
        return KeyCodec([(kind, False, True, 0)]).encode([column])

    def partitions(self, records: Records, schema: Schema, count: int) -> Column:
        if self.value is None:
            column = _field(records.keys, records.shape.key, self.key)
        else:
            column = _field(records.values, records.shape.value, self.value)
        kind, boundaries = self._kind, self.boundaries
        try:
            if self._is_numeric:
                column = as_numbers(column, "the field for ByRanges", records.place)
                if kind == Kind.FLOAT64 or not _is_exact(column):
                    kind, boundaries = Kind.FLOAT64, [float(number) for number in boundaries]
                elif column.kind == Kind.NUMBER:
                    kind = Kind.NUMBER
                column = _core.cast(column, kind)
            elif column.kind == Kind.OBJECT:
                column = Column.of(kind, column.to_list())
            bands = _core.count_not_above(
                self._encoded(kind, boundaries), self._encoded(kind, column)
            )
        except TypeError:
            raise JobError("the field for ByRanges is not of its boundaries' type") from None
        return _core.partitions_of(bands, count)


class TotalOrder(Partitioner):
    """Parts that are sorted from first to last: Hadoop's TotalOrderPartitioner.

    `boundaries` are the first keys of all parts but the first. Without them, the mapper is run
    over a fixed sample of the input to find keys that make the parts even.
    """

    def __init__(self, boundaries: Iterable[Any] | None = None) -> None:
        self.boundaries = None if boundaries is None else list(boundaries)
        self.needs_sample = boundaries is None
        self._sampled: Column | None = None

    def fitted(self, sample: Column, count: int) -> Partitioner:
        from bisect import bisect_right

        order = KeyOrder(sample)
        firsts, cuts, key = order.firsts.values, list[int](), 0
        keys = range(len(firsts) - 1)
        while keys and len(cuts) < count - 1:
            end = firsts[key] + (len(sample) - firsts[key]) / (count - len(cuts))
            # Cut before the first key that would leave the part further from its share.
            key = bisect_right(keys, end, key + 1, key=lambda k: (firsts[k] + firsts[k + 1]) / 2)
            if key == len(keys):
                break
            cuts.append(order.rows[firsts[key]])
        fitted = TotalOrder([])
        fitted._sampled = sample.take(Column.of(Kind.INDEX, cuts)).packed()
        return fitted

    def partitions(self, records: Records, schema: Schema, count: int) -> Column:
        boundaries = self._given(schema, count) if self._sampled is None else self._sampled
        return _core.count_not_above(boundaries, schema.encode(records)[0])

    def _given(self, schema: Schema, count: int) -> Column:
        keys, side = self.boundaries or [], schema.shape.key
        if len(keys) != count - 1:
            raise JobError(
                f"TotalOrder has {len(keys)} boundaries, but {count} reducers need {count - 1}"
            )
        try:
            fields = zip(*(keys if side.as_tuple else [(key,) for key in keys]), strict=True)
            columns = [Column.of(kind, f) for kind, f in zip(side.kinds, fields, strict=True)]
        except (TypeError, ValueError, OverflowError):
            raise JobError("the boundaries of TotalOrder are not of the keys' type") from None
        encoded, _ = schema.encode(Records(schema.shape, columns, (), len(keys)))
        _require_rising(encoded, "TotalOrder")
        return encoded


def _is_exact(numbers: Column) -> bool:
    if numbers.kind == Kind.NUMBER:
        return _core.largest_scale(numbers) != DOUBLE_SCALE
    return numbers.kind in (Kind.INT32, Kind.INT64)


def _require_rising(keys: Column, name: str) -> None:
    ranks = _core.count_not_above(keys, keys).to_list()
    if KeyOrder(keys).rows.to_list() != list(range(len(keys))) or len(set(ranks)) < len(keys):
        raise JobError(f"the boundaries of {name} must rise strictly, in the keys' sort order")


def _field(columns: Sequence[Column], side: Side, wanted: ColumnRef) -> Column:
    """One field of a side that is several columns, a Python tuple or tab-separated text."""
    names = [field.name for field in side.fields]
    if isinstance(wanted, str) and wanted in names:
        return columns[names.index(wanted)]
    if isinstance(wanted, int) and len(columns) == 1 and not side.as_tuple:
        (column,) = columns
        if column.kind == Kind.OBJECT:
            if (items := _core.tuple_item(column, wanted)[0]) is not None:
                return items
            column = _core.as_text(columns)
        if column.kind in TEXT_KINDS:
            rest = _core.cut_at(column, b"\t", wanted)[1] if wanted else column
            return _core.cut_at(rest, b"\t")[0].with_validity(column.validity)
    if isinstance(wanted, int) and 0 <= wanted < len(columns):
        return columns[wanted]
    raise JobError(f"the partitioner reads field {wanted!r}, but the fields are {names}")
