"""Translating expressions, and the assignments that they share with statements."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any

from fastmr.compiler import library, table
from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder, Label, Line
from fastmr.compiler.ir import Reg
from fastmr.compiler.outside import Object
from fastmr.compiler.scopes import Scope, refuse_mangled
from fastmr.compiler.tuples import LONGEST, LongTuple
from fastmr.compiler.types import (
    BOOL,
    NONE,
    Constant,
    Container,
    Named,
    Scalar,
    Tuple,
    Unsupported,
    Value,
)

OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.Pow: "pow", ast.LShift: "lshift", ast.RShift: "rshift", ast.BitOr: "or",
    ast.BitXor: "xor", ast.BitAnd: "and", ast.MatMult: "matmul", ast.USub: "neg", ast.UAdd: "pos",
    ast.Invert: "invert", ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt",
    ast.GtE: "ge",
}  # fmt: skip
_CONVERSIONS = {ord("s"): str, ord("r"): repr, ord("a"): ascii}


class Expressions:
    """There is a method for each kind of node, named as `ast` names it, in lower case."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.b = scope, scope.b
        self._file, self._call = scope.file, scope.b.site("call")

    def translate(self, node: ast.expr | ast.stmt) -> Any:
        b = self.b
        write = getattr(self, "_" + type(node).__name__.lower() + "_", None)
        before = b.position, b.line
        b.position, b.line = (self._call, node), Line(self._file, node.lineno)
        if write is None:
            raise Unsupported(f"`{ast.unparse(node).splitlines()[0]:.40}` has no native form")
        result = write(node)
        b.position, b.line = before
        return result

    def value(self, node: ast.expr | None) -> Value:
        found: Value = self.b.none if node is None else self.translate(node)
        return found

    def _constant_(self, node: ast.Constant) -> Value:
        return self.b.constant(node.value)

    def _name_(self, node: ast.Name) -> Value:
        return self.scope.read(node.id)

    def _namedexpr_(self, node: ast.NamedExpr) -> Value:
        value = self.value(node.value)
        self.assign(node.target, value)
        return value

    def _binop_(self, node: ast.BinOp) -> Value:
        name = OPERATORS[type(node.op)]
        return ops.binary(self.b, name, self.value(node.left), self.value(node.right))

    def _unaryop_(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return self.b.boolean(~ops.truth(self.b, self.value(node.operand)))
        return ops.call_method(self.b, self.value(node.operand), f"__{OPERATORS[type(node.op)]}__")

    # Conditions

    def test(self, node: ast.expr, yes: Label, no: Label) -> None:
        """Go on at one label or the other."""
        b = self.b
        with b.way():
            match node:
                case ast.UnaryOp(ast.Not(), operand):
                    self.test(operand, no, yes)
                case ast.BoolOp(operator, [*others, last]):
                    for other in others:
                        on = b.label()
                        self.test(
                            other, *((on, no) if isinstance(operator, ast.And) else (yes, on))
                        )
                        b.place(on)
                    self.test(last, yes, no)
                case ast.Compare(ast.Name(name), [ast.Is()], [ast.Constant(None)]):
                    self._test_name(name, ~self.value(node).reg, no, yes)
                case ast.Compare(ast.Name(name), [ast.IsNot()], [ast.Constant(None)]):
                    self._test_name(name, self.value(node).reg, yes, no)
                case ast.Name(name) | ast.NamedExpr(ast.Name(name)):
                    self._test_name(name, ops.truth(b, self.value(node)), yes, no)
                case _:
                    b.branch(ops.truth(b, self.value(node)), yes, no)

    def _test_name(self, name: str, is_something: Reg, yes: Label, no: Label) -> None:
        self.b.jump_if(~is_something, no)
        self.scope.learn_not_none(name)
        self.b.jump(yes)

    def either(self, test: ast.expr, yes: Callable[[], Any], no: Callable[[], Any]) -> Value:
        b = self.b
        labels, after = (b.label(), b.label()), b.label()
        self.test(test, *labels)
        for label, write in zip(labels, (yes, no), strict=True):
            with b.way():
                b.place(label)
                b.jump(after, write())
        return b.place(after)

    def _ifexp_(self, node: ast.IfExp) -> Value:
        return self.either(
            node.test, lambda: self.value(node.body), lambda: self.value(node.orelse)
        )

    def _boolop_(self, node: ast.BoolOp) -> Value:
        b, is_or = self.b, isinstance(node.op, ast.Or)
        after = b.label()
        with b.way():
            for operand in node.values[:-1]:
                value = self.value(operand)
                truth = ops.truth(b, value)
                with b.when(truth if is_or else ~truth):
                    b.jump(after, b.without(value, NONE) if is_or else value)
            b.jump(after, self.value(node.values[-1]))
        return b.place(after)

    def _compare_(self, node: ast.Compare) -> Value:
        b, left = self.b, self.value(node.left)
        after = b.label()
        with b.way():
            for operator, operand in zip(node.ops, node.comparators, strict=True):
                is_last = operand is node.comparators[-1]
                is_search = is_last and isinstance(operator, (ast.In, ast.NotIn))
                right = self._searched(operand, left) if is_search else self.value(operand)
                holds = self.relation(operator, left, right)
                with b.when(b.reg(True) if is_last else ~holds):
                    b.jump(after, b.boolean(holds))
                left = right
        return b.place(after)

    def _searched(self, node: ast.expr, wanted: Value) -> Value:
        """A list or set that is written only to be searched need not be built."""
        if isinstance(node, (ast.List, ast.Set)) and all(
            isinstance(item, ast.Constant) for item in node.elts
        ):
            if len(node.elts) > LONGEST:
                return self.scope.outside.literal(node, lambda: ast.literal_eval(node))
            if all(isinstance(member, Scalar) for member in wanted.type.members):
                return Value.tuple_of(map(self.value, node.elts))
        return self.value(node)

    def relation(self, operator: ast.cmpop, left: Value, right: Value) -> Reg:
        b = self.b
        if isinstance(operator, (ast.In, ast.NotIn)):
            holds = ops.call_method(b, right, "__contains__", left).reg
        elif isinstance(operator, (ast.Is, ast.IsNot)):
            holds = ops.split_all(b, [left, right], self._identical).reg
        else:
            return ops.compare(b, OPERATORS[type(operator)], left, right)
        return ~holds if isinstance(operator, (ast.NotIn, ast.IsNot)) else holds

    def _identical(self, x: Value, y: Value) -> Value:
        b, types = self.b, (x.type, y.type)
        if types == (BOOL, BOOL):
            return b.boolean(x.reg.eq(y.reg))
        if NONE in types or BOOL in types or all(isinstance(each, Constant) for each in types):
            return b.constant(x.type == y.type)
        raise Unsupported(f"`is` has no native form for {x.type} and {y.type}", "compare with ==")

    # Displays

    def fresh(self, new: Callable[[Builder], Value]) -> Value:
        made = new(self.b)
        for turn in self.b.tidying:
            turn.fresh.append(made)
        return made

    def _items(self, nodes: Sequence[ast.expr], count: int | None = None) -> list[Value]:
        """If they are likely to be `count` in all, one of them can be spread whatever it is."""
        items: list[Value] = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                items.append(self.value(node))
            elif isinstance((spread := self.value(node.value)).type, Tuple):
                items += spread.items
            elif count and count >= len(nodes):
                b, listed = self.b, ops.call_builtin(self.b, list, spread)
                b.bail_if(ops.call_method(b, listed, "__len__").reg.ne(count - len(nodes) + 1))
                items += library.unpack(b, listed, count - len(nodes) + 1)
            else:
                items += self._spread(spread)
        return items

    def _spread(self, whole: Value) -> Sequence[Value]:
        """The items of a tuple, or of a list whose length can be guessed."""
        guessed = library.as_tuple(self.b, whole) if whole.type.python is list else whole
        if not isinstance(guessed.type, Tuple):
            raise Unsupported(f"* before a {whole.type} has no native form", "list the items")
        return guessed.items

    def guess_length(self, made: Value, loops: list[ast.comprehension]) -> None:
        """Of a list that was made by one loop over a constant range."""
        match loops:
            case [
                ast.comprehension(
                    _, ast.Call(ast.Name("range"), [ast.Name() | ast.Constant() as stop]), []
                )
            ]:
                if isinstance(length := self.value(stop).constant, int):
                    library.expect_length(self.b, made, length)

    def _tuple_(self, node: ast.Tuple) -> Value:
        if len(node.elts) > LONGEST and all(isinstance(item, ast.Constant) for item in node.elts):
            listed = self.scope.outside.literal(node, lambda: list(ast.literal_eval(node)))
            return Value(LongTuple(listed))
        return Value.tuple_of(self._items(node.elts))

    def _list_(self, node: ast.List) -> Value:
        b, made = self.b, self.fresh(library.new_list)
        for item in node.elts:
            if isinstance(item, ast.Starred):
                ops.call_method(b, made, "extend", self.value(item.value))
            else:
                ops.call_method(b, made, "append", self.value(item))
        return made

    def _set_(self, node: ast.Set) -> Value:
        items, made = self._items(node.elts), self.fresh(library.new_set)
        for item in items:
            ops.call_method(self.b, made, "add", item)
        if len(items) > 2 and all(item.known for item in items):
            library.forget_order(self.b, made)  # CPython may have built it ahead, in another order.
        return made

    def _dict_(self, node: ast.Dict) -> Value:
        if None in node.keys:
            raise Unsupported("** in a dict has no native form", "use update()")
        pairs = [
            (self.value(k), self.value(v)) for k, v in zip(node.keys, node.values, strict=True)
        ]
        made = self.fresh(library.new_dict)
        for key, value in pairs:
            ops.call_method(self.b, made, "__setitem__", key, value)
        return made

    def _joinedstr_(self, node: ast.JoinedStr) -> Value:
        pieces = [self.value(piece) for piece in node.values]
        if all(piece.known for piece in pieces):
            return self.b.constant("".join(piece.constant for piece in pieces))
        return library.joined(self.b, pieces)

    def _formattedvalue_(self, node: ast.FormattedValue) -> Value:
        value = self.value(node.value)
        spec = self.value(node.format_spec) if node.format_spec else self.b.constant("")
        if node.conversion in _CONVERSIONS:
            value = ops.call_builtin(self.b, _CONVERSIONS[node.conversion], value)
        return ops.call_builtin(self.b, format, value, spec)

    # Attributes, items and calls

    def _attribute_(self, node: ast.Attribute) -> Value:
        return self.attribute(self.value(node.value), node.attr)

    def attribute(self, owner: Value, name: str) -> Value:
        b, kind = self.b, owner.type
        refuse_mangled(name)
        if any(isinstance(m, Named) or table.attribute_for(m.python, name) for m in kind.members):
            return b.split(owner, lambda plain: self._computed_attribute(plain, name))
        if isinstance(kind, Object) and not table.method_for(kind.python, name):
            found = self.scope.outside.attribute(kind, name)
            return ops.call(b, found, owner) if kind.is_property(name) else found
        if owner.known and type(owner.constant) is type and hasattr(owner.constant, name):
            return b.constant(getattr(owner.constant, name))  # Such as str.lower.
        # Python looks for a method before it works out the arguments, or even if there is no call.
        b.split(owner, lambda plain: ops.require_method(b, plain, name))
        return Value(ops.BoundMethod(owner, name))

    def _computed_attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner.type, Named) and name in owner.type.fields:
            return owner.items[owner.type.fields.index(name)]
        lowering = table.attribute_for(owner.type.python, name)
        if lowering is None:
            raise Unsupported(f"{owner.type}.{name} has no native form")
        return lowering.write(self.b, owner) or self.b.none

    def _subscript_(self, node: ast.Subscript) -> Value:
        owner, index = self._looked_in(node.value), node.slice
        if isinstance(index, ast.Slice):
            bounds = map(self.value, (index.lower, index.upper, index.step))
            return ops.call_method(self.b, owner, "__getslice__", *bounds)
        return ops.call_method(self.b, owner, "__getitem__", self.value(index))

    def _looked_in(self, node: ast.expr) -> Value:
        """A dict of constants that is written only to be looked in is built once."""
        parts = (*node.keys, *node.values) if isinstance(node, ast.Dict) else ()
        if parts and all(isinstance(each, ast.Constant) for each in parts):
            return self.scope.outside.literal(node, lambda: ast.literal_eval(node))
        return self.value(node)

    def _call_(self, node: ast.Call) -> Value:
        b, target = self.b, node.func
        if isinstance(target, ast.Attribute):
            owner = (self._looked_in if target.attr == "get" else self.value)(target.value)
            callee = self.attribute(owner, target.attr)
        else:
            callee = self.value(target)
        match node:
            case ast.Call(_, [ast.Starred(rows)], []) if callee.constant is zip:
                return self._zipped(callee, rows)
        arity = callee.type.arity if isinstance(callee.type, ops.Callee) else None
        arguments, named = self._items(node.args, arity and arity - len(node.keywords)), {}
        for keyword in node.keywords:
            if keyword.arg is None:
                raise Unsupported("** in a call has no native form", "name the arguments")
            named[keyword.arg] = self.value(keyword.value)
        return ops.call(b, callee, *arguments, **named)

    def _zipped(self, callee: Value, rows: ast.expr) -> Value:
        spread = self.value(rows)
        if not isinstance(spread.type, Tuple):
            spread = ops.call_builtin(self.b, list, spread)
            if isinstance(library.item_type(spread), Tuple):
                return Value(library.Columns(self.b, spread))
            if isinstance(rows, ast.GeneratorExp):
                self.guess_length(spread, rows.generators)
        return ops.call(self.b, callee, *self._spread(spread))

    # Assignment

    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.scope.write(name, value)
            case ast.Tuple(targets) | ast.List(targets):
                unpacked = self.b.split(value, lambda plain: self._unpacked(plain, targets))
                for each, item in zip(targets, unpacked.items, strict=True):
                    self.assign(each.value if isinstance(each, ast.Starred) else each, item)
            case ast.Attribute(owner, name):
                self.set_attribute(self.value(owner), name, value)
            case ast.Subscript(owner, index):
                ops.call_method(self.b, self.value(owner), "__setitem__", self.value(index), value)

    def set_attribute(self, owner: Value, name: str, value: Value) -> None:
        refuse_mangled(name)
        if not isinstance(owner.type, Object):
            raise Unsupported(f"setting an attribute of a {owner.type} has no native form")
        self.scope.outside.set_attribute(owner.type, name, value)

    def _unpacked(self, whole: Value, targets: Sequence[ast.expr]) -> Value:
        star = next((i for i, t in enumerate(targets) if isinstance(t, ast.Starred)), None)
        if star is None:
            return unpacked(self.b, whole, len(targets))
        b, after = self.b, len(targets) - star - 1
        is_list = isinstance(whole.type, Container) and whole.type.python is list
        items = whole if is_list else ops.call_builtin(b, list, whole)
        b.raise_if(ops.call_method(b, items, "__len__").reg < len(targets) - 1, ValueError)
        taken = [
            ops.call_method(b, items, "__getitem__", b.constant(i))
            for i in (*range(star), *range(-after, 0))
        ]
        bounds = map(b.constant, (star, -after or None, None))
        taken.insert(star, ops.call_method(b, items, "__getslice__", *bounds))
        return Value.tuple_of(taken)


def unpacked(b: Builder, whole: Value, count: int) -> Value:
    """The items of a plain value that must have exactly so many, as a tuple."""
    if isinstance(whole.type, Tuple):
        return whole if len(whole.items) == count else b.throw(ValueError)
    if isinstance(whole.type, Container) and whole.type.python is list:
        return Value.tuple_of(library.unpack(b, whole, count))
    if isinstance(whole.type, library.Columns):
        return whole.type.unpacked(b, count)
    source, too_few, after = ops.iterator(b, whole), b.label(), b.label()
    with b.way():
        items, ended = [source.next(b, too_few) for _ in range(count)], b.label()
        with b.way():
            source.next(b, ended)
            b.throw(ValueError)
        b.place(ended)
        b.jump(after, Value.tuple_of(items))
    with b.way():
        b.place(too_few)
        b.throw(ValueError)
    return b.place(after)
