"""The programs that one step of one run has been compiled to, which its tasks share."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from fastmr._core import Column
from fastmr.compiler import source
from fastmr.compiler.builder import Line, Obstacle
from fastmr.compiler.effects import Effects, Finding
from fastmr.compiler.inputs import ColumnType, types_of, widened
from fastmr.compiler.memory import Packed
from fastmr.compiler.places import Place
from fastmr.compiler.types import NotCompilable
from fastmr.steps.python.compiled.protocols import FUNCTION, Call, StepProgram

_MOST_PROGRAMS = 12  # A step that needs more is too changeable for compiling to pay.


class Programs:
    """Copies that are sent to one process become one object there."""

    def __init__(
        self, insists: bool, memory: int, patience: int = 0, is_brief: bool = False, name: str = ""
    ) -> None:
        self.insists = insists  # Whether a step that cannot be compiled is an error.
        self._is_strict = insists or bool(os.environ.get("FASTMR_COMPILE_EAGERLY"))
        self.memory = memory  # For one thread's heap.
        self.patience = patience  # How many more values CPython takes before compiling pays.
        self._is_brief = is_brief
        self.refusal: Obstacle | None = None
        self._name = name or os.urandom(8).hex()
        self._lock = threading.Lock()
        self._programs: list[StepProgram] = []  # The newest is first.
        self._varying: set[Place] = set()
        self.known_doubts: Sequence[Finding] | None = None
        self._shared: dict[StepProgram, Packed] = {}
        self._attempts, self._has_failed = 0, False

    def __reduce__(self) -> tuple[Any, ...]:
        settings = self.insists, self.memory, self.patience, self._is_brief, self._name
        return _received, (dict(source.texts), *settings)

    def waits(self, values: int) -> bool:
        """Whether these values, with all before them, are too few to compile for."""
        self.patience -= values
        return self.patience > 0

    def doubts(self, function: object) -> Sequence[Finding]:
        """That it keeps no state."""
        if self.known_doubts is None:
            self.known_doubts = Effects(function).doubts
        return self.known_doubts

    def is_pure(self, function: object) -> bool:
        return not self.doubts(function)

    def obstacles(self) -> tuple[Obstacle, ...]:
        if self.refusal or not self._programs:
            return (self.refusal,) if self.refusal else ()
        return tuple(self._programs[0].obstacles)

    def find(
        self,
        call: Call,
        roots: Sequence[object],
        columns: Sequence[Column],
        misfit: StepProgram | None = None,
        row: int = 0,
    ) -> StepProgram | None:
        """Compile a program, unless there is one. A `misfit` has turned out too narrow at `row`."""
        with self._lock:
            alike = [program for program in self._programs if program.fits(call)]
            for program in alike:
                if program is misfit:
                    break
                if not program.changed_places(roots):
                    return program
            if self._attempts >= _MOST_PROGRAMS:
                return None
            if len(alike) > 1:  # A second change is no accident.
                changed = alike[0].changed_places(roots)
                self._varying.update(p for p in changed if type(p.get(roots)) in (int, float, str))
            types = types_of(columns, row)
            if alike:
                types = widened_types(alike[0].types, types)
            self._attempts += 1
            try:
                self._programs.insert(0, StepProgram(call, roots, types, self._varying))
                self._programs[0].is_brief = self._is_brief
                return self._programs[0]
            except Exception as fault:
                self._give_up(fault, line_of(roots[FUNCTION]))
                return None

    def is_ready(self, program: StepProgram) -> bool:
        """Whether it is worth running, and LLVM has made its machine code."""
        try:
            return program.is_useful and not self._has_failed and bool(program.code)
        except Exception as fault:
            self._has_failed = True
            self._give_up(fault, None)
            return False

    def _give_up(self, fault: Exception, line: Line | None) -> None:
        """A fault of the compiler's own is no reason to fail a job that CPython can run."""
        if isinstance(fault, NotCompilable):
            self.refusal = Obstacle(line, fault.reason, fault.hint)
        elif self._is_strict:
            raise fault
        else:
            self.refusal = Obstacle(line, f"the compiler failed: {fault!r:.200}", "report this")
        self._attempts = _MOST_PROGRAMS

    def frozen(self, program: StepProgram, roots: Sequence[object]) -> Packed:
        """What the program only reads. A pure step's is packed once, for all of its threads."""
        limit = 4 * self.memory
        if not self.is_pure(roots[FUNCTION]):
            return Packed(program.frozen, roots, limit)
        with self._lock:
            shared = self._shared.get(program)
            if shared is None or not shared.is_of(roots):
                shared = self._shared[program] = Packed(program.frozen, roots, limit)
            return shared


def widened_types(first: Sequence[ColumnType], second: Sequence[ColumnType]) -> Any:
    return tuple(
        ColumnType(a.kind, widened(a.sketch, b.sketch)) for a, b in zip(first, second, strict=True)
    )


def line_of(function: Any) -> Line | None:
    code = getattr(getattr(function, "func", function), "__code__", None)
    return code and Line(code.co_filename, code.co_firstlineno)


def _received(texts: dict[str, str], *settings: Any) -> Programs:
    source.texts.update(texts)
    return _named(*settings)


_named = lru_cache(maxsize=16)(Programs)
