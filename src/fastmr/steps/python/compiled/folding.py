"""Reducers that only add up, count or take the extremes of integers, which no order can change.

Such a reducer is cut in two. Built-in metrics fold its values, and the rest of its code then runs
once for each key, with their results in place of the values.
"""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator, Mapping, Sequence
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any, TypeAlias

from fastmr.compiler import source
from fastmr.compiler.places import Place
from fastmr.tuples import NamedTuple

# "count", "sum", "min" or "max", and which item of a tuple value, if the values are tuples.
Total: TypeAlias = tuple[str, int | None]

_BUILTINS: dict[str, object] = {"sum": sum, "min": min, "max": max, "len": len, "list": list}
_REPEATED = (ast.For, ast.While, ast.comprehension, *source.SCOPES, *source.COMPREHENSIONS)


class Cut(NamedTuple):
    totals: Sequence[Total]
    rest: FunctionType  # It takes a key, and a tuple of the totals.
    gives_totals: bool  # Whether all that it yields is its key, with integers like its values.
    counts: bool  # Whether it uses the first total, which is always the count.


class _SeesOrder(Exception):
    pass


def cut(function: object, width: int | None) -> Cut | None:
    """For values that are integers or, if there is a `width`, tuples of that many."""
    if wraps := getattr(function, "__fastmr_wraps__", None):  # A reducer, and how to wrap it.
        parts = cut(wraps[0], width)
        return parts and parts._replace(rest=wraps[1](parts.rest), gives_totals=False)
    owner = function.__self__ if isinstance(function, MethodType) else None
    function = getattr(function, "__func__", function)
    definition = source.definition_of(function) if type(function) is FunctionType else None
    if definition is None or not isinstance(function, FunctionType):
        return None
    # Outside its class, the code could use neither super() nor names that Python mangles.
    names = (getattr(node, "attr", getattr(node, "id", "")) for node in ast.walk(definition))
    if any(name.startswith("__") or name == "super" for name in names):
        return None
    definition = copy.deepcopy(definition)
    spec = definition.args
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    if owner is not None and (parameters := spec.posonlyargs or spec.args):
        cells[parameters.pop(0).arg] = CellType(owner)
    if len(spec.posonlyargs + spec.args) != 2 or spec.vararg or spec.kwonlyargs or spec.defaults:
        return None
    try:
        cutter = _Cutter(function, definition, width)
    except _SeesOrder:
        return None
    gives_totals = _gives_totals(cutter.definition, width)
    return Cut(cutter.totals, _compiled(function, definition, cells), gives_totals, cutter.counts)


class _Cutter:
    def __init__(self, function: FunctionType, definition: Any, width: int | None) -> None:
        self.definition, self.totals = definition, list[Total]([("count", None)])
        self._function, self._width, self.counts = function, width, False
        self._parents = {c: n for n in ast.walk(definition) for c in ast.iter_child_nodes(n)}
        parameter = [*definition.args.posonlyargs, *definition.args.args][1]
        values, parameter.arg = parameter.arg, " totals"
        uses = self._uses(values)
        first = self._parents[uses[0]] if uses else None
        kept = self._parents.get(first)  # type: ignore[arg-type]
        if self._is_call(first, "list") and isinstance(kept, ast.Assign):
            self._cut_list(kept, uses, values)
        elif len(uses) != 1 or self._is_repeated(uses[0]):
            raise _SeesOrder
        elif isinstance(first, ast.For) and first.iter is uses[0]:
            self._cut_loop(first)
        else:
            self._cut_call(first if self._is_call(first, "list") else uses[0], is_list=False)

    def _uses(self, name: str) -> list[ast.Name]:
        nodes = list(ast.walk(self.definition))
        if any(name in (getattr(n, "arg", None), getattr(n, "name", None)) for n in nodes[1:]):
            raise _SeesOrder
        found = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
        return sorted(found, key=lambda n: (n.lineno, isinstance(n.ctx, ast.Store), n.col_offset))

    def _is_call(self, node: object, name: str, count: int = 1) -> bool:
        return (
            isinstance(node, ast.Call)
            and getattr(node.func, "id", None) == name
            and (len(node.args), node.keywords) == (count, [])
            and name
            not in {*source.names_in(self.definition)[0], *self._function.__code__.co_freevars}
            and Place(None, "root", 0).at("global", name).get([self._function]) is _BUILTINS[name]
        )

    def _is_repeated(self, node: ast.AST) -> bool:
        """Whether it may be worked out more than once, or later than it is written."""
        while (parent := self._parents[node]) is not self.definition:
            is_first = node is getattr(parent, "iter", None) or (
                isinstance(parent, source.COMPREHENSIONS) and node is parent.generators[0]
            )
            if isinstance(parent, _REPEATED) and not is_first:
                return True
            node = parent
        return False

    def _total(self, name: str, item: int | None) -> ast.expr:
        self.counts |= name == "count"
        if (name, item) not in self.totals:
            self.totals.append((name, item))
        position = ast.Constant(self.totals.index((name, item)))
        return ast.Subscript(ast.Name(" totals", ast.Load()), position, ast.Load())

    def _replace(self, old: ast.AST, *new: ast.AST) -> None:
        parent = self._parents[old]
        for each in new:
            ast.fix_missing_locations(
                each if hasattr(each, "lineno") else ast.copy_location(each, old)
            )
        for field, content in ast.iter_fields(parent):
            if content is old:
                setattr(parent, field, *new)
            elif isinstance(content, list) and old in content:
                content[content.index(old) : content.index(old) + 1] = new

    def _item(self, node: ast.expr, target: ast.expr) -> int | None:
        """Which item of the value that a loop assigns to `target` the node stands for."""
        width = self._width
        match node, target:
            case ast.Name(name), ast.Name(same) if name == same and width is None:
                return None
            case ast.Subscript(ast.Name(name), ast.Constant(int(i))), ast.Name(same) if (
                name == same
            ):
                if width is not None and i < width:
                    return i
            case ast.Name(name), ast.Tuple(targets):
                names = [getattr(each, "id", None) for each in targets]
                if names.count(name) == 1:
                    return names.index(name)
        raise _SeesOrder

    def _require_fit(self, target: ast.expr) -> list[str]:
        names = target.elts if isinstance(target, ast.Tuple) else [target]
        if isinstance(target, ast.Tuple) and len(names) != self._width:
            raise _SeesOrder
        if not all(isinstance(name, ast.Name) for name in names):
            raise _SeesOrder
        return [name.id for name in names]  # type: ignore[attr-defined]

    def _sum_of(self, node: ast.expr, target: ast.expr) -> ast.expr:
        if isinstance(node, ast.Constant) and type(node.value) is int:
            return ast.BinOp(self._total("count", None), ast.Mult(), node)
        return self._total("sum", self._item(node, target))

    def _cut_list(self, kept: ast.Assign, uses: Sequence[ast.Name], values: str) -> None:
        """`amounts = list(values)`, followed by any number of totals of the list."""
        [target, *others] = kept.targets
        if others or not isinstance(target, ast.Name) or kept not in self.definition.body:
            raise _SeesOrder
        later = [use for use in self._uses(target.id) if use not in (target, uses[0])]
        if (target.id != values and len(uses) > 1) or any(u.lineno <= kept.lineno for u in later):
            raise _SeesOrder
        for use in later:
            self._cut_call(use, is_list=True)
        self._replace(kept, ast.Pass())

    def _cut_call(self, use: Any, is_list: bool) -> None:
        parent, whole = self._parents[use], ast.Name("value", ast.Load())
        element: ast.expr = whole
        target: ast.expr = whole
        if (is_list or isinstance(use, ast.Call)) and self._is_call(parent, "len"):
            self._replace(parent, self._total("count", None))
            return
        if isinstance(parent, ast.comprehension) and parent.iter is use and not parent.ifs:
            around: Any = self._parents[parent]
            if (
                not isinstance(around, (ast.GeneratorExp, ast.ListComp))
                or len(around.generators) > 1
            ):
                raise _SeesOrder
            self._require_fit(parent.target)
            element, target, parent = around.elt, parent.target, self._parents[around]
        if self._is_call(parent, "sum"):
            self._replace(parent, self._sum_of(element, target))
        elif name := next((n for n in ("min", "max") if self._is_call(parent, n)), None):
            self._replace(parent, self._total(name, self._item(element, target)))
        else:
            raise _SeesOrder

    def _cut_loop(self, loop: ast.For) -> None:
        """Each statement of the body keeps one running total. Run once, it adds the whole."""
        inside, names = set(ast.walk(loop)), self._require_fit(loop.target)
        if loop.orelse or any(use not in inside for name in names for use in self._uses(name)):
            raise _SeesOrder
        kept = [self._cut_statement(statement, loop) for statement in loop.body]
        if len({*kept, *names}) != len(kept) + len(set(names)):
            raise _SeesOrder
        self._replace(loop, *loop.body)

    def _cut_statement(self, statement: ast.stmt, loop: ast.For) -> str:
        def extreme(name: str, node: ast.expr) -> ast.expr:
            return self._total(name, self._item(node, loop.target))

        match statement:
            case ast.AugAssign(ast.Name(kept), ast.Add(), node):
                self._require_whole(kept, loop)
                self._replace(node, self._sum_of(node, loop.target))
            case ast.Assign([ast.Name(kept)], ast.BinOp(left, ast.Add(), right)):
                self._require_whole(kept, loop)
                node = _other_than(kept, left, right)
                self._replace(node, self._sum_of(node, loop.target))
            case ast.Assign([ast.Name(kept)], ast.Call(ast.Name("min" | "max" as name)) as call):
                if not self._is_call(call, name, 2):
                    raise _SeesOrder
                node = _other_than(kept, *call.args)
                self._replace(node, extreme(name, node))
            case ast.If(test, [ast.Assign([ast.Name(kept)], node)], []):
                relation, compared = _comparison(test, kept)
                if ast.dump(compared) != ast.dump(node):
                    raise _SeesOrder
                for each in compared, node:
                    self._replace(each, extreme(relation, each))
            case _:
                raise _SeesOrder
        return kept

    def _require_whole(self, name: str, loop: ast.For) -> None:
        """A sum must start from an integer, since floats round at each step."""
        if name == [*self.definition.args.posonlyargs, *self.definition.args.args][0].arg:
            raise _SeesOrder
        for use in self._uses(name):
            is_earlier = (use.lineno, use.col_offset) < (loop.lineno, loop.col_offset)
            if is_earlier and isinstance(use.ctx, ast.Store):
                given = self._assigned_to(use)
                if not (isinstance(given, ast.Constant) and type(given.value) is int):
                    raise _SeesOrder

    def _assigned_to(self, target: ast.expr) -> ast.expr | None:
        parent = self._parents[target]
        if isinstance(parent, ast.Tuple):
            whole = self._assigned_to(parent)
            items = whole.elts if isinstance(whole, ast.Tuple) else []
            is_even = len(items) == len(parent.elts)
            return items[parent.elts.index(target)] if is_even else None
        return parent.value if isinstance(parent, (ast.Assign, ast.AnnAssign)) else None


def _gives_totals(definition: source.Definition, width: int | None) -> bool:
    """It does if it is made of nothing that could give another type, or another key."""
    body = source.body_of(definition)
    key = [*definition.args.posonlyargs, *definition.args.args][0].arg
    match body[-1]:
        case ast.Expr(ast.Yield(ast.Tuple([ast.Name(name), value]))) if name == key:
            items = value.elts if width and isinstance(value, ast.Tuple) else [value]
        case _:
            return False
    rest = [
        s
        for s in body[:-1]
        if not isinstance(getattr(s, "value", None), ast.Constant) or type(s) is not ast.Expr
    ]
    own = {*source.names_in(definition)[0], "min", "max"} - {key}
    plain = (
        ast.Assign, ast.AugAssign, ast.Pass, ast.If, ast.Compare, ast.cmpop, ast.Call, ast.BinOp,
        ast.Add, ast.Mult, ast.Subscript, ast.expr_context,
    )  # fmt: skip
    return (
        len(items) == (width or 1)
        and isinstance(value, ast.Tuple) == bool(width)
        and all(
            isinstance(node, plain)
            or (isinstance(node, ast.Name) and node.id in own)
            or (isinstance(node, ast.Constant) and type(node.value) is int)
            for part in (*rest, *items)
            for node in ast.walk(part)
        )
    )


def _other_than(name: str, first: ast.expr, second: ast.expr) -> ast.expr:
    if name not in (getattr(first, "id", None), getattr(second, "id", None)):
        raise _SeesOrder
    return second if getattr(first, "id", None) == name else first


def _comparison(test: ast.expr, kept: str) -> tuple[str, ast.expr]:
    """For `value > best` and its kin: whether `best` becomes the max or the min, and of what."""
    match test:
        case ast.BoolOp(ast.Or(), [first, rest]) if ast.unparse(first) == f"{kept} is None":
            return _comparison(rest, kept)
        case ast.Compare(left, [ast.Gt() | ast.GtE() | ast.Lt() | ast.LtE() as relation], [right]):
            node = _other_than(kept, left, right)
            return "max" if isinstance(relation, (ast.Gt, ast.GtE)) == (
                node is left
            ) else "min", node
    raise _SeesOrder


def _compiled(
    function: FunctionType, definition: source.Definition, cells: Mapping[str, CellType]
) -> FunctionType:
    """A function like the first, with the same file, lines, globals and cells."""
    old = function.__code__
    outer = ast.parse(f"def outer({', '.join(cells)}): pass")
    if isinstance(definition, ast.FunctionDef):
        definition.decorator_list, definition.returns = [], None
        definition.name = f" {definition.name}"  # So that it hides no name that the code uses.
        for parameter in (*definition.args.posonlyargs, *definition.args.args):
            parameter.annotation = None
    inner = definition if isinstance(definition, ast.FunctionDef) else ast.Expr(definition)
    outer.body[0].body = [ast.copy_location(inner, definition)]  # type: ignore[attr-defined]
    code = next(_code_in(next(_code_in(compile(outer, old.co_filename, "exec")))))
    code = code.replace(co_name=old.co_name, co_qualname=old.co_qualname)
    source.remember(code, definition)
    closure = tuple(cells[name] for name in code.co_freevars)
    return FunctionType(code, function.__globals__, old.co_name, None, closure)


def _code_in(code: CodeType) -> Iterator[CodeType]:
    return (constant for constant in code.co_consts if isinstance(constant, CodeType))
