"""Columns whose values have an order of their own: pandas' ordered Categorical, Polars' Enum."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from fastmr._core import Column, Kind
from fastmr.errors import JobError, clipped
from fastmr.records.arrow import from_arrow, to_arrow, without_views
from fastmr.records.shape import Field


def is_ordered(given: pa.DataType | None) -> bool:
    return given is not None and pa.types.is_dictionary(given) and bool(given.ordered)


def categories_of(chunks: Iterable[pa.DictionaryArray]) -> tuple[Any, ...]:
    """The order that the chunks agree on, or nothing if they do not."""
    orders = {tuple(chunk.dictionary.to_pylist()) for chunk in chunks}
    longest = max(orders, key=len, default=())
    for order in orders:
        rest = iter(longest)
        if not all(value in rest for value in order):
            return ()
    return longest


def rank_of(value: Any, field: Field) -> int:
    categories = _agreed(field)
    if value not in categories:
        raise JobError(
            f'{value!r:.60} is not a category of column "{clipped(field.name)}"',
            f"its categories are {categories!r:.200}",
        )
    return categories.index(value)


def ranks_of(column: Column, field: Field) -> Column:
    """Each value's place among the categories."""
    import pyarrow.compute as pc

    plain = field._replace(arrow=without_views(field.arrow))
    values = to_arrow(column, plain)
    if values.null_count == len(values):
        return Column.counting(len(values), 0, 0).with_validity(bytes(len(values)))
    return from_arrow(pc.index_in(values, pa.array(_agreed(field), values.type)), Kind.INT64)


def _agreed(field: Field) -> tuple[Any, ...]:
    if not field.categories:
        raise JobError(
            f'the parts of column "{clipped(field.name)}" do not agree on an order of categories',
            "give all of them the same categories, or cast the column to text",
        )
    return field.categories
