"""Translating statements."""

from __future__ import annotations

import ast
import importlib
import sys
from collections.abc import Callable, Sequence
from typing import Any

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Handler, Loop
from fastmr.compiler.expressions import OPERATORS, Expressions, unpacked
from fastmr.compiler.fields import split_unpacked, try_short_text
from fastmr.compiler.patterns import captures
from fastmr.compiler.places import Made, Place
from fastmr.compiler.scopes import Scope
from fastmr.compiler.source import own_nodes
from fastmr.compiler.tidying import Tidying
from fastmr.compiler.types import UNKNOWN, Static, Tuple, Unsupported, Value

_LEAVING = (ast.Return, ast.Break, ast.Continue, ast.Yield, ast.YieldFrom)


class _Caught(Static):
    def __repr__(self) -> str:
        return "caught exception"


class Statements(Expressions):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self.returned = self.b.label()
        self.loops: list[Loop] = []

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            self.b.require_reachable()
            self.translate(statement)

    def _nothing(self, node: ast.stmt) -> None:
        pass

    _pass_ = _global_ = _nonlocal_ = _nothing

    def _expr_(self, node: ast.Expr) -> None:
        if not isinstance(node.value, ast.Constant):
            self.value(node.value)

    def _assign_(self, node: ast.Assign) -> None:
        split = split_unpacked(node)
        value = self._fields(*split) if split else self.value(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _fields(self, call: ast.Call, owner: ast.expr, count: int) -> Value:
        b, text, done = self.b, self.value(owner), self.b.label()
        split, arguments = self.attribute(text, "split"), self._items(call.args)
        with b.way():
            try_short_text(b, text, arguments, count, done)
            pieces = ops.call(b, split, *arguments)
            b.jump(done, b.split(pieces, lambda plain: unpacked(b, plain, count)))
        return b.place(done)

    def _annassign_(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.value(node.value))

    def _augassign_(self, node: ast.AugAssign) -> None:
        b = self.b

        def updated(old: Value) -> Value:
            return ops.binary(b, OPERATORS[type(node.op)], old, self.value(node.value), True)

        match node.target:
            case ast.Name(name):
                self.scope.write(name, updated(self.scope.read(name)))
            case ast.Attribute(owner_node, name):
                owner = self.value(owner_node)
                self.set_attribute(owner, name, updated(self.attribute(owner, name)))
            case ast.Subscript(owner_node, index_node):
                owner, index = self.value(owner_node), self.value(index_node)
                new = updated(ops.call_method(b, owner, "__getitem__", index))
                ops.call_method(b, owner, "__setitem__", index, new)

    def _delete_(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Name):
                self.scope.read(target.id)
                self.scope.delete(target.id)
            elif isinstance(target, ast.Subscript):
                owner = self.value(target.value)
                ops.call_method(self.b, owner, "__delitem__", self.value(target.slice))
            else:
                raise Unsupported("this `del` has no native form")

    def _return_(self, node: ast.Return) -> None:
        self.b.jump(self.returned, self.value(node.value))

    def _if_(self, node: ast.If) -> None:
        self.either(node.test, lambda: self.run(node.body), lambda: self.run(node.orelse))

    def _match_(self, node: ast.Match) -> None:
        b, subject, after = self.b, self.value(node.subject), self.b.label()
        with b.way():
            for case in node.cases:
                failed, holds = b.label(), b.label()
                with b.way():
                    for name, value in captures(self, case.pattern, subject, failed):
                        self.scope.write(name, value)
                    if case.guard:
                        self.test(case.guard, holds, failed)
                        b.place(holds)
                    self.run(case.body)
                    b.jump(after)
                b.place(failed)
        b.place(after)

    # Loops

    def _for_(self, node: ast.For) -> None:
        b, items = self.b, ops.iterator(self.b, self.value(node.iter))
        tidying = Tidying(b) if items.is_long else None

        def turn(item: Value, body: Callable[[], None]) -> None:
            outer = b.tidying
            if tidying:
                b.tidying = (*outer, tidying)
                tidying.begin()
            self.assign(node.target, item)
            body()
            if tidying:
                tidying.end(self.scope.name)
                b.tidying = outer

        self._loop(node, lambda body: items.each(b, lambda item: turn(item, body)))

    def _while_(self, node: ast.While) -> None:
        def repeat(body: Callable[[], None]) -> None:
            with self.b.loop() as loop:
                holds = self.b.label()
                self.test(node.test, holds, loop.exit)
                self.b.place(holds)
                body()

        self.b.has_open_loops = True
        self._loop(node, repeat)

    def _loop(self, node: ast.For | ast.While, repeat: Callable[[Any], None]) -> None:
        b = self.b
        broken = b.label()

        def body() -> None:
            self.loops.append(Loop(b.label(), broken))
            with b.way():
                self.run(node.body)
            b.place(self.loops.pop().next)

        with b.way():
            repeat(body)
            self.run(node.orelse)
        b.place(broken)

    def _break_(self, node: ast.Break) -> None:
        self.b.jump(self.loops[-1].exit)

    def _continue_(self, node: ast.Continue) -> None:
        self.b.jump(self.loops[-1].next)

    # Exceptions

    def _try_(self, node: ast.Try) -> None:
        b, outer = self.b, self.b.handlers
        if node.finalbody:
            if any(isinstance(each, _LEAVING) for each in own_nodes(node)):
                raise Unsupported("`finally` has no native form around a yield, return or break")
            b.handlers = (Handler((BaseException,), None), *outer)
        handlers = [Handler(self._classes(clause.type), b.label()) for clause in node.handlers]
        after, around = b.label(), b.handlers
        with b.way():
            b.handlers = (*handlers, *around)
            self.run(node.body)
            b.handlers = around
            self.run(node.orelse)
            b.jump(after)
        for clause, (_, label) in zip(node.handlers, handlers, strict=True):
            with b.way():
                assert label is not None
                b.place(label)
                if clause.name:  # Any use of it bails, as does any use after the clause.
                    self.scope.write(clause.name, Value(_Caught()))
                self.run(clause.body)
                if clause.name:
                    self.scope.write(clause.name, Value(UNKNOWN))
                b.jump(after)
        b.handlers = outer
        b.place(after)
        self.run(node.finalbody)

    def _classes(self, node: ast.expr | None) -> tuple[type[BaseException], ...]:
        if node is None:
            return (BaseException,)
        if not any(isinstance(each, ast.Call) for each in ast.walk(node)):
            named = self.value(node)
            listed = named.items if isinstance(named.type, Tuple) else [named]
            classes = tuple(each.constant for each in listed)
            if all(isinstance(each, type) and issubclass(each, BaseException) for each in classes):
                return classes
        raise Unsupported("`except` must name classes of exceptions")

    def _raise_(self, node: ast.Raise) -> None:
        made = node.exc
        if not self.b.handlers or made is None or node.cause:
            self.b.bail()
        arguments = made.args if isinstance(made, ast.Call) else []
        error = self.value(made.func if isinstance(made, ast.Call) else made).constant
        if getattr(made, "keywords", None) or not _takes_any_arguments(error):
            self.b.bail()
        self._items(arguments)
        self.b.throw(error)

    def _assert_(self, node: ast.Assert) -> None:
        def fail() -> None:
            self.b.bail_if(self.b.reg(not self.b.handlers))
            self.value(node.msg)
            self.b.throw(AssertionError)

        if __debug__:
            self.either(node.test, lambda: None, fail)

    # Imports

    def _import_(self, node: ast.Import) -> None:
        for alias in node.names:
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            self._module(alias.name)
            self.scope.write(alias.asname or name, self.scope.outside.read(self._module(name)))

    def _importfrom_(self, node: ast.ImportFrom) -> None:
        if node.level or node.module is None:
            raise Unsupported("a relative import has no native form", "move it to the file's top")
        module = self._module(node.module)
        for alias in node.names:
            found = self.scope.outside.read(module.at("attribute", alias.name))
            self.scope.write(alias.asname or alias.name, found)

    def _module(self, name: str) -> Place:
        if name not in sys.modules:
            if name not in ("re", "json", "csv", "math", "string", "itertools", "operator"):
                raise Unsupported(
                    f"importing {name} has no native form", "move it to the file's top"
                )
            importlib.import_module(name)
        return self.b.remembered(name, lambda: Place(None, "literal", Made(sys.modules[name])))


def _takes_any_arguments(error: object) -> bool:
    """Whether making this class of exception can neither fail nor run the user's code."""
    plain = (ValueError, LookupError, ArithmeticError, TypeError, RuntimeError, Exception)
    known = {*plain, KeyError, IndexError, ZeroDivisionError, StopIteration, BaseException, object}
    return (
        type(error) is type
        and issubclass(error, Exception)
        and all(
            base in known or not {"__init__", "__new__"} & set(vars(base)) for base in error.__mro__
        )
    )
