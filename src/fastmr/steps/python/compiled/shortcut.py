"""Folding a job whose values travel as text, on the bet that they are all integers.

Such a job offers a mapper and a reducer that leave the values as they are. They give the same
output only if the values then fold, since a sort would see that the records' sizes have changed.
"""

from __future__ import annotations

import copy
from typing import Any

from fastmr.steps.base import ReduceStep
from fastmr.steps.python.compiled.folding import Cut, Total, cut
from fastmr.steps.python.functions import BoundPythonMapper, PythonReducer
from fastmr.steps.python.trial import Trial

_SAMPLED_ROWS = 20


def shortened(
    trial: Trial, combiner: ReduceStep | None, reducer: ReduceStep
) -> tuple[Trial, ReduceStep] | None:
    """A trial of the other mapper, and the other reducer, which needs no combiner."""
    plain = trial.mapper
    if not (isinstance(plain, BoundPythonMapper) and isinstance(reducer, PythonReducer)):
        return None
    offer = reducer.shortcut
    if offer is None or offer.usual != (plain.step, combiner):
        return None
    mapper = copy.copy(plain)
    mapper.step = offer.mapper
    other = Trial(trial.reader, mapper, trial.splits, trial.new_task().conf, 1)
    sample = other.output(_SAMPLED_ROWS) or other.output()
    value = sample.values[0][0] if sample else None
    width = len(value) if type(value) is tuple else None
    if not all(type(item) is int for item in (value if width else [value])):  # type: ignore[union-attr]
        return None
    whole = cut(offer.reducer.step, width)
    if whole is None or (offer.combiner and not _absorbs(whole, cut(offer.combiner, width))):
        return None
    return other, offer.reducer


class _Total:
    """Stands for one of a combiner's totals. It can be added to zero, and nothing else."""

    def __init__(self, total: Total) -> None:
        self.total = total

    def __radd__(self, other: object) -> Any:
        return self if type(other) is int and other == 0 else NotImplemented

    __add__ = __radd__

    def __eq__(self, other: object) -> bool:
        raise TypeError

    def __bool__(self) -> bool:
        raise TypeError


def _absorbs(reducer: Cut, combiner: Cut | None) -> bool:
    """Whether the reducer's totals are the same with the combiner as without it."""
    if combiner is None or not combiner.gives_totals:
        return False
    try:
        [(_, value)] = combiner.rest(None, tuple(map(_Total, combiner.totals)))
    except TypeError:
        return False
    items: dict[int | None, Any]
    items = dict(enumerate(value)) if isinstance(value, tuple) else {None: value}
    return not reducer.counts and all(
        getattr(items[item], "total", None) == (name, item) for name, item in reducer.totals[1:]
    )
