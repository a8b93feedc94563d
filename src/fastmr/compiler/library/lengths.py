"""Guessing how long a list will be, since the length of a native tuple is part of its type.

A wrong guess only makes the record bail.
"""

from __future__ import annotations

from fastmr.compiler.builder import Builder
from fastmr.compiler.library.native import is_absent
from fastmr.compiler.types import INT, Value


def likely_length(b: Builder, items: Value) -> int | None:
    guess: int | None = b.hints.get(("length", items.reg.text), (None,))[0]
    return guess


def expect_length(b: Builder, items: Value, length: int | None) -> Value:
    b.hints["length", items.reg.text] = length, b.depth
    return items


def expect_one_more(b: Builder, items: Value) -> None:
    length, depth = b.hints.get(("length", items.reg.text), (None, 0))
    expect_length(b, items, length + 1 if length is not None and depth == b.depth else None)


def length_of_slice(
    b: Builder, items: Value, start: Value | None, stop: Value | None
) -> int | None:
    """As in `words[:2]`, `words[-3:]` and `words[i : i + 2]`."""

    def as_sum(bound: Value | None) -> tuple[str, int]:
        if bound is None or is_absent(bound):
            return "", 0
        if bound.known and bound.type is INT:
            return "end" if bound.constant < 0 else "", bound.constant
        found: tuple[str, int] = b.hints.get(("sum", bound.reg.text), (bound.reg.text, 0))
        return found

    whole = likely_length(b, items)
    if whole is not None and all(each is None or each.known for each in (start, stop)):
        return len(
            range(whole)[slice(*(each.constant if each else None for each in (start, stop)))]
        )
    first, low = as_sum(start)
    second, high = ("end", 0) if is_absent(stop) else as_sum(stop)
    return high - low if first == second and high >= low else None
