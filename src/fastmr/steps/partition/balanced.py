"""Partitioners that send listed keys where they are told, and hash the rest."""

from __future__ import annotations

import copy
from array import array
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple, Protocol

from fastmr import _core, _loads
from fastmr._core import Column, Kind
from fastmr.errors import JobError
from fastmr.records.schema import Schema, keys_as_text
from fastmr.records.shape import Records
from fastmr.steps.partition.partitioners import ByFields, ByHash, Partitioner

# With few keys for each reducer there are no light ones to fill the gaps, and swaps close them.
_FEW_KEYS_EACH = 50
_MOST_KEYS_TO_EXCHANGE = 2000  # The search is quadratic.


class Weights(NamedTuple):
    """Keys as they print, heaviest first, and the weight of each."""

    keys: Column
    weights: Column


class Weighed(Protocol):
    @property
    def weights(self) -> Weights: ...


def printed(keys: Sequence[object]) -> Column:
    return _core.as_text([Column.of(Kind.OBJECT, keys)])


class _Listed(Partitioner):
    """Keys are matched by how they print, so one list serves however a job types them."""

    def __init__(self, keys: Column, hashing: ByHash) -> None:
        self._keys = keys.packed()
        self.hashing = hashing
        self._index: _loads.KeyIndex | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_index": None}

    def _route(self, records: Records, schema: Schema, count: int, *routes: Any) -> Column:
        self._index = self._index or _loads.KeyIndex(self._keys.values, self._keys.offsets)
        hashing = self.hashing
        if fields := schema.ordering.group_fields:  # A reducer must see each group whole.
            hashing = ByFields(range(fields))
        hashed = hashing.partitions(records, schema, count)
        texts = keys_as_text(records._replace(keys=records.keys[:fields])).packed()
        parts = self._index.route(texts.values, texts.offsets, hashed.values, *routes)
        return Column.wrap(Kind.INDEX, parts)


class Balanced(_Listed):
    """Keeps each key whole, and gives the heaviest first to the lightest reducer so far.

    `weights` is a profile of the job, or a mapping from keys to their expected records. Other keys
    go where Hadoop's hash sends them. With `group_fields`, the keys meant are those fields.

    >>> from fastmr import Count, Job, Words
    >>> job = Job(Words(), Count(), partitioner=Balanced({"a": 2, "c": 1, "e": 1}), num_reducers=2)
    >>> [task.records for task in job.run([(0, "a a c e")]).tasks if task.phase == "reduce"]
    [2, 2]
    """

    def __init__(self, weights: Weighed | Weights | Mapping[Any, float]) -> None:
        given = getattr(weights, "weights", None)
        if not isinstance(given, Weights):
            given = weights if isinstance(weights, Weights) else _from_mapping(weights)
        super().__init__(given.keys, ByHash())
        self._weights = given.weights
        self._placed: tuple[int, array[int]] = (0, array("I"))

    def __repr__(self) -> str:
        return f"Balanced(<{len(self._keys):,} keys>)"

    def partitions(self, records: Records, schema: Schema, count: int) -> Column:
        placed_for, parts = self._placed
        if placed_for != count:
            parts = _loads.place(self._weights.values, array("d", [0]) * count)
            if len(parts) <= min(_FEW_KEYS_EACH * count, _MOST_KEYS_TO_EXCHANGE):
                _loads.exchange(self._weights.values, parts, count)
            self._placed = count, parts
        return self._route(records, schema, count, parts)


class Dealt(_Listed):
    """Deals the records of each listed key to its parts in turn, afresh in each task."""

    by_key = False
    sees_order = True

    def __init__(self, keys: Column, parts: Sequence[Sequence[int]], hashing: ByHash) -> None:
        super().__init__(keys, hashing)
        self._parts = array("I", chain.from_iterable(parts))
        self._bounds = array("q", accumulate(map(len, parts), initial=0))
        self._turns = array("q", [0]) * len(parts)

    def for_task(self) -> Partitioner:
        own = copy.copy(self)
        own._turns = self._turns[:]
        return own

    def partitions(self, records: Records, schema: Schema, count: int) -> Column:
        return self._route(records, schema, count, self._parts, self._bounds, self._turns)


def _from_mapping(weights: Any) -> Weights:
    try:
        ranked = sorted(weights.items(), key=lambda item: -item[1])
        if all(0 <= weight < float("inf") for _, weight in ranked):
            numbers = Column.of(Kind.FLOAT64, [float(weight) for _, weight in ranked])
            return Weights(printed([key for key, _ in ranked]), numbers)
    except (AttributeError, TypeError):
        pass
    raise JobError(
        f"Balanced needs a profile, or a weight of 0 or more for each key, not {weights!r:.60}",
        'write Balanced(fastmr.profile(job, input)), or Balanced({"chai": 900, "dosa": 40})',
    )
