"""A reducer whose keys are JSON text, grouped as mrjob groups them.

Hadoop sorts the text. mrjob decodes each key, and takes neighbours that are equal in Python for one
key, even if their text differs, as that of 1 and 1.0 does.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

from fastmr._core import Batch, Column, Kind
from fastmr.records.schema import Groups, Schema
from fastmr.records.types import Declared
from fastmr.steps.base import Gathered, Stretch
from fastmr.steps.python.functions import PythonReducer

_MARKS = (".0", "e+", "true", "false", "{")  # One is in any key that has another spelling.


class JsonKeyReducer(PythonReducer):
    cost = 10  # Each value is decoded.

    def __init__(self, step: Any) -> None:
        super().__init__(step, Declared())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"shortcut": None}  # Only the planner needs it.

    def regrouped(
        self, stretches: Iterator[Stretch], schema: Schema | None
    ) -> tuple[Iterator[Stretch], Schema | None]:
        if schema is None:
            return stretches, schema
        named = _ByDecodedKey(schema.shape, schema.ordering)
        batches = (batch for stretch in stretches if len(batch := stretch.gather()))
        first = next(batches, None)
        if hasattr(self.step, "has_input"):
            self.step.has_input = first is not None
        return _joined(chain([first] * (first is not None), batches), named), named


def _joined(batches: Iterator[Any], schema: _ByDecodedKey) -> Iterator[Stretch]:
    batch: Any
    for batch, following in pairwise(chain(batches, [None])):
        continues = following is not None and (
            schema.name_at(batch, batch.records - 1) == schema.name_at(following, 0)
        )
        yield Gathered(batch, continues)


class _ByDecodedKey(Schema):
    def groups(self, batch: Batch) -> Groups:
        groups = super().groups(batch)
        names = groups.keys[0].packed()
        text = bytes(names.values) + b'"'
        are_strings = {*map(text.__getitem__, names.offsets[:-1])} == {ord('"')}
        if not are_strings and any(mark.encode() in text for mark in _MARKS):
            names = Column.of(Kind.TEXT, map(_name, names.to_list()))
        return groups._replace(names=names)

    def name_at(self, batch: Batch, record: int) -> str:
        """Of the first record's key, or of the last's."""
        if self.ordering.comparator is None:
            keys, row = batch.keys, record and len(batch) - 1
        else:
            keys, row = batch.values[-1], record
        return _name(self.codec.decode(keys.slice(row, row + 1))[0][0])


def _name(key: str) -> str:
    """The same text for all keys that are equal in Python.

    >>> _name('[1.0, true, {"b": 2.5, "a": -0.0}]')
    '[1, 1, {"a": 0, "b": 2.5}]'
    """
    if not has_other_spellings(key):
        return key
    return json.dumps(_plainest(json.loads(key)), sort_keys=True)


def has_other_spellings(key: str) -> bool:
    """Whether a key that is equal to this one may have another JSON text."""
    return not key.startswith('"') and any(mark in key for mark in _MARKS)


def _plainest(item: Any) -> Any:
    if isinstance(item, list):
        return list(map(_plainest, item))
    if isinstance(item, dict):
        return {name: _plainest(each) for name, each in item.items()}
    is_whole = isinstance(item, bool) or (isinstance(item, float) and item.is_integer())
    return int(item) if is_whole else item
