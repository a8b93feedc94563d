"""Sparing steps that keep no state the pickle that would give each task a copy of them.

Importing cloudpickle takes longer than a small job's whole work.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from types import FunctionType
from typing import Any

from fastmr.compiler.effects import Effects
from fastmr.steps.python.functions import BoundPythonMapper, PythonReducer


def can_be_shared(step: Any) -> bool:
    is_plain = type(step) in (BoundPythonMapper, PythonReducer) and type(step.step) is FunctionType
    return is_plain and not Effects(step.step).doubts


class Shared:
    """Like `Sealed`, which it becomes if it has to leave the process."""

    def __init__(self, steps: Mapping[str, object]) -> None:
        self.names, self._steps = list(steps), steps

    def copy(self) -> Any:
        return self._steps

    @cached_property
    def _sealed(self) -> object:
        from fastmr.steps.python.sealing import Sealed

        return Sealed(self._steps, True)

    def __reduce__(self) -> tuple[Any, ...]:
        return _itself, (self._sealed,)


def _itself(sealed: object) -> object:
    return sealed
