"""A mapper whose records come out in another order, and so reach its reducers in another."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from fastmr._core import Column, Kind
from fastmr.records.shape import Records
from fastmr.steps import choose
from fastmr.steps.wrapping import Rewriting


def reordered(mapper: Any, how: str) -> Rewriting:
    """Each batch that `mapper` gives is "reversed" or "shuffled". It reads its input as usual."""
    return Rewriting(choose.mapper(mapper), partial(_reorder, how))


def _reorder(how: str, records: Records) -> Records:
    order = np.arange(records.size, dtype=np.uint32)[::-1].copy()
    if how == "shuffled":
        np.random.default_rng(records.size).shuffle(order)
    rows = Column.wrap(Kind.INDEX, order.data)
    keys = [column.take(rows) for column in records.keys]
    values = [column.take(rows) for column in records.values]
    return Records(records.shape, keys, values, records.size)
