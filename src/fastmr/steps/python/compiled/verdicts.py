"""What became of a step when it was given to the compiler, in words for its author."""

from __future__ import annotations

import linecache
import os
from collections.abc import Iterator
from typing import Any

from fastmr.compiler.builder import Line, Obstacle
from fastmr.compiler.effects import Finding
from fastmr.errors import JobError
from fastmr.steps.task import NOTE
from fastmr.tuples import NamedTuple

# How to rewrite what is most often in the way, by a word of the reason.
_HINTS = {
    "Task.write": "keep named outputs for rare records, such as rejects",
    "time": "read times with datetime.strptime or fromisoformat, or slice their text",
    "calling a class": "use a named tuple or a dataclass with no methods, and plain functions",
    "ecimal": "count in whole units, such as cents, with int",
    "logging": "keep it for rare records, or count them with current_task().increment()",
    "print": "count with current_task().increment() instead, or print only for rare records",
    "os.path": "work it out once, in the setup method of a Mapper",
    "open(": "read the file once, in the setup method of a Mapper or outside the step",
    "random": "derive the choice from the record, as in `int(order_id) % 100 == 0`",
    "encode": "work on the str itself",
    "bytes": "work on str instead",
}
_USUAL_HINT = (
    "rewrite it with str, numbers, tuples, lists, dicts and sets, or keep it for rare records"
)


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
            "run the job with --no-compile to see any error",
        )

    def as_error(self) -> JobError:
        line, reason, _ = self.cause
        # The first may lie on a rare path, and then it is another that stops every record.
        others = "".join(f"; {where(each)}{each.reason}" for each in self.obstacles[1:4])
        return JobError(
            f"{where(self.cause)}the {self.role} cannot be compiled: {reason}{others}",
            f"{hint_for(self.cause)}; or leave out --compile (compile=True)",
            line and linecache.getline(*line).strip(),
        )

    def as_json(self) -> dict[str, Any]:
        obstacles = [
            {
                "file": each.line and each.line.file,
                "line": each.line and each.line.number,
                "reason": each.reason,
                "hint": hint_for(each),
            }
            for each in self.obstacles
        ]
        return self._asdict() | {"obstacles": obstacles, "remarks": list(self.remarks)}

    def lines(self) -> Iterator[str]:
        fate = "compiles" if self.is_compiled else "is interpreted"
        yield f"The {self.role} `{self.name}` {fate}."
        if self.sampled and (self.is_compiled or self.fell_back < self.sampled):
            unit = "keys" if self.role in ("reducer", "combiner") else "records"
            yield (
                f"  {self.fell_back:,} of {self.sampled:,} sampled {unit} "
                f"({self.fell_back / self.sampled:.1%}) fall back to CPython."
            )
        for each in self.obstacles or [self.cause] * bool(self.fell_back):
            yield f"  {where(each)}{each.reason}"
            if each.line and (text := linecache.getline(*each.line).strip()):
                yield f"      {text}"
            yield f"    hint: {hint_for(each)}"
        yield from (f"  {remark}" for remark in self.remarks)

    def as_note(self) -> str:
        return (
            f"{NOTE}the {self.role} ran in the interpreter: {where(self.cause)}"
            f"{self.cause.reason}; `fastmr explain` says more"
        )


def hint_for(obstacle: Obstacle) -> str:
    known = (hint for word, hint in _HINTS.items() if word in obstacle.reason)
    return obstacle.hint or next(known, _USUAL_HINT)


def obstacle_of(doubt: Finding) -> Obstacle:
    """For a partitioner, which is compiled only if it keeps no state."""
    hint = "choose the partition from the key, the value and constants alone"
    return Obstacle(Line(doubt.file, doubt.line), f"it {doubt.what}", hint)


def where(obstacle: Obstacle) -> str:
    line = obstacle.line
    return f"{os.path.basename(line.file)}:{line.number}: " if line else ""
