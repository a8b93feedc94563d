"""Joining a table to others. A small one is held in memory, and a large one is shuffled."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

from fastmr.conf import Conf
from fastmr.errors import JobError
from fastmr.formats.resolve import open_input
from fastmr.formats.source import Input, Source
from fastmr.storage import base_name
from fastmr.storage.files import ScratchSpace

Joins: TypeAlias = "Join | Sequence[Join] | None"


class Join:
    """Add the columns of `other`, which is any table, to each row that has the same key.

    `on` is a column's name, a list of names, or a dict from the input's names to those in `other`.
    A row with no match is left out or, if `how` is "left", kept with those columns missing. A row
    with several matches comes once for each, and a missing key matches nothing.

    >>> from fastmr import select
    >>> prices = Join({"item": ["chai", "dosa"], "price": [15, 60]}, on="item")
    >>> [row for _, row in select({"item": ["dosa", "idli"]}, join=prices)]
    [('dosa', 60)]
    """

    def __init__(
        self,
        other: Any,
        on: str | Sequence[str] | Mapping[str, str],
        how: Literal["inner", "left"] = "inner",
    ) -> None:
        listed = on if isinstance(on, (list, tuple, Mapping)) else [on]
        pairs = list(on.items()) if isinstance(on, Mapping) else [(name, name) for name in listed]
        if not pairs or not all(isinstance(name, str) for pair in pairs for name in pair):
            raise JobError(
                f"a join's `on` must name columns, not {on!r:.60}",
                'write on="id", on=["store", "day"], or on={"product_id": "id"} for other names',
            )
        if how not in ("inner", "left"):
            raise JobError(f'a join\'s `how` must be "inner" or "left", not {how!r:.60}')
        self.other = other
        self.on = pairs
        self.how = how

    def __repr__(self) -> str:
        return f"Join({self.other!r:.80}, on={dict(self.on)!r}, how={self.how!r})"


def joined(input: Any, joins: Joins) -> Any:
    """An input that has the joined tables' columns too."""
    listed = list(joins) if isinstance(joins, (list, tuple)) else [] if joins is None else [joins]
    if not all(isinstance(join, Join) for join in listed):
        raise JobError(
            f"join must be a Join or a list of them, not {joins!r:.60}",
            'write, say, join=fastmr.Join("products.csv", on="product_id")',
        )
    return _Joined(input, listed) if listed else input


class _Joined(Input):
    def __init__(self, first: Any, joins: Sequence[Any]) -> None:
        self._first = first
        self._joins = joins

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        from fastmr.queries.joined_source import JoinedSource

        source, labels = open_input(self._first, True, conf, scratch), list[str]()
        for number, join in enumerate(self._joins, 1):
            other = open_input(join.other, True, conf, scratch)
            label = _name_of(join.other) or f"table {number + 1}"
            labels.append(f"{label} (join {number})" if label in labels else label)
            source = JoinedSource(source, other, join.on, join.how == "left", labels[-1])
        return source


def _name_of(given: Any) -> str:
    paths = getattr(given, "paths", given) if isinstance(given, Input) else given
    first = paths[0] if isinstance(paths, (list, tuple)) and paths else paths
    return base_name(os.fspath(first).rstrip("/")) if isinstance(first, (str, os.PathLike)) else ""
