"""What became of a step when it was given to the compiler, in words for its author."""

from __future__ import annotations

import linecache
import os
from typing import Any, NamedTuple

from fastmr.compiler.builder import Obstacle
from fastmr.errors import JobError
from fastmr.steps.task import NOTE


class Verdict(NamedTuple):
    role: str
    name: str
    is_compiled: bool = False
    obstacles: tuple[Obstacle, ...] = ()
    sampled: int = 0  # Records, or groups.
    fell_back: int = 0
    remarks: tuple[str, ...] = ()

    @classmethod
    def of(cls, role: str, step: Any) -> Verdict:
        named = getattr(step, "func", step)
        name = getattr(named, "__qualname__", type(named).__name__)
        return cls(role, name.rpartition("<locals>.")[2])

    @property
    def cause(self) -> Obstacle:
        if self.obstacles:
            return self.obstacles[0]
        return Obstacle(
            None,
            "its records raise errors, or hold what native code does not: bytes that are not "
            "UTF-8, integers beyond 64 bits, or objects",
        )

    def as_error(self) -> JobError:
        line, reason, hint = self.cause
        return JobError(
            f"{where(self.cause)}the {self.role} cannot be compiled: {reason}",
            hint or "leave out --compile (compile=True) to run it in the interpreter",
            line and linecache.getline(*line).strip(),
        )

    def as_note(self) -> str:
        return (
            f"{NOTE}the {self.role} ran in the interpreter: {where(self.cause)}"
            f"{self.cause.reason}; `fastmr explain` says more"
        )


def where(obstacle: Obstacle) -> str:
    line = obstacle.line
    return f"{os.path.basename(line.file)}:{line.number}: " if line else ""
