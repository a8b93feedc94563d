"""The patterns of a `match` statement: constants, captures, alternatives and sequences."""

from __future__ import annotations

import ast

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Label
from fastmr.compiler.expressions import Expressions, unpacked
from fastmr.compiler.types import Scalar, Unsupported, Value


def captures(
    frame: Expressions, pattern: ast.pattern, subject: Value, failed: Label
) -> list[tuple[str, Value]]:
    """Jump to `failed` unless it matches. Python assigns the captures only once all of it has."""
    b = frame.b
    match pattern:
        case ast.MatchValue(node):
            b.jump_if(~ops.equal(b, subject, frame.value(node)), failed)
        case ast.MatchSingleton(constant):
            b.jump_if(~frame.relation(ast.Is(), subject, b.constant(constant)), failed)
        case ast.MatchAs(inner, name):
            found = captures(frame, inner, subject, failed) if inner else []
            return [*found, (name, subject)] if name else found
        case ast.MatchOr(choices):
            matched = b.label()
            with b.way():
                for choice in choices:
                    other = b.label()
                    with b.way():
                        if captures(frame, choice, subject, other):
                            raise Unsupported("alternatives that capture have no native form")
                        b.jump(matched)
                    b.place(other)
                b.jump(failed)
            b.place(matched)
        case ast.MatchSequence(parts):

            def items_of(plain: Value) -> Value:
                if isinstance(plain.type, Scalar):
                    b.jump(failed)
                elif plain.type.python not in (list, tuple):
                    raise Unsupported(f"matching a {plain.type} has no native form")
                b.jump_if(ops.call_method(b, plain, "__len__").reg.ne(len(parts)), failed)
                return unpacked(b, plain, len(parts))

            if any(isinstance(part, ast.MatchStar) for part in parts):
                raise Unsupported("* in a pattern has no native form", "slice the list instead")
            pairs = zip(parts, b.split(subject, items_of).items, strict=True)
            return [each for part, item in pairs for each in captures(frame, part, item, failed)]
        case _:
            raise Unsupported("this pattern has no native form", "use `if` and `elif`")
    return []
