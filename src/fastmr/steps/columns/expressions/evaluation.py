"""Running checked expressions over the chunks of a worker's loop."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from types import FunctionType
from typing import TYPE_CHECKING, Any

from fastmr import _compiled
from fastmr._core import Column, Kind, Operator
from fastmr.errors import InputError, clipped
from fastmr.formats.source import Skipped, Tally
from fastmr.records.shape import Field, Place
from fastmr.steps.columns.expressions import runtime
from fastmr.steps.columns.expressions.instructions import instructions_for
from fastmr.steps.columns.expressions.terms import KINDS, Term
from fastmr.steps.columns.expressions.writing import row_code

if TYPE_CHECKING:
    from fastmr.steps.columns.expressions.native import RowProgram

_FILE = "<expression>"
_BUILTINS = (abs, bool, float, int, len, list, round, str)
_SKIP_HINT = 'or pass --skip-bad-rows (on_bad_rows="skip") to leave out such rows'

_compiling = threading.Lock()


class Formulas:
    """Some conditions and results. It holds no code, so that it can be pickled with a task."""

    def __init__(
        self, columns: Sequence[Term], conditions: Sequence[Term], results: Sequence[Term]
    ) -> None:
        self.fields = [column.field for column in columns if column.field]
        self.kinds = tuple(field.kind for field in self.fields)
        self.results = tuple(KINDS[result.type] for result in results)
        self.code = row_code(columns, conditions, results)
        function_of(self.code.text)  # If it nests too deeply for Python, that shows now.
        self.instructions = instructions_for(columns, conditions, results)
        # The planner sets this if the input is large: the rows to interpret before compiling.
        self.patience: int | None = None

    @property
    def gains_by_compiling(self) -> bool:
        return self.instructions is None

    def count_input(self, size: int) -> int:
        """Return the bytes that this process has given the same expressions, with these."""
        known = vars(function_of(self.code.text))
        known["input_bytes"] = total = size + int(known.get("input_bytes", 0))
        return total

    def operator(self, passed: Sequence[int], skips: Tally | None) -> Operator:
        return _Evaluator(self, passed, skips)


@lru_cache(maxsize=32)
def function_of(text: str) -> FunctionType:
    builtins = {each.__name__: each for each in _BUILTINS}
    names = {**vars(runtime), "__name__": "expression", "__builtins__": builtins, "math": math}
    exec(compile(text, _FILE, "exec"), names)
    function: FunctionType = names["evaluate"]
    return function


@lru_cache(maxsize=32)
def _program(text: str, kinds: tuple[Kind, ...], results: tuple[Kind, ...]) -> RowProgram | None:
    from fastmr.steps.columns.expressions.native import RowProgram

    try:
        program = RowProgram(function_of(text), text, kinds, results)
        program.code  # noqa: B018 (this makes it)
    except Exception:  # Even a fault of the compiler's is no reason to fail what CPython can run.
        return None
    return program


class _Evaluator(_compiled.Evaluator):
    def __init__(self, formulas: Formulas, passed: Sequence[int], skips: Tally | None) -> None:
        super().__init__(formulas.kinds, passed, formulas.results)
        self._formulas, self._passed, self._skips = formulas, passed, skips
        self._function = function_of(formulas.code.text)
        self._has_tried = False
        if formulas.instructions:
            constants, steps, answers = formulas.instructions
            self.use_instructions(constants, (_compiled.Instruction(*s) for s in steps), answers)
        self._compile_after(0)

    def _compile_after(self, rows: int) -> None:
        formulas = self._formulas
        if formulas.patience is None or self._has_tried:
            return
        with _compiling:
            formulas.patience -= rows
            if formulas.patience <= 0:
                self._has_tried = True
                if program := _program(formulas.code.text, formulas.kinds, formulas.results):
                    machine, self._held = program.machine()
                    self.use_machine(machine)

    def interpret(
        self, columns: list[Column], start: int, stop: int, locate: Callable[[int], Place]
    ) -> None:
        formulas, problems = self._formulas, dict[int, str]()
        cells = [
            _cells(column.slice(start, stop), field, problems)
            for column, field in zip(columns, formulas.fields, strict=False)
        ]
        answers = self._answers(
            zip(*cells, strict=True) if cells else repeat((), stop - start), problems
        )
        for row in problems:
            answers[row] = None
        self._set_aside(problems, lambda row: locate(start + row))
        rows = Column.of(Kind.INDEX, (r for r, a in enumerate(answers, start) if a is not None))
        found = [answer for answer in answers if answer is not None]
        passed = [columns[position].take(rows) for position in self._passed]
        results = map(_column, formulas.results, zip(*found, strict=True))
        if found:
            self.following.send([*passed, *results], len(rows), lambda row: locate(rows[row]))
        self._compile_after(stop - start)

    def _answers(self, rows: Iterator[tuple[Any, ...]], problems: dict[int, str]) -> list[Any]:
        answers, evaluate = list[Any](), self._function
        for cells in rows:
            try:
                answers.append(evaluate(*cells))
            except (ArithmeticError, ValueError, IndexError) as error:
                problems.setdefault(len(answers), self._problem(error))
                answers.append(None)
        return answers

    def _problem(self, error: Exception) -> str:
        assert error.__traceback__ and error.__traceback__.tb_next
        line = error.__traceback__.tb_next.tb_lineno
        role, part = self._formulas.code.origins[line - 1] or ("an expression", "it")
        if isinstance(error, ZeroDivisionError):
            return f"{role}: {clipped(part)} divides by zero"
        return f"{role}: {clipped(part)} fails: {clipped(str(error), 100)}"

    def _set_aside(self, problems: dict[int, str], locate: Callable[[int], Place]) -> None:
        bad = (Skipped(locate(row), problems[row]) for row in sorted(problems))
        if problems and self._skips is None:
            (where, line), problem = next(bad)
            hint = f'test for that first, as in "a / b if b else None"; {_SKIP_HINT}'
            raise InputError(f"{where}: {problem}", hint, line)
        if problems and self._skips:
            self._skips.skip(len(problems), bad)


def _cells(column: Column, field: Field, problems: dict[int, str]) -> Sequence[Any]:
    if Kind.DATE <= column.kind < Kind.NOTHING:
        return column.viewed_as(Kind.INT64).to_list()
    if field.kind != Kind.NUMBER:
        return column.to_list()
    if (short := _compiled.exact_values(column)) is not None:
        return short
    from decimal import Decimal

    values: list[runtime.Exact | None] = []
    for row, value in enumerate(column.to_list()):
        number = Decimal(repr(value) if isinstance(value, float) else value or 0)
        try:
            values.append(None if value is None else runtime.read_number(f"{number:f}"))
        except ValueError:
            problems.setdefault(row, f'{clipped(field.name)} is no exact number: "{number:.6g}"')
            values.append(None)
    return values


def _column(kind: Kind, values: Sequence[Any]) -> Column:
    try:
        return _compiled.column_of(kind, values)
    except OverflowError:
        from decimal import Decimal

    numbers = [v and (Decimal(f"{v[0]}e-{v[1]}") if v[1] else v[0]) for v in values]
    is_wide = any(value and abs(value[0]) >= 10**35 for value in values)
    held = (
        Column.of(Kind.OBJECT, numbers) if is_wide else Column.of(kind, (n or 0 for n in numbers))
    )
    return held.with_validity(bytes(value is not None for value in values))
