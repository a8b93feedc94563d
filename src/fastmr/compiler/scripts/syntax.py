"""A script's syntax tree, in the form in which it is compiled. This does not load the compiler.

Names in angle brackets, which no script can spell, stand for things in `surroundings`.
"""

from __future__ import annotations

import ast
import warnings
from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from typing import Any, NamedTuple

from fastmr.compiler.scripts.wrappers import rewrappings
from fastmr.compiler.source import own_nodes

STAND_INS = ("sys", "os", "fileinput")
# Importing these has no effect that a script could see. Not all that is in them has a native form.
_NATIVE = (
    *STAND_INS, "__future__", "bisect", "collections", "csv", "datetime", "functools", "heapq",
    "io", "itertools", "json", "math", "operator", "os.path", "re", "statistics", "string",
    "typing",
)  # fmt: skip
# Nothing in these has one, but scripts often import them for no use, or for a rare error.
_IDLE = ("argparse", "codecs", "decimal", "logging", "random", "time", "traceback")
_OWN_FORMS = ("groupby", "namedtuple", "DictReader", "field_size_limit", "writer", "load", "iter")
_READS = {"readline", "input", "next"}
_LOOPS = (ast.For, ast.While)


class Refused(Exception):
    """The script must run as a process of its own."""

    def __init__(self, reason: str, line: int = 0, hint: str | None = None) -> None:
        self.reason, self.line = reason, line
        self.hint = hint or ("do without that" if line else "change that")


class Syntax(NamedTuple):
    path: str
    main: ast.FunctionDef  # The script's globals are this function's variables.
    shared: frozenset[str]  # The names that its functions declare global.
    modules: frozenset[str]
    warnings: str  # What Python says on standard error before it runs the script.


def read(path: str, text: bytes) -> Syntax:
    with warnings.catch_warnings(record=True, action="always") as said:
        try:
            text.decode()
            compile(text, path, "exec", dont_inherit=True)
            shown = [each for each in said if each.category is SyntaxWarning]
            tree = ast.parse(text)
        except (SyntaxError, ValueError, RecursionError) as error:
            raise Refused("it is not valid Python in UTF-8", getattr(error, "lineno", 0)) from None
    rewriter = _Rewriter(tree)
    main = _function("<module>", [], rewriter.visit(tree).body)
    return Syntax(
        path,
        ast.fix_missing_locations(main),
        frozenset(rewriter.shared),
        frozenset(rewriter.modules),
        "".join(warnings.formatwarning(w.message, w.category, path, w.lineno) for w in shown),
    )


class _Rewriter(ast.NodeTransformer):
    def __init__(self, tree: ast.Module) -> None:
        self._mentions = Counter(_last_name(node) for node in ast.walk(tree))
        self._rewrappings = rewrappings(tree)
        self.shared, self.modules = set[str](), set[str]()
        self._functions = self._handlers = 0
        self._idle: set[str] = set()  # The names that were imported from _IDLE.

    def visit(self, node: ast.AST) -> Any:
        if node in self._rewrappings:
            return ast.copy_location(self._rewrappings[node], node)
        made = super().visit(node)
        for each in made if isinstance(made, list) else [made]:
            if each is not node:
                ast.copy_location(each, node)
        return made

    def _module(self, name: str, node: ast.stmt) -> ast.expr:
        if name not in _NATIVE + _IDLE:
            raise Refused(f"importing {name} has no native form", node.lineno)
        self.modules.add(name)
        return _name(f"<{name}>")

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        made = []
        for alias in node.names:
            self._module(alias.name, node)
            if alias.name in _IDLE:
                self._idle.add(alias.asname or alias.name)
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            made.append(_assignment(alias.asname or name, self._module(name, node)))
        return made

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        module = self._module("." * node.level + (node.module or ""), node)
        if node.names[0].name == "*" and node.module in set(_NATIVE) - {*STAND_INS, "__future__"}:
            real = import_module(node.module)
            public = getattr(real, "__all__", [name for name in vars(real) if name[0] != "_"])
            node.names = [ast.alias(name) for name in public if self._mentions[name]]
        if any(alias.name in ("*", "barry_as_FLUFL") for alias in node.names):
            raise Refused("this import has no native form", node.lineno, "list the names")
        if node.module == "__future__":
            return [ast.Pass()]
        if node.module in _IDLE:
            self._idle.update(alias.asname or alias.name for alias in node.names)
        return [
            _assignment(alias.asname or alias.name, ast.Attribute(module, alias.name, ast.Load()))
            for alias in node.names
        ] or [ast.Pass()]

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self._idle and not isinstance(node.ctx, ast.Load):
            self._idle.remove(node.id)
        if node.id in self._idle and not self._handlers:
            raise Refused(f"{node.id} has no native form", node.lineno)
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        if isinstance(node.type, ast.Constant):  # Such as "end of file", which fails once tested.
            return ast.ExceptHandler(None, None, [ast.Expr(_call("<bail>"))])
        self._handlers += 1
        self.generic_visit(node)
        self._handlers -= 1
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.stmt:
        raise Refused("a class has no native form in a script", node.lineno, "use functions")

    def visit_AnnAssign(self, node: ast.AnnAssign) -> list[ast.stmt]:
        self.generic_visit(node)
        return [node, *_looked_up([] if self._functions else [node.annotation])]

    def visit_Global(self, node: ast.Global) -> ast.stmt:
        if self._functions > 1:
            raise Refused("`global` in an inner function has no native form", node.lineno)
        self.shared.update(node.names)
        return ast.Nonlocal(node.names)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> list[ast.stmt]:
        self._functions += 1
        self.generic_visit(node)
        self._functions -= 1
        hints = [each.annotation for each in ast.walk(node.args) if isinstance(each, ast.arg)]
        return [*_looked_up([*hints, node.returns]), _pulled(node) or node]

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match _called(node), node.args:
            case "print", items if any(isinstance(each, ast.Starred) for each in items):
                node.func, node.args = _name("<print>"), [node.func, ast.List(items, ast.Load())]
            case "namedtuple", [name, ast.List(fields)]:  # A list is never a constant.
                node.args = [name, ast.Tuple(fields, ast.Load())]
        if _called(node) in _OWN_FORMS:
            node.func, node.args = _name("<library>"), [node.func, *node.args]
        return node

    def visit_For(self, node: ast.For) -> ast.stmt:
        self.generic_visit(node)
        node.iter = _call("<tidied>", node.iter)
        return node

    def visit_While(self, node: ast.While) -> ast.stmt:
        """One that reads lines becomes a `for`, so that each turn's memory is freed."""
        self.generic_visit(node)
        if node.orelse or not _READS & set(map(_called, ast.walk(node))):
            return node
        leave = ast.If(ast.UnaryOp(ast.Not(), node.test), [ast.Break()], [])
        return ast.For(ast.Name("<turn>", ast.Store()), _call("<forever>"), [leave, *node.body], [])

    def visit_With(self, node: ast.With) -> ast.stmt | list[ast.stmt]:
        """Leaving the block only closes files."""
        self.generic_visit(node)
        names = [getattr(item.optional_vars, "id", "") for item in node.items]
        if not all(names):
            return node
        opening = [
            _assignment(name, _call("<entered>", item.context_expr))
            for name, item in zip(names, node.items, strict=True)
        ]
        closing = [ast.Expr(_call("<left>", _name(name))) for name in names]
        return [*opening, *node.body, *closing]


def _pulled(node: ast.FunctionDef) -> ast.FunctionDef | None:
    """A generator that gives at most one item for each that it takes, as a function of that one.

    Unlike other generators, it can then be read an item at a time, as groupby and next do.
    """
    match [each for each in node.body if not _is_docstring(each)]:
        case [ast.For(target, ast.Call(_, [source]), body, [])]:
            inside = list(own_nodes(ast.Module(body, [])))
        case _:
            return None
    yields = [each for each in inside if isinstance(each, (ast.Yield, ast.YieldFrom))]
    last = list(_last_yields(body))
    if not yields or len(yields) != len(last):
        return None
    if any(isinstance(each, (*_LOOPS, ast.Break, ast.Return, ast.Nonlocal)) for each in inside):
        return None
    # The items are now worked out when it is called, and not when it is first read.
    own = {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
    if not (isinstance(source, ast.Name) and source.id in own) and not (
        isinstance(source, ast.Attribute) and source.attr == "stdin"
    ):
        return None
    turn = _Returning().visit(ast.Module(body, [])).body
    step = _function("<step>", ["<item>"], [ast.Assign([target], _name("<item>")), *turn])
    node.body = [step, ast.Return(_call("<pulled>", source, _name("<step>")))]
    return node


def _last_yields(body: list[ast.stmt]) -> Iterator[ast.Yield]:
    """Those after which a turn of the loop does nothing more."""
    match body[-1:]:
        case [ast.Expr(ast.Yield() as found)]:
            yield found
        case [ast.If(_, yes, no)]:
            yield from (*_last_yields(yes), *_last_yields(no))
        case [ast.Try(tried, handlers, after, [])]:
            for each in (after or tried, *(handler.body for handler in handlers)):
                yield from _last_yields(each)


class _Returning(ast.NodeTransformer):
    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        return node

    def visit_Continue(self, node: ast.Continue) -> ast.stmt:
        return ast.copy_location(ast.Return(None), node)

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        if not isinstance(node.value, ast.Yield):
            return node
        item = ast.Tuple([node.value.value or ast.Constant(None)], ast.Load())
        return ast.copy_location(ast.Return(item), node)


def _looked_up(hints: list[ast.expr | None]) -> list[ast.stmt]:
    """Type hints have no effect, unless they name something that is not defined."""
    nodes = (node for hint in hints if hint for node in ast.walk(hint))
    return [ast.Expr(node) for node in nodes if isinstance(node, ast.Name)]


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _called(node: ast.AST) -> str | None:
    return _last_name(node.func) if isinstance(node, ast.Call) else None


def _last_name(node: ast.AST) -> str | None:
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(_name(name), list(arguments), [])


def _assignment(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _function(name: str, parameters: list[str], body: list[ast.stmt]) -> ast.FunctionDef:
    made = ast.parse("def f(): pass").body[0]
    assert isinstance(made, ast.FunctionDef)
    made.name, made.args.args, made.body = name, list(map(ast.arg, parameters)), body
    return made
