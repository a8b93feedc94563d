"""Finding where a function reads an iterator to its end, and then tries to read it all again."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from fastmr.compiler import source

_READ_ALL = frozenset(
    {"sum", "list", "tuple", "set", "frozenset", "dict", "sorted", "min", "max", "Counter"}
    | {"join", "extend", "update", "mean", "fmean", "median", "fsum", "prod"}
)
_PASS_ON = frozenset({"map", "filter", "enumerate", "iter"})


class _Found(Exception):
    pass


def second_pass(definition: source.Definition, name: str) -> tuple[int, int] | None:
    """The lines of two full passes over a parameter, if the second must follow the first."""
    nodes = [node for node in ast.walk(definition) if node is not definition]
    bindings = [n for n in nodes if getattr(n, "arg", None) == name or _assigns(n, name)]
    rebound = min((node.lineno for node in bindings[1:]), default=1 << 30)  # type: ignore[attr-defined]
    try:
        _Passes(name, rebound).through(source.body_of(definition), None)
    except _Found as found:
        return found.args[0], found.args[1]
    return None


def _assigns(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store)


class _Passes:
    """Each method takes, and gives, the line of a pass that has certainly been made, if any."""

    def __init__(self, name: str, rebound: int) -> None:
        self._name, self._rebound = name, rebound  # From that line on, the name may mean a list.

    def through(self, nodes: Sequence[ast.AST], made: int | None) -> int | None:
        for node in nodes:
            made = self._visit(node, made)
        return made

    def _visit(self, node: ast.AST, made: int | None) -> int | None:
        match node:
            case ast.If(test, yes, no) | ast.IfExp(test, yes, no):
                made = self._visit(test, made)
                ways = [way if isinstance(way, list) else [way] for way in (yes, no)]
                first, second = (self.through(way, made) for way in ways)
                return first and second
            case ast.For(_, iterable, body):
                made = self._visit(iterable, made)
                self.through(body, made)
                breaks = any(isinstance(each, ast.Break) for each in ast.walk(node))
                return made if breaks else self._read(iterable, made)
            case ast.ListComp() | ast.SetComp() | ast.DictComp():
                iterable = node.generators[0].iter
                return self._read(iterable, self._visit(iterable, made))
            case ast.YieldFrom(iterable) | ast.Starred(iterable, ast.Load()):
                return self._read(iterable, self._visit(iterable, made))
            case ast.Call(ast.Name(name) | ast.Attribute(_, name), [only]) if name in _READ_ALL:
                return self._read(only, self.through([node.func, only], made))
            case ast.Try(body) | ast.While(_, body) | ast.BoolOp(_, body):
                self.through(body, made)
                return made
            case ast.Match() | ast.GeneratorExp() | ast.Lambda() | ast.FunctionDef():
                return made
        return self.through(list(ast.iter_child_nodes(node)), made)

    def _read(self, node: ast.expr, made: int | None) -> int | None:
        match node:
            case ast.GeneratorExp(_, [first, *_]):
                return self._read(first.iter, made)
            case ast.Call(ast.Name(name), [*others, last]) if name in _PASS_ON and len(others) < 2:
                return self._read(last, made)
            case ast.Name(name) if name == self._name and node.lineno < self._rebound:
                if made:
                    raise _Found(made, node.lineno)
                return node.lineno
        return made
