"""Making typed values from registers and constants, and widening them."""

from __future__ import annotations

from typing import Any

from fastmr.compiler.ir import Code, Operand, Reg
from fastmr.compiler.types import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    STR,
    UNKNOWN,
    Constant,
    Named,
    Tuple,
    Type,
    Union,
    Unsupported,
    Value,
)

UNBOUND = Value(UNKNOWN)


class TypedCode(Code):
    none = Value(NONE)

    def constant(self, content: Any) -> Value:
        """Any Python object that cannot change."""
        kind = type(content)
        if content is None:
            return self.none
        if kind is bool or kind is float or (kind is int and -(2**63) <= content < 2**63):
            scalar = BOOL if kind is bool else INT if kind is int else FLOAT
            return Value(scalar, [self.reg(content)], content)
        if kind is str and not any("\ud800" <= c <= "\udfff" for c in content):
            data = content.encode()
            parts = self.data(data), self.reg(len(data)), self.reg(content.isascii())
            return Value(STR, parts, content)
        if kind is tuple:
            return Value.tuple_of(map(self.constant, content))
        if kind in (int, str):
            raise Unsupported(f"the constant {content!a:.40} has no native form")
        return Value(Constant(content))

    def integer(self, number: Operand) -> Value:
        return Value(INT, [number]) if isinstance(number, Reg) else self.constant(number)

    def real(self, number: Reg) -> Value:
        return Value(FLOAT, [number])

    def boolean(self, condition: Reg) -> Value:
        truth = condition.truth
        return Value(BOOL, [condition]) if truth is None else self.constant(truth)

    def text(self, start: Reg, size: Operand, is_ascii: Operand = False) -> Value:
        return Value(STR, [start, self.reg(size), self.reg(is_ascii)])

    def convert(self, value: Value, wider: Type) -> Value:
        """The same value, as a type that `join` made from its own."""
        if value.type == wider:
            return value
        if isinstance(wider, Tuple):
            return Value.tuple_of(map(self.convert, value.items, wider.inner))
        if isinstance(wider, Named):
            return Value(wider, Value.tuple_of(map(self.convert, value.items, wider.inner)).parts)
        if not isinstance(wider, Union):
            return Value(wider, value.parts if wider.parts else ())
        if isinstance(value.type, Union):
            tag, given = value.parts[0], value.type.divide(value.parts)
        else:
            given = [value if value.type.can_be_member else UNBOUND]
            tag = self.reg(given[0].type.tag)
        by_kind, parts = {each.type.kind: each for each in given}, [tag]
        for member in wider.inner:
            held = by_kind.get(member.kind)
            if held is None:
                parts += map(self.zero, member.parts)
            elif held.type == member or len(given) == 1:
                parts += self.convert(held, member).parts
            else:
                is_it = tag.eq(member.tag)
                parts += [self.select(is_it, p, 0) for p in self.convert(held, member).parts]
        return Value(wider, parts)

    def without(self, value: Value, member: Type) -> Value:
        """A union's value, where it is certain not to be of one of the union's types."""
        if not isinstance(value.type, Union) or member not in value.type.inner:
            return value
        kept = [each for each in value.type.divide(value.parts) if each.type != member]
        parts = [value.parts[0], *(part for each in kept for part in each.parts)]
        return kept[0] if len(kept) == 1 else Value(Union(each.type for each in kept), parts)
