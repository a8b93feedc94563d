"""enumerate, zip, map, filter, reversed, and the usual parts of itertools and operator."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Mapping, Sequence

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder, Handler, Label
from fastmr.compiler.library import lists
from fastmr.compiler.library.native import class_method, fixed, is_absent, length_of, spilled, whole
from fastmr.compiler.scalars import checked
from fastmr.compiler.table import function, method
from fastmr.compiler.tuples import LongTuple
from fastmr.compiler.types import STR, Container, Tuple, Unsupported, Value

Body = Callable[[Value], object]
_STOPS = Handler((StopIteration,), None)  # In CPython, that would quietly end the iterator.


class Stepped(ops.Iterator):
    """An iterator whose `next` is a given function."""

    def __init__(self, step: Callable[[Label], Value]) -> None:
        self._step = step

    def next(self, b: Builder, done: Label) -> Value:
        return self._step(done)


class Looped(ops.Iterator):
    """An iterator that only one loop can read, which is written by a given function."""

    def __init__(self, b: Builder, write: Callable[[Body], object]) -> None:
        self._write, self._is_started = write, spilled(b, b.constant(False))

    def each(self, b: Builder, body: Body) -> None:
        b.bail_if(self._is_started.read("i1"))
        self._is_started.write(True)
        self._write(body)

    def next(self, b: Builder, done: Label) -> Value:
        raise Unsupported("this iterator can be read natively only by a loop", "make it a list")


class Changed(ops.Iterator):
    """Another iterator's items after `change`, which may jump to its label to leave one out."""

    def __init__(self, b: Builder, source: Value, change: Callable[[Value, Label], Value]) -> None:
        self._source, self._change = ops.iterator(b, source), change

    def _changed(self, b: Builder, item: Value, left_out: Label) -> Value:
        outer, b.handlers = b.handlers, (_STOPS, *b.handlers)
        made = self._change(item, left_out)
        b.handlers = outer
        return made

    def each(self, b: Builder, body: Body) -> None:
        def turn(item: Value) -> None:
            left_out = b.label()
            with b.way():
                body(self._changed(b, item, left_out))
            b.place(left_out)

        self._source.each(b, turn)

    def next(self, b: Builder, done: Label) -> Value:
        found = b.label()
        with b.way(), b.loop() as loop:
            b.jump(found, self._changed(b, self._source.next(b, done), loop.next))
        return b.place(found)


def iterator_of_any(b: Builder, iterable: Value) -> ops.Iterator:
    """Of a value that may have several types. Each has its iterator, and a slot says which."""
    chosen, iterators = b.slot(), list[ops.Iterator]()

    def begin(plain: Value) -> Value:
        if not isinstance(plain.type, Container) and plain.type is not STR:
            plain = lists.listed(b, plain)  # Its own iterator may use this branch's registers.
        iterators.append(ops.iterator(b, plain))
        chosen.write(len(iterators))
        return b.none

    def step(done: Label) -> Value:
        found = b.label()
        with b.way():
            for number, each in enumerate(iterators, 1):
                with b.when(chosen.read().eq(number)):
                    b.jump(found, each.next(b, done))
            b.bail()
        return b.place(found)

    b.split(iterable, begin)
    return Stepped(step)


@function(enumerate, split=False)
def _enumerate(b: Builder, iterable: Value, /, start: Value | None = None) -> Value:
    count = spilled(b, b.integer(whole(b, start)))

    def numbered(item: Value, left_out: Label) -> Value:
        number = count.read()
        count.write(checked(b, "add", number, 1))
        return Value.tuple_of([b.integer(number), item])

    return Value(Changed(b, iterable, numbered))


@function(zip, split=False)
def _zip(b: Builder, first: Value, /, *others: Value, strict: Value | None = None) -> Value:
    sources = [ops.iterator(b, each) for each in (first, *others)]

    def step(done: Label) -> Value:
        return Value.tuple_of([source.next(b, done) for source in sources])

    def strict_step(done: Label) -> Value:
        ended, uneven, found = b.label(), b.label(), b.label()
        with b.way():
            items = [source.next(b, uneven if i else ended) for i, source in enumerate(sources)]
            b.jump(found, Value.tuple_of(items))
        for source in sources[1:]:
            before, ended = ended, b.label()
            with b.way():
                b.place(before)
                source.next(b, ended)
                b.jump(uneven)
        with b.way():
            b.place(ended)
            b.jump(done)
        with b.way():
            b.place(uneven)
            b.throw(ValueError)
        return b.place(found)

    return Value(Stepped(strict_step if fixed(strict, "strict", int) else step))


class Columns(ops.Iterator):
    """`zip(*rows)`, which can only be unpacked, because each column has a type of its own."""

    def __init__(self, b: Builder, rows: Value) -> None:
        self._rows, self._is_started = rows, spilled(b, b.constant(False))

    def next(self, b: Builder, done: Label) -> Value:
        raise Unsupported("zip(*rows) has a native form only if it is unpacked, as in `a, b = `")

    def unpacked(self, b: Builder, count: int) -> Value:
        kind = lists.item_type(self._rows)
        if not isinstance(kind, Tuple) or len(kind.inner) != count:
            raise Unsupported(f"zip(*rows) has a native form only for tuples of {count} here")
        b.bail_if(self._is_started.read("i1") | length_of(self._rows).eq(0))
        self._is_started.write(True)

        def column(at: int) -> Value:
            return Value(LongTuple(lists.mapped(b, self._rows, lambda row: row.items[at])))

        return Value.tuple_of([column(at) for at in range(count)])


@function(map, split=False)
def _map(b: Builder, change: Value, first: Value, /, *others: Value) -> Value:
    if others:
        return _starmap(b, change, _zip(b, first, *others))
    return Value(Changed(b, first, lambda item, _: ops.call(b, change, item)))


@function(itertools.starmap, split=False)
def _starmap(b: Builder, change: Value, rows: Value, /) -> Value:
    def changed(row: Value, left_out: Label) -> Value:
        if not isinstance(row.type, Tuple):
            raise Unsupported("starmap() has a native form only for tuples")
        return ops.call(b, change, *row.items)

    return Value(Changed(b, rows, changed))


@function(filter, split=False)
def _filter(b: Builder, test: Value, iterable: Value, /) -> Value:
    def kept(item: Value, left_out: Label) -> Value:
        b.jump_if(~ops.truth(b, item if is_absent(test) else ops.call(b, test, item)), left_out)
        return item

    return Value(Changed(b, iterable, kept))


@function(reversed, split=False)
def _reversed(b: Builder, sequence: Value, /) -> Value:
    if isinstance(sequence.type, Tuple):
        return Value(ops.iterator(b, Value.tuple_of(reversed(sequence.items))))
    return ops.call_method(b, sequence, "__reversed__")


@function(itertools.islice, split=False)
def _islice(b: Builder, iterable: Value, first: Value, second: Value | None = None, /) -> Value:
    start, stop = (b.constant(0), first) if second is None else (first, second)
    low, high = whole(b, start), whole(b, None if is_absent(stop) else stop, 2**63 - 1)
    b.bail_if((low < 0) | (high < low))
    source, taken = ops.iterator(b, iterable), spilled(b, b.constant(0))

    def step(done: Label) -> Value:
        found = b.label()
        with b.way(), b.loop():
            count = taken.read()
            b.jump_if(count >= high, done)
            taken.write(high)  # It stays so if the source ends or raises.
            item = source.next(b, done)
            taken.write(count + 1)
            with b.when(count >= low):
                b.jump(found, item)
        return b.place(found)

    return Value(Stepped(step))


@function(itertools.pairwise, split=False)
def _pairwise(b: Builder, iterable: Value, /) -> Value:
    def write(body: Body) -> None:
        previous = b.variable(b.none)

        def turn(item: Value) -> None:
            before = previous.get()
            previous.set(Value.tuple_of([item]))
            b.split(before, lambda boxed: pass_on(boxed, item))

        def pass_on(boxed: Value, item: Value) -> Value:
            if isinstance(boxed.type, Tuple):
                body(Value.tuple_of([*boxed.items, item]))
            return b.none

        source.each(b, turn)

    source = ops.iterator(b, iterable)
    return Value(Looped(b, write))


@function(itertools.accumulate, split=False)
def _accumulate(b: Builder, iterable: Value, func: Value | None = None) -> Value:
    def write(body: Body) -> None:
        previous = b.variable(b.none)

        def added(boxed: Value, item: Value) -> Value:
            if not isinstance(boxed.type, Tuple):
                return item
            return ops.call(b, func or b.constant(operator.add), boxed.items[0], item)

        def change(item: Value, left_out: Label) -> Value:
            total = b.split(previous.get(), lambda boxed: added(boxed, item))
            previous.set(Value.tuple_of([total]))
            return total

        Changed(b, source, change).each(b, body)

    source = Value(ops.iterator(b, iterable))
    return Value(Looped(b, write))


@function(itertools.chain, split=False)
def _chain(b: Builder, /, *iterables: Value) -> Value:
    def write(body: Body) -> None:
        for each in iterables:
            ops.each(b, each, body)

    return Value(Looped(b, write))


@class_method(itertools.chain.from_iterable)
def _flattened(b: Builder, iterables: Value, /) -> Value:
    source = ops.iterator(b, iterables)
    return Value(Looped(b, lambda body: source.each(b, lambda each: ops.each(b, each, body))))


def _selections(b: Builder, pools: Sequence[Value], kind: object) -> Value:
    """One item from each pool, by nested loops over their indexes."""

    def nest(body: Body, chosen: Sequence[Value]) -> None:
        if len(chosen) == len(pools):
            pairs = zip(pools, chosen, strict=True)
            body(Value.tuple_of([lists.item_at(b, pool, at.reg) for pool, at in pairs]))
            return

        def turn(at: Value) -> None:
            is_new = b.reg(True)
            for earlier in chosen if kind is itertools.permutations else ():
                is_new &= at.reg.ne(earlier.reg)
            with b.when(is_new):
                nest(body, [*chosen, at])

        first = chosen[-1].reg + 1 if chosen and kind is itertools.combinations else b.reg(0)
        bounds = b.integer(first), b.integer(length_of(pools[len(chosen)]))
        ops.each(b, ops.call_builtin(b, range, *bounds), turn)

    if not 1 <= len(pools) <= 4:
        raise Unsupported("only selections of one to four items have a native form")
    return Value(Looped(b, lambda body: nest(body, [])))


def _register_selection(kind: object) -> None:
    @function(kind, split=False)
    def select(b: Builder, iterable: Value, r: Value) -> Value:
        count = min(fixed(r, "the number of items to choose", int), 99)
        return _selections(b, [lists.listed(b, iterable)] * count, kind)


_register_selection(itertools.combinations)
_register_selection(itertools.permutations)


@function(itertools.product, split=False)
def _product(b: Builder, /, *iterables: Value, repeat: Value | None = None) -> Value:
    times = min(fixed(repeat, "repeat", int, 1), 99)
    return _selections(b, [lists.listed(b, each) for each in iterables] * times, itertools.product)


class _ItemGetter(ops.Callee):
    def __init__(self, indexes: Sequence[Value]) -> None:
        self._indexes = indexes

    def call(self, b: Builder, arguments: Sequence[Value], named: Mapping[str, Value]) -> Value:
        if len(arguments) != 1 or named:
            b.bail()
        items = [ops.call_method(b, arguments[0], "__getitem__", i) for i in self._indexes]
        return items[0] if len(items) == 1 else Value.tuple_of(items)


@function(operator.itemgetter, split=False)
def _item_getter(b: Builder, first: Value, /, *others: Value) -> Value:
    return Value(_ItemGetter([first, *others]))


@method(operator.itemgetter, "__call__", split=False)
def _get_items(b: Builder, getter: Value, whole: Value, /) -> Value:
    indexes = map(b.constant, getter.constant.__reduce__()[1])
    return ops.call(b, _item_getter(b, *indexes), whole)


def _register_operator(name: str) -> None:
    @function(getattr(operator, name), split=False)
    def apply(b: Builder, left: Value, right: Value, /) -> Value:
        return ops.binary(b, name, left, right)


for _name in ("add", "sub", "mul", "truediv"):
    _register_operator(_name)
