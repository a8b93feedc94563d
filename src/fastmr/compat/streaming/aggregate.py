"""`-reducer aggregate`: a mapper writes `Type:id<TAB>value`, and the type says how to reduce."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from fastmr import _core, java
from fastmr._core import Column, Kind
from fastmr.errors import JobError, clipped
from fastmr.steps.python.functions import stateless
from fastmr.steps.task import current_task

_Texts = Iterable[str]


class _Aggregator(NamedTuple):
    result: Callable[[_Texts], str]
    combined: Callable[[_Texts], _Texts] | None = None  # None: a combiner writes the result too.


@stateless
def reducer(key: str, values: _Texts) -> Iterator[tuple[str, str]]:
    aggregator, name = _aggregator(key)
    yield name, aggregator.result(values)


@stateless
def combiner(key: str, values: _Texts) -> Iterator[tuple[str, str]]:
    result, combined = _aggregator(key)[0]
    for value in combined(values) if combined else [result(values)]:
        yield key, value


def _aggregator(key: str) -> tuple[_Aggregator, str]:
    kind, colon, name = java.decode(key).partition(":")
    if not colon or kind.lower() not in _BY_LOWER_NAME:
        raise JobError(
            f'-reducer aggregate cannot take the key "{clipped(key)}"',
            f"have the mapper write TYPE:name, where TYPE is one of {', '.join(_AGGREGATORS)}",
        )
    return _BY_LOWER_NAME[kind.lower()], name


def _double_text(number: float) -> str:
    return str(_core.as_text([Column.of(Kind.FLOAT64, [number])])[0])


def _added(numbers: Iterable[float]) -> float:
    total = 0.0
    for number in numbers:  # Since Python 3.12, `sum` rounds less often than Java does.
        total += number
    return total


def _of_longs(reduce: Callable[[Iterable[int]], int], values: _Texts) -> str:
    return str(java.to_long(reduce(map(java.parse_long, values))))


def _of_strings(choose: Callable[..., str], values: _Texts) -> str:
    return choose(map(java.decode, values), key=java.sort_key)


def _distinct(values: _Texts) -> list[str]:
    return sorted(set(map(java.decode, values)), key=java.sort_key)


def _distinct_count(values: _Texts) -> str:
    most, seen = current_task().conf.integer("aggregate.max.num.unique.values", 0), set[str]()
    for value in values:
        seen.add(java.decode(value))
        if 0 < most < len(seen):  # Hadoop stops only once it has one too many.
            break
    return str(len(seen))


def _item_counts(values: _Texts) -> Counter[str]:
    counts = Counter[str]()
    for value in map(java.decode, values):
        item, tab, count = value.rpartition("\t")
        counts[item if tab else value] += java.parse_long(count) if tab else 1
    return counts


def _item_totals(values: _Texts) -> list[str]:
    counts = _item_counts(values)
    return [f"{item}\t{java.to_long(counts[item])}" for item in sorted(counts, key=java.sort_key)]


def _histogram(values: _Texts) -> str:
    counts = sorted(map(java.to_long, _item_counts(values).values()))
    mean = float(java.to_long(sum(counts))) / len(counts)
    deviation = math.sqrt(_added((count - mean) * (count - mean) for count in counts) / len(counts))
    figures = len(counts), counts[0], counts[len(counts) // 2], counts[-1]
    return "\t".join([*map(str, figures), _double_text(mean), _double_text(deviation)])


_AGGREGATORS = {
    "LongValueSum": _Aggregator(partial(_of_longs, sum)),
    "LongValueMax": _Aggregator(partial(_of_longs, max)),
    "LongValueMin": _Aggregator(partial(_of_longs, min)),
    "DoubleValueSum": _Aggregator(lambda v: _double_text(_added(map(java.parse_double, v)))),
    "StringValueMax": _Aggregator(partial(_of_strings, max)),
    "StringValueMin": _Aggregator(partial(_of_strings, min)),
    "UniqValueCount": _Aggregator(_distinct_count, _distinct),
    "ValueHistogram": _Aggregator(_histogram, _item_totals),
}
_BY_LOWER_NAME = {name.lower(): aggregator for name, aggregator in _AGGREGATORS.items()}
