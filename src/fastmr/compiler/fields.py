"""`a, b, c = line.split(",")`, the commonest line of all, without the list in between."""

from __future__ import annotations

import ast

from fastmr.compiler.builder import Builder, Label
from fastmr.compiler.ir import Reg
from fastmr.compiler.library.short_text import SEARCHED
from fastmr.compiler.types import STR, Value


def split_unpacked(node: ast.Assign) -> tuple[ast.Call, ast.expr, int] | None:
    """If it has that form: the call, the text that is split, and the number of targets."""
    match node:
        case ast.Assign(
            [ast.Tuple(targets)], ast.Call(ast.Attribute(text, "split"), [_, *most], []) as call
        ) if not any(isinstance(each, ast.Starred) for each in (*targets, *call.args)):
            limits = [getattr(each, "value", None) for each in most]
            if len(targets) > 1 and limits in ([], [len(targets) - 1]):
                return call, text, len(targets)
    return None


def try_short_text(
    b: Builder, text: Value, arguments: list[Value], count: int, done: Label
) -> None:
    """Jump to `done` with a tuple of the fields, if the text is short and has just so many."""
    separator = arguments[0].constant
    if text.type is not STR or not (type(separator) is str and len(separator.encode()) == 1):
        return
    start, size, is_ascii = text.parts
    with b.when(b.likely(size < SEARCHED)):
        marks = _places_of(b, ord(separator), start, size) & ((b.reg(1) << size) - 1)
        fields, at, fits = [], b.reg(0), b.reg(True)
        for _ in range(count - 1):
            end, fits = b.call("llvm.cttz.i64", marks, False), marks.ne(0)
            fields.append(b.text(start + at, end - at, is_ascii))
            at, marks = end + 1, marks & (marks - 1)
        fields.append(b.text(start + at, size - at, is_ascii))
        with b.when(b.likely(fits if arguments[1:] else fits & marks.eq(0))):
            b.jump(done, Value.tuple_of(fields))


def _places_of(b: Builder, byte: int, start: Reg, size: Reg) -> Reg:
    """All the rest of a record waits for these, so a line's are sought during the line before."""
    if start.text not in b.input_lines:
        return b.call("places_of_byte", start, byte)
    searched, found = b.slot(), b.slot()
    with b.at_start():
        searched.write(0)
    with b.when(b.unlikely(searched.read("ptr").ne(start))):
        found.write(b.call("places_of_byte", start, byte))
    places, end = found.read(), start + size
    searched.write(end + 1)
    found.write(b.call("places_of_byte", end, byte).apply("lshr", 1))  # Padding starts at `end`.
    return places
