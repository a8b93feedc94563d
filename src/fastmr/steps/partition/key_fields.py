"""Hadoop's KeyFieldBasedPartitioner and KeyFieldBasedComparator, set up from a job's properties."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from fastmr import _key_fields
from fastmr.conf import Conf, java_class_error
from fastmr.errors import JobError, clipped

if TYPE_CHECKING:
    from fastmr._core import Column

PARTITIONER_CLASS = "mapreduce.job.partitioner.class"
COMPARATOR_CLASS = "mapreduce.job.output.key.comparator.class"
PARTITIONER_OPTIONS = "mapreduce.partition.keypartitioner.options"
COMPARATOR_OPTIONS = "mapreduce.partition.keycomparator.options"
PARTITION_FIELDS = "num.key.fields.for.partition"
_SEPARATOR = "mapreduce.map.output.key.field.separator"
_POSITION = r"([0-9]{1,9})(?:\.([0-9]{1,9}))?([nr]*)"


class Selection(NamedTuple):
    """One `-k` option. Fields and bytes count from 1; a last one of 0 means "to the end"."""

    first_field: int = 1
    first_byte: int = 1
    last_field: int = 0
    last_byte: int = 0
    numeric: bool = False
    reverse: bool = False


class KeyFieldPartitioner(NamedTuple):
    separator: bytes
    selections: tuple[Selection, ...]

    def partitions(self, keys: Column, num_reducers: int) -> Column:
        return _key_fields.field_partitions(keys, self.separator, self.selections, num_reducers)


class KeyFieldComparator(NamedTuple):
    separator: bytes
    selections: tuple[Selection, ...]

    def sort_keys(self, keys: Column) -> Column:
        """Bytes that order, and tie, as `keys` do under this comparator."""
        return _key_fields.sort_keys(keys, self.separator, self.selections)


def partitioner_from(conf: Conf) -> KeyFieldPartitioner | None:
    """The partitioner if `conf` names its class or, naming no class, gives it options."""
    asked = PARTITIONER_OPTIONS in conf or PARTITION_FIELDS in conf
    if not _is_chosen(
        conf, PARTITIONER_CLASS, "KeyFieldBasedPartitioner", "HashPartitioner", asked
    ):
        return None
    if PARTITION_FIELDS in conf:
        fields = conf.integer(PARTITION_FIELDS, 0)
        selections = parse_options(f"-k1,{fields}" if fields > 0 else "")
    else:
        selections = parse_options(conf.get(PARTITIONER_OPTIONS, ""))
    return KeyFieldPartitioner(conf.separator(_SEPARATOR), selections)


def comparator_from(conf: Conf) -> KeyFieldComparator | None:
    """The comparator if `conf` gives it options, and names its class or none."""
    if not _is_chosen(conf, COMPARATOR_CLASS, "KeyFieldBasedComparator", "Text$Comparator", True):
        return None
    selections = parse_options(conf.get(COMPARATOR_OPTIONS, ""))
    return KeyFieldComparator(conf.separator(_SEPARATOR), selections) if selections else None


def _is_chosen(conf: Conf, name: str, wanted: str, default: str, if_unnamed: bool) -> bool:
    if name not in conf:
        return if_unnamed
    package, _, named = conf[name].strip().rpartition(".")
    if named not in (wanted, default) or not package.startswith("org.apache.hadoop."):
        raise java_class_error(conf[name], name, f"of Hadoop's own it has {wanted} and {default}")
    return named == wanted


def parse_options(options: str) -> tuple[Selection, ...]:
    """Read options like those of Unix sort. As in Hadoop, unknown words such as -rn do nothing.

    >>> [tuple(selection) for selection in parse_options("-r -k2.3,2n -k 1")]
    [(2, 3, 2, 0, True, False), (1, 1, 0, 0, False, True)]
    """
    if not options:
        return ()
    words = re.sub(r"(?<!\S)-k\s+", "-k", options).split()
    letters = "".join(word for word in words if word in ("-n", "-r", "-nr"))
    keys = [word for word in words if word.startswith("-k") and word != "-k"]
    return tuple(_selection(key, letters) for key in keys or ["-k1"])


def _selection(key: str, shared_letters: str) -> Selection:
    match = re.fullmatch(f"-k{_POSITION}(?:,{_POSITION})?", key)
    if not match or int(match[1]) < 1 or int(match[2] or 1) < 1:
        raise JobError(
            f'"{clipped(key)}" is not a key-field option',
            hint="write -kFIELD[.BYTE][nr][,FIELD[.BYTE][nr]], counting from 1, as in -k2,2nr",
        )
    field, byte, letters, last_field, last_byte, last_letters = match.groups("")
    letters = letters + last_letters or shared_letters
    positions = int(field), int(byte or 1), int(last_field or 0), int(last_byte or 0)
    return Selection(*positions, numeric="n" in letters, reverse="r" in letters)
