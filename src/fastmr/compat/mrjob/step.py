"""`mrjob.step`: the steps of a job."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from fastmr.compat.mrjob.util import cmd_line
from fastmr.errors import JobError

ROLES = ("mapper", "combiner", "reducer")
# What a step may be given, which are also the methods of a job that has only one step.
PARTS = (
    *(role + suffix for role in ROLES for suffix in ("", "_init", "_final", "_cmd", "_pre_filter")),
    "mapper_raw",
)
INPUT, OUTPUT, GENERIC_ARGS = "<input>", "<output>", "<generic args>"


class StepFailedException(JobError):
    """A runner's job failed."""


def same_pair(key: Any, value: Any) -> Iterator[tuple[Any, Any]]:
    yield key, value


def same_pairs(key: Any, values: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    for value in values:
        yield key, value


class MRStep:
    """One job on Hadoop Streaming. It takes any of `PARTS`, and a `jobconf` of its own."""

    def __init__(self, *, jobconf: dict[str, Any] | None = None, **parts: Any) -> None:
        if unknown := parts.keys() - set(PARTS):
            raise TypeError(f"MRStep() got an unexpected keyword argument {min(unknown)!r}")
        self._parts = {name: part for name, part in parts.items() if part}
        self._jobconf = jobconf or {}
        if not self._parts:
            raise ValueError("an MRStep needs a mapper, a combiner or a reducer")
        clashes = [("mapper_raw", "mapper"), ("mapper_raw", "mapper_pre_filter")]
        clashes += [(f"{role}_cmd", name) for role in ROLES for name in self._names(role)]
        for first, second in clashes:
            if first != second and first in self._parts and second in self._parts:
                raise ValueError(f"an MRStep cannot have both {first} and {second}")

    def __repr__(self) -> str:
        return f"MRStep({', '.join(f'{name}={part!r}' for name, part in self._parts.items())})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MRStep) and vars(self) == vars(other)

    def __getitem__(self, name: str) -> Any:
        """A missing mapper or reducer is the identity, and so is a combiner that has only hooks."""
        if name == "jobconf":
            return self._jobconf
        if name in self._parts or name not in ROLES:
            return self._parts.get(name)
        return same_pair if name == "mapper" else same_pairs if self._names(name) else None

    def _names(self, role: str) -> list[str]:
        return [name for name in self._parts if name.startswith(role)]

    def description(self, step_num: int = 0) -> dict[str, Any]:
        """Each role that runs, and whether the script or a command plays it."""
        described: dict[str, Any] = {"type": "streaming"}
        # Something must decode the job's input, and whatever a combiner is to read.
        needs_mapper = step_num == 0 or bool(self._names("combiner"))
        for role in ROLES:
            if command := self[f"{role}_cmd"]:
                described[role] = {"type": "command", "command": _as_line(command)}
            elif self._names(role) or (role == "mapper" and needs_mapper):
                described[role] = {"type": "script"}
                if command := self[f"{role}_pre_filter"]:
                    described[role]["pre_filter"] = _as_line(command)
        if self["mapper_raw"]:
            described["input_manifest"] = True
        return described | ({"jobconf": self._jobconf} if self._jobconf else {})


def _as_line(command: str | Iterable[str]) -> str:
    return command if isinstance(command, str) else cmd_line(command)


class _RefusedStep:
    def __init__(self, *arguments: Any, **named: Any) -> None:
        raise JobError(
            f"fastmr cannot run a {type(self).__name__}",
            "it runs no Java and no Spark; write the step as an MRStep",
        )


class JarStep(_RefusedStep):
    pass


class SparkStep(_RefusedStep):
    pass


class SparkJarStep(_RefusedStep):
    pass


class SparkScriptStep(_RefusedStep):
    pass
