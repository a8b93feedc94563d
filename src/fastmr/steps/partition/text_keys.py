"""The partitioner and the comparators that a job's properties can ask for."""

from __future__ import annotations

from fastmr import _core
from fastmr._core import Column, KeyCodec, Kind
from fastmr.conf import Conf
from fastmr.errors import InputError
from fastmr.records.numbers import as_numbers
from fastmr.records.schema import Comparator, Schema, keys_as_text
from fastmr.records.shape import Records
from fastmr.steps.partition.key_fields import (
    KeyFieldComparator,
    KeyFieldPartitioner,
    comparator_from,
    partitioner_from,
)
from fastmr.steps.partition.partitioners import Partitioner

NUMERIC = "fastmr.sort.numeric"


def comparator_for(conf: Conf) -> Comparator | None:
    if conf.flag(NUMERIC, False):
        return _ByNumber()
    options = comparator_from(conf)
    return options and _KeyFieldOrder(options)


def partitioner_for(conf: Conf) -> Partitioner | None:
    options = partitioner_from(conf)
    return options and _KeyFieldHash(options)


class _KeyFieldHash(Partitioner):
    """Hadoop's KeyFieldBasedPartitioner."""

    def __init__(self, options: KeyFieldPartitioner) -> None:
        self._options = options

    def partitions(self, records: Records, schema: Schema, count: int) -> Column:
        return self._options.partitions(keys_as_text(records), count)


class _KeyFieldOrder:
    def __init__(self, options: KeyFieldComparator) -> None:
        self._options = options

    def sort_keys(self, records: Records) -> Column:
        return self._options.sort_keys(keys_as_text(records))


class _ByNumber:
    """Unlike Hadoop's -n, it reads signs and exponents, and refuses what is no number."""

    def sort_keys(self, records: Records) -> Column:
        numbers = as_numbers(keys_as_text(records), "the key", records.place)
        if numbers.kind == Kind.OBJECT:
            raise InputError("a key has more than 35 digits, which is the limit for a numeric sort")
        return KeyCodec([(Kind.NUMBER, False, True, 0)]).encode([_core.cast(numbers, Kind.NUMBER)])
