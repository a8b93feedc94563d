"""Terms as instructions that work on a whole column at a time, if all of them are that simple."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from fastmr._compiled import Opcode, column_of
from fastmr._core import Column, Kind
from fastmr.steps.columns.expressions.terms import KINDS, Term, Type
from fastmr.steps.columns.expressions.writing import in_order
from fastmr.tuples import NamedTuple

_OPCODES = {
    "+": Opcode.ADD, "-": Opcode.SUBTRACT, "*": Opcode.MULTIPLY, "/": Opcode.DIVIDE,
    "float": Opcode.TO_FLOAT, "not": Opcode.NOT, "missing": Opcode.IS_MISSING,
    "and": Opcode.AND, "or": Opcode.OR,
}  # fmt: skip
_ACCEPTED = {"<": 1, "==": 2, "<=": 3, ">": 4, ">=": 6, "!=": 13}


class Instructions(NamedTuple):
    """As `Evaluator.use_instructions` takes them, but each instruction is only its arguments."""

    constants: Sequence[Column]
    steps: Sequence[tuple[Any, ...]]
    answers: Sequence[int]


def instructions_for(
    columns: Sequence[Term], conditions: Sequence[Term], results: Sequence[Term]
) -> Instructions | None:
    answers = [*results, *([Term("and", Type.BOOL, None, conditions)] if conditions else [])]
    terms = in_order(answers)
    given = [term for term in terms if term.form == "constant"]
    if not all(map(_is_simple, terms)):
        return None
    registers = {term: number for number, term in enumerate([*columns, *given])}
    first, steps = len(registers), list[tuple[Any, ...]]()

    def add(opcode: Opcode, kind: Kind, left: int, right: int, accepted: int = 0) -> int:
        steps.append((opcode, kind, left, right, accepted))
        return first + len(steps) - 1

    for term in terms:
        operands, kind = [registers[each] for each in term.arguments], KINDS[term.type]
        own, name = registers.get(term, 0), term.operator or term.form
        if term.field and term.field.kind in (Kind.INT32, Kind.INT64):
            own = add(Opcode.TO_EXACT, kind, own, own)
        elif term.field and term.field.blank_is_missing:
            own = add(Opcode.BLANK_AS_MISSING, kind, own, own)
        elif term.form in ("let", "and", "or"):
            own = operands[0]
            for other in operands[1:]:
                own = add(_OPCODES[name], kind, own, other)
        elif name in _ACCEPTED:
            own = add(Opcode.COMPARE, kind, operands[0], operands[1], _ACCEPTED[name])
        elif operands:
            own = add(_OPCODES[name], kind, operands[0], operands[-1])
        registers[term] = own
    if any(len(columns) <= registers[answer] < first for answer in answers):
        return None
    constants = [column_of(KINDS[term.type], [term.detail]) for term in given]
    return Instructions(constants, steps, [registers[answer] for answer in answers])


def _is_simple(term: Term) -> bool:
    if term.field:
        return term.field.kind in (KINDS[term.type], Kind.INT32, Kind.INT64)
    if term.form == "constant":
        is_long = term.type is Type.EXACT and term.detail and abs(term.detail[0]) >> 63
        return term.detail is not None and not is_long
    return (term.operator or term.form) in (*_OPCODES, *_ACCEPTED, "let")
