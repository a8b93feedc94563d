"""Functions, generators and comprehensions. Every call is written out where it is made."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import MethodType
from typing import Any

from fastmr.compiler import library, source
from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder, Handler, Label, Line
from fastmr.compiler.effects import Effects
from fastmr.compiler.outside import Outside
from fastmr.compiler.places import CACHED, Place
from fastmr.compiler.scopes import Scope
from fastmr.compiler.statements import Statements
from fastmr.compiler.types import NONE, STR, NotCompilable, Unsupported, Value, holds_container

_MOST_REGISTERS = 40_000  # LLVM would take seconds over more.
# In a generator, Python turns this into a RuntimeError.
_STOPS = Handler((StopIteration,), None)

Body = Callable[[Value], object]


def function_at(outside: Outside, place: Place) -> Value:
    """A user's function, bound method or `partial`."""
    content = place.get(outside.roots)

    def read(name: str) -> Value:
        return outside.read(place.at("attribute", name))

    if isinstance(content, MethodType):
        return Value(_Partial(read("__func__"), [read("__self__")], {}))
    if type(content) is CACHED:
        return Value(_Cached(read("__wrapped__"), Effects(content)))
    if isinstance(content, partial):
        keywords = place.at("attribute", "keywords")
        named = {name: outside.read(keywords.at("item", name)) for name in content.keywords}
        return Value(_Partial(read("func"), read("args").items, named))
    definition = source.definition_of(content)
    if definition is None:
        raise Unsupported(
            f"the source of {ops.name_of(content)} cannot be found, or has changed",
            "define it with `def` or `lambda`, in a file or a notebook's cell",
        )
    positional = [*definition.args.posonlyargs, *definition.args.args]
    listed = place.at("attribute", "__defaults__")
    named_defaults = place.at("attribute", "__kwdefaults__")
    count = len(content.__defaults__ or ())
    places = {p.arg: listed.at("item", -1 - i) for i, p in enumerate(positional[::-1][:count])}
    places |= {name: named_defaults.at("item", name) for name in content.__kwdefaults__ or ()}
    defaults = {name: partial(outside.read, each) for name, each in places.items()}
    return Value(_Function(definition, partial(Scope, outside.b, outside, place, None), defaults))


class _Partial(ops.Callee):
    def __init__(self, callee: Value, first: Sequence[Value], named: Mapping[str, Value]) -> None:
        self._callee, self._first, self._named = callee, first, named

    def call(self, b: Builder, arguments: Sequence[Value], named: Mapping[str, Value]) -> Value:
        return ops.call(b, self._callee, *self._first, *arguments, **{**self._named, **named})


class _Cached(ops.Callee):
    """A function under `functools.cache`. Calling it afresh is as good, if nothing can tell."""

    def __init__(self, callee: Value, effects: Effects) -> None:
        self._callee, self._is_pure = callee, not effects.doubts

    def call(self, b: Builder, arguments: Sequence[Value], named: Mapping[str, Value]) -> Value:
        def afresh(*plain: Value) -> Value:
            # A cache takes 1 and 1.0 for one argument, and shares a list among its callers.
            if self._is_pure and not named and all(each.type is STR for each in plain):
                result = ops.call(b, self._callee, *plain)
                if result.type.is_storable and not holds_container(result.type):
                    return result
            raise Unsupported("this cached function has no native form", "remove the decorator")

        return ops.split_all(b, arguments, afresh)


class _Function(ops.Callee):
    def __init__(
        self,
        definition: source.Definition,
        new_scope: Callable[..., Scope],
        defaults: Mapping[str, Callable[[], Value]],
    ) -> None:
        self._definition, self._new_scope, self._defaults = definition, new_scope, defaults
        if not (definition.args.vararg or defaults):
            self.arity = len(definition.args.posonlyargs + definition.args.args)

    def call(self, b: Builder, arguments: Sequence[Value], named: Mapping[str, Value]) -> Value:
        bound = self._bind(b, arguments, named)
        if source.is_generator(self._definition):
            return Value(_Generator(b, partial(self._inline, b, bound)))
        return self._inline(b, bound, None)

    def _inline(self, b: Builder, bound: Mapping[str, Value], body: Body | None) -> Value:
        definition = self._definition
        if definition in b.calling:
            raise Unsupported("recursion has no native form", "use a loop")
        if b.registers > _MOST_REGISTERS:
            raise NotCompilable("it is too large, with its helpers written out")
        frame = Frame(self._new_scope(*source.names_in(definition)), body)
        for name, value in bound.items():
            frame.scope.write(name, value)
        with b.way():
            b.calling = (*b.calling, definition)
            b.handlers = (_STOPS, *b.handlers) if body else b.handlers
            frame.run(source.body_of(definition))
        result = b.place(frame.returned)
        if body:  # What a generator returns is an error in a step, and seldom used elsewhere.
            b.split(result, lambda plain: plain if plain.type is NONE else b.bail())
        return result

    def _bind(
        self, b: Builder, arguments: Sequence[Value], named: Mapping[str, Value]
    ) -> dict[str, Value]:
        spec = self._definition.args
        if spec.kwarg:
            raise Unsupported("a ** parameter has no native form", "name the parameters")
        positional = [each.arg for each in (*spec.posonlyargs, *spec.args)]
        by_name = [each.arg for each in (*spec.args, *spec.kwonlyargs)]
        bound = dict(zip(positional, arguments, strict=False))
        missing = {*positional, *by_name} - {*bound, *named}
        if (
            (len(arguments) > len(positional) and not spec.vararg)
            or any(name in bound or name not in by_name for name in named)
            or not missing <= set(self._defaults)
        ):
            raise Unsupported("the arguments do not fit the function's parameters")
        if spec.vararg:
            bound[spec.vararg.arg] = Value.tuple_of(arguments[len(positional) :])
        return {**bound, **named, **{name: self._defaults[name]() for name in sorted(missing)}}


class _Generator(ops.Iterator):
    """Its code is written around that of the loop that reads it, so only one loop can."""

    def __init__(self, b: Builder, write: Callable[[Body], object]) -> None:
        self._write, self._is_started = write, b.slot()
        self._is_started.write(False)

    def each(self, b: Builder, body: Body) -> None:
        b.bail_if(self._is_started.read("i1"))
        self._is_started.write(True)
        reader = b.handlers, b.calling, b.line

        def in_reader(item: Value) -> None:
            own = b.handlers, b.calling, b.line
            closing = any(
                issubclass(GeneratorExit, h.catches) for h in own[0] if h not in reader[0]
            )
            if closing and reader[1]:  # Such a handler would run if the reader left early.
                raise Unsupported("a bare `except` around a helper's yield has no native form")
            for turn in b.tidying if reader[1] else ():  # The reader may hold on to the item.
                turn.keep()
            b.handlers, b.calling, b.line = reader
            body(item)
            b.handlers, b.calling, b.line = own

        self._write(in_reader)

    def next(self, b: Builder, done: Label) -> Value:
        raise Unsupported("this generator can be read natively only by a loop", "make it a list")


class _Filtered(ops.Iterator):
    """A generator expression with one `for`."""

    def __init__(self, items: ops.Iterator, frame: Frame, node: ast.GeneratorExp) -> None:
        self._items, self._frame, self._node = items, frame, node
        self._has_failed = frame.b.slot()  # After an exception, a generator gives no more.
        self._has_failed.write(False)

    def _take(self, b: Builder, item: Value, rejected: Label) -> Value:
        outer, b.handlers = b.handlers, (_STOPS, *b.handlers)
        self._frame.admit(self._node.generators[0], item, rejected)
        made = self._frame.value(self._node.elt)
        b.handlers = outer
        return made

    def _start(self, b: Builder) -> None:
        b.bail_if(self._has_failed.read("i1"))
        self._has_failed.write(True)

    def each(self, b: Builder, body: Body) -> None:
        def turn(item: Value) -> None:
            rejected = b.label()
            with b.way():
                made = self._take(b, item, rejected)
                self._has_failed.write(False)
                body(made)
                self._start(b)
            b.place(rejected)

        self._start(b)
        self._items.each(b, turn)
        self._has_failed.write(False)

    def next(self, b: Builder, done: Label) -> Value:
        ended, found = b.label(), b.label()
        self._start(b)
        with b.way(), b.loop() as loop:
            b.jump(found, self._take(b, self._items.next(b, ended), loop.next))
        with b.way():
            b.place(ended)
            self._has_failed.write(False)
            b.jump(done)
        made = b.place(found)
        self._has_failed.write(False)
        return made


class Frame(Statements):
    """One call of a function. If it is a generator, `body` takes what it yields."""

    def __init__(self, scope: Scope, body: Body | None = None) -> None:
        super().__init__(scope)
        self._body = body

    def _yield_(self, node: ast.Yield) -> Value:
        assert self._body is not None
        self._body(self.value(node.value))
        return self.b.none

    def _yieldfrom_(self, node: ast.YieldFrom) -> Value:
        assert self._body is not None
        ops.each(self.b, self.value(node.value), self._body)
        return self.b.none

    def _lambda_(self, node: source.Definition) -> Value:
        spec = node.args
        positional = [*spec.posonlyargs, *spec.args]
        given = [
            *zip(positional[len(positional) - len(spec.defaults) :], spec.defaults, strict=True),
            *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
        ]
        defaults = {p.arg: self.value(default).itself for p, default in given if default}
        return Value(_Function(node, self.scope.inner, defaults))

    def _functiondef_(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise Unsupported("a decorator has no native form here", "define the function outside")
        self.scope.write(node.name, self._lambda_(node))

    # Comprehensions

    def _begin(self, node: Any) -> tuple[ops.Iterator, Frame]:
        """The first iterable belongs to the scope outside, and is worked out at once."""
        items = ops.iterator(self.b, self.value(node.generators[0].iter))
        targets = [each for clause in node.generators for each in ast.walk(clause.target)]
        return items, Frame(self.scope.inner({t.id for t in targets if isinstance(t, ast.Name)}))

    def admit(self, clause: ast.comprehension, item: Value, rejected: Label) -> None:
        self.b.line = Line(self.scope.file, clause.target.lineno)
        self.assign(clause.target, item)
        for condition in clause.ifs:
            holds = self.b.label()
            self.test(condition, holds, rejected)
            self.b.place(holds)

    def nest(
        self, clauses: Sequence[ast.comprehension], items: ops.Iterator, last: Callable[[], object]
    ) -> None:
        def turn(item: Value) -> None:
            rejected = self.b.label()
            with self.b.way():
                self.admit(clauses[0], item, rejected)
                if len(clauses) == 1:
                    last()
                else:
                    self.nest(clauses[1:], ops.iterator(self.b, self.value(clauses[1].iter)), last)
            self.b.place(rejected)

        items.each(self.b, turn)

    def _generatorexp_(self, node: ast.GeneratorExp) -> Value:
        b, (items, frame) = self.b, self._begin(node)
        if len(node.generators) == 1:
            return Value(_Filtered(items, frame, node))

        def write(body: Body) -> None:
            outer, b.handlers = b.handlers, (_STOPS, *b.handlers)
            frame.nest(node.generators, items, lambda: body(frame.value(node.elt)))
            b.handlers = outer

        return Value(_Generator(b, write))

    def _collect(self, node: Any, new: Callable[[Builder], Value], add: str, *parts: Any) -> Value:
        (items, frame), made = self._begin(node), self.fresh(new)
        frame.nest(
            node.generators,
            items,
            lambda: ops.call_method(self.b, made, add, *map(frame.value, parts)),
        )
        return made

    def _listcomp_(self, node: ast.ListComp) -> Value:
        made = self._collect(node, library.new_list, "append", node.elt)
        self.guess_length(made, node.generators)
        return made

    def _setcomp_(self, node: ast.SetComp) -> Value:
        return self._collect(node, library.new_set, "add", node.elt)

    def _dictcomp_(self, node: ast.DictComp) -> Value:
        return self._collect(node, library.new_dict, "__setitem__", node.key, node.value)
