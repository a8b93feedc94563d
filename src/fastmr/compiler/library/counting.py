"""Counter and defaultdict."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable
from types import FunctionType
from typing import Any

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.library import dicts, lists, tables
from fastmr.compiler.library.native import is_a, is_absent, length_of, whole
from fastmr.compiler.table import function, method
from fastmr.compiler.types import (
    INT,
    NONE,
    Container,
    Layout,
    NotCompilable,
    Unsupported,
    Value,
)  # fmt: skip

_MAKERS = (int, float, str, bool, list, set, dict, tuple, Counter, defaultdict)


@function(Counter, split=False)
def _counter(b: Builder, source: Value | None = None, /) -> Value:
    made = dicts.new_dict(b, Counter)
    _update(b, made, source)
    return made


@method(Counter, "copy")
def _copy(b: Builder, counts: Value, /) -> Value:
    return _counter(b, counts)


@method(Counter, "__getitem__", split=False)
def _count_of(b: Builder, counts: Value, key: Value) -> Value:
    return dicts.get(b, counts, key, b.constant(0))


@method(Counter, "__delitem__", split=False)
def _forget(b: Builder, counts: Value, key: Value) -> None:
    dicts.pop(b, counts, key, b.none)


@method(Counter, "update", split=False)
def _update(b: Builder, counts: Value, source: Value | None = None, /) -> None:
    def add(key: Value, more: Value) -> None:
        values = tables.cells_of(counts)[1]
        values.widen(INT)
        if values.type is INT and more.type is INT:  # A new entry starts from 0: look only once.
            address = tables.value_address(counts, tables.put(b, counts, key))
            b.store(address, ops.binary(b, "add", b.load(INT, address), more))
        else:
            dicts.set_item(b, counts, key, ops.binary(b, "add", more, _count_of(b, counts, key)))

    def add_all(plain: Value) -> Value:
        if is_a(plain, dict):
            was_filled = length_of(counts).ne(0)
            with b.when(was_filled):
                ops.each(b, dicts.items(b, plain), lambda pair: add(*pair.items))
            with b.when(~was_filled):
                dicts.update(b, counts, plain)
        elif hasattr(plain.type.python, "keys"):
            b.bail()
        elif plain.type is not NONE:
            ops.each(b, plain, lambda key: add(key, b.constant(1)))
        return b.none

    if source is not None:
        b.split(source, add_all)


@method(Counter, "__iadd__")
def _add_in_place(b: Builder, counts: Value, other: Value) -> Any:
    """Python then drops the counts that are not positive."""
    if other.type.python is not Counter:
        return NotImplemented

    def add(pair: Value) -> None:
        key, more = pair.items
        dicts.set_item(b, counts, key, ops.binary(b, "add", _count_of(b, counts, key), more))

    def drop(pair: Value) -> None:
        with b.when(~ops.compare(b, "gt", pair.items[1], b.constant(0))):
            dicts.pop(b, counts, pair.items[0])

    ops.each(b, dicts.items(b, other), add)
    ops.each(b, lists.listed(b, dicts.items(b, counts)), drop)
    return counts


@method(Counter, "total")
def _total(b: Builder, counts: Value, /) -> Value:
    return ops.call_builtin(b, sum, dicts.values(b, counts))


@method(Counter, "most_common")
def _most_common(b: Builder, counts: Value, /, n: Value | None = None) -> Value:
    pairs = lists.listed(b, dicts.items(b, counts))
    lists.sort_by(b, pairs, lists.listed(b, dicts.values(b, counts)), b.constant(True))
    if is_absent(n):
        return pairs
    b.bail_if(whole(b, n) < 0)
    return lists.sliced(b, pairs, None, n)


class _Written:
    """A factory that compiled code defines, as the present walk has it."""

    def __init__(self) -> None:
        self.b: Builder | None = None
        self.callee = Value(NONE)


class Defaulting(Container):
    """A defaultdict. Its factory is a class, a plain function of Python's, or one `_Written`."""

    def __init__(self, container: Container, factory: Any) -> None:
        super().__init__(defaultdict, container.cells)
        self.factory = factory

    @property
    def kind(self) -> Hashable:
        return defaultdict, identity_of(self.factory)

    def layout(self) -> Layout:
        if isinstance(self.factory, _Written):
            raise NotCompilable(
                "it keeps a defaultdict whose factory it defines itself", "use dict.setdefault"
            )
        return (*super().layout(), self.factory)


def identity_of(factory: Any) -> Hashable:
    """The same for factories that make the same value. Only those that read nothing will do."""
    if isinstance(factory, _Written) or any(factory is maker for maker in _MAKERS):
        return (factory,)
    if type(factory) is FunctionType and not (factory.__closure__ or factory.__defaults__):
        known = {maker.__name__: maker for maker in _MAKERS}
        codes = [factory.__code__]
        for code in codes:
            codes += [each for each in code.co_consts if isinstance(each, type(code))]
            if not all(
                name in known and factory.__globals__.get(name, known[name]) is known[name]
                for name in code.co_names
            ):
                break
        else:
            return factory.__code__
    raise Unsupported("this defaultdict's factory has no native form", "use a class or constants")


def _made_like(b: Builder, model: Any) -> Value:
    """A deep copy of what a factory returns."""
    kind = type(model)
    if kind is tuple:
        return Value.tuple_of(_made_like(b, item) for item in model)
    if kind is list:
        made = lists.new_list(b)
        for item in model:
            lists.append(b, made, _made_like(b, item))
        return made
    if kind in (dict, Counter, defaultdict):
        made = _new(b, model.default_factory) if kind is defaultdict else dicts.new_dict(b, kind)
        for key, value in model.items():
            dicts.set_item(b, made, _made_like(b, key), _made_like(b, value))
        return made
    return ops.call_builtin(b, set) if kind is set and not model else b.constant(model)


def _shares_nothing(model: Any, seen: set[int]) -> bool:
    """Whether no container is in it twice, as in `[[]] * 3`, and it is small."""
    if type(model) not in (tuple, list, set, dict, Counter, defaultdict):
        return True
    if len(model) > 64 or (id(model) in seen and type(model) is not tuple):
        return False
    seen.add(id(model))
    inner = model.values() if isinstance(model, dict) else model
    return all(_shares_nothing(item, seen) for item in inner)


def _default(b: Builder, factory: Any) -> Value:
    if isinstance(factory, _Written):
        if factory.b is not b:
            raise Unsupported("this defaultdict is used before the code that makes it")
        return ops.call(b, factory.callee)
    try:
        model = factory()
    except Exception:
        return b.bail()  # type: ignore[no-any-return]
    if not _shares_nothing(model, set()):
        raise Unsupported("this defaultdict's factory has no native form")
    return _made_like(b, model)


def _new(b: Builder, factory: Any) -> Value:
    identity_of(factory)
    return tables.new_table(b, Defaulting(Container(dict, [b.cell(), b.cell()]), factory))


@function(defaultdict, split=False)
def _defaultdict(b: Builder, factory: Value, source: Value | None = None, /) -> Value:
    if isinstance(factory.type, ops.Callee):
        written = b.remembered(b.site("factory"), _Written)
        written.b, written.callee = b, factory
        made = _new(b, written)
    else:
        made = _new(b, factory.constant)
    dicts.update(b, made, source)
    return made


@method(defaultdict, "__getitem__", split=False)
def _item_or_default(b: Builder, table: Value, key: Value) -> Value:
    type = table.type
    assert isinstance(type, Defaulting)
    return dicts.or_added(b, table, key, lambda: _default(b, type.factory))
