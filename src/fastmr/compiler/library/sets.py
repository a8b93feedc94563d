"""Sets and frozensets.

The order of a set's items depends on its history. Native code can replay that of a set that was
filled one item at a time. Any other operation *forgets* the order: a loop over that set then
bails, and it cannot be handed to CPython.
"""

from __future__ import annotations

from typing import Any

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder, Label
from fastmr.compiler.ir import Reg
from fastmr.compiler.library import lists, tables
from fastmr.compiler.library.native import allocated, before_changing, is_a, length_of, shape
from fastmr.compiler.table import function, method
from fastmr.compiler.types import BOOL, NEVER, Container, Layout, NotCompilable, Value

SETS = (set, frozenset)
SEES_HASHES = "sees hashes"  # A fact about a program: that it depends on the order of a set.
_FORGOTTEN = 2  # As in set_order.pyx.


class Set(Container):
    """Its second cell holds no values. It is widened if the order may have been forgotten."""

    def layout(self) -> Layout:
        items, is_forgotten = self.cells
        if is_forgotten.type is not NEVER:
            raise NotCompilable("it keeps a set that it removes from or merges", "use a dict")
        return self.python, items.type.layout()


def new_set(b: Builder, python: type = set) -> Value:
    return tables.new_table(b, Set(python, [b.cell(), b.cell()]))


def forget_order(b: Builder, items: Value) -> None:
    tables.cells_of(items)[1].widen(BOOL)
    before_changing(b, items, items.reg + tables.HISTORY)
    items.reg.write(_FORGOTTEN, tables.HISTORY)


def _listed(b: Builder, items: Value, in_order: bool) -> Value:
    item = tables.key_type(items)
    if in_order:
        b.facts.known[SEES_HASHES] = True
    return lists.adopted(b, allocated(b, "set_items", items, shape(b, item), in_order), item)


def in_any_order(b: Builder, iterable: Value) -> Value:
    """The same items, for code whose result does not depend on their order."""
    return _listed(b, iterable, False) if is_a(iterable, *SETS) else iterable


class _InOrder(ops.Iterator):
    def __init__(self, b: Builder, items: Value) -> None:
        self._watched = tables.Unchanged(b, items)
        self._items = ops.iterator(b, _listed(b, items, True))

    def next(self, b: Builder, done: Label) -> Value:
        self._watched.table(b)
        return self._items.next(b, done)


@method(SETS, "__iter__")
def _iterate(b: Builder, items: Value) -> Value:
    return Value(_InOrder(b, items))


@method(set, "add", split=False)
def _add(b: Builder, items: Value, item: Value, /) -> None:
    tables.put(b, items, item)


@method(set, "update", split=False)
def _update(b: Builder, items: Value, /, *sources: Value) -> None:
    def add_all(source: Value) -> Value:
        if is_a(source, dict, *SETS):  # CPython makes room for all of them first.
            forget_order(b, items)
        ops.each(b, in_any_order(b, source), lambda item: _add(b, items, item))
        return b.none

    for source in sources:
        b.split(source, add_all)


def _filled(b: Builder, python: type, *sources: Value) -> Value:
    made = new_set(b, python)
    _update(b, made, *sources)
    return made


@function(set, split=False)
def _set(b: Builder, source: Value | None = None, /) -> Value:
    return new_set(b) if source is None else _filled(b, set, source)


@function(frozenset, split=False)
def _frozenset(b: Builder, source: Value, /) -> Value:
    return _filled(b, frozenset, source)


@method(SETS, "union", "copy", split=False)
def _union(b: Builder, items: Value, /, *others: Value) -> Value:
    return _filled(b, items.type.python, items, *others)


def _drop(b: Builder, items: Value, item: Value) -> Reg:
    number = tables.find(b, items, item)
    with b.when(number >= 0):
        forget_order(b, items)
        tables.delete(b, items, number)
    return number >= 0


@method(set, "discard", split=False)
def _discard(b: Builder, items: Value, item: Value, /) -> None:
    _drop(b, items, item)


@method(set, "remove", split=False)
def _remove(b: Builder, items: Value, item: Value, /) -> None:
    b.raise_if(~_drop(b, items, item), KeyError)


def _as_set(b: Builder, iterable: Value) -> Value:
    return iterable if is_a(iterable, *SETS) else _set(b, iterable)


def _selected(b: Builder, made: Value, items: Value, other: Value, is_in_other: bool) -> Value:
    def consider(item: Value) -> None:
        with b.when(tables.contains(b, other, item).reg.eq(is_in_other)):
            _add(b, made, item)

    forget_order(b, made)
    ops.each(b, in_any_order(b, items), consider)
    return made


@method(SETS, "intersection", split=False)
def _intersection(b: Builder, items: Value, other: Value, /) -> Value:
    """Equal items may differ, as 1 and 1.0 do, so they come from the side that CPython's do."""
    made, others = new_set(b, items.type.python), _as_set(b, other)
    is_smaller = length_of(items) < length_of(others) if others is other else b.reg(False)
    return b.choose(
        is_smaller,
        lambda: _selected(b, made, items, others, True),
        lambda: _selected(b, made, others, items, True),
    )


@method(SETS, "difference", split=False)
def _difference(b: Builder, items: Value, other: Value, /) -> Value:
    return _selected(b, new_set(b, items.type.python), items, _as_set(b, other), False)


@method(SETS, "symmetric_difference", split=False)
def _either(b: Builder, items: Value, other: Value, /) -> Value:
    others = _as_set(b, other)
    return _selected(b, _difference(b, items, others), others, items, False)


@method(SETS, "issubset", split=False)
def _is_subset(b: Builder, items: Value, other: Value, /) -> Value:
    return b.boolean(length_of(_difference(b, items, other)).eq(0))


@method(SETS, "issuperset")
def _is_superset(b: Builder, items: Value, other: Value, /) -> Value:
    return _is_subset(b, _read_whole(b, other), items)


@method(SETS, "isdisjoint")
def _is_disjoint(b: Builder, items: Value, other: Value, /) -> Value:
    return b.boolean(length_of(_intersection(b, items, _read_whole(b, other))).eq(0))


def _read_whole(b: Builder, iterable: Value) -> Value:
    if isinstance(iterable.type, ops.Iterator):  # CPython would leave its rest unread.
        b.bail()
    return _as_set(b, iterable)


def _is_equal(b: Builder, left: Value, right: Value) -> Value:
    is_as_long = length_of(left).eq(length_of(right))
    return b.choose(is_as_long, lambda: _is_subset(b, left, right), lambda: b.constant(False))


def _updated(b: Builder, items: Value, other: Value) -> Value:
    _update(b, items, other)
    return items


def _register_operator(owners: tuple[type, ...], name: str, write: Any) -> None:
    @method(owners, f"__{name}__")
    def on_sets(b: Builder, left: Value, right: Value) -> Any:
        return write(b, left, right) if is_a(right, *SETS) else NotImplemented


_OPERATORS = {
    "or": _union, "and": _intersection, "sub": _difference, "xor": _either, "le": _is_subset,
    "ge": _is_superset, "eq": _is_equal,
}  # fmt: skip
for _name, _write in _OPERATORS.items():
    _register_operator(SETS, _name, _write)
_register_operator((set,), "ior", _updated)
