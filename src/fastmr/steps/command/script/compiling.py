"""Compiling a script for a task, once for all the tasks that would get the same code."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from fastmr.compiler.scripts.syntax import Refused, Syntax, read
from fastmr.conf import Conf
from fastmr.steps.command.launch import Program
from fastmr.steps.command.script.finding import Script, SideFiles, difference, hiding_module

if TYPE_CHECKING:
    from fastmr.compiler.scripts.program import ScriptProgram

_MOST_PROGRAMS = 8
_compiling = threading.Lock()


class Compiled(NamedTuple):
    program: ScriptProgram
    address: int  # Of its machine code.
    roots: Sequence[object]
    warnings: str


def compiled(script: Script, command: Program, conf: Conf) -> Compiled:
    """Raises Refused."""
    environment = command.environment(conf)
    with _compiling:
        try:
            with open(script.path, "rb") as file:
                syntax, programs = _studied(script, file.read())
            hiding = syntax.modules - {"sys", "os"} and hiding_module(
                script, environment, command.files
            )
        except OSError as error:
            raise Refused(str(error)) from None
        if hiding:
            raise Refused(f"{hiding} hides one of Python's own modules")
        if reason := difference(script, environment):
            raise Refused(reason)
        from fastmr.compiler.loading import preload

        preload()
        from fastmr.compiler.scripts.program import ScriptProgram, roots_of

        roots = roots_of(syntax, environment, SideFiles(command, conf))
        program = next((each for each in programs if not each.changed_places(roots)), None)
        if program is None:
            with _refusing_on_faults():
                program = ScriptProgram(syntax, script.arguments, roots)
                program.require_useful()
            programs[:] = [program, *programs][:_MOST_PROGRAMS]
    seed = "PYTHONHASHSEED"
    if program.sees_hashes and environment.get(seed) != os.environ.get(seed):
        raise Refused(f"it loops over a set, and has a {seed} of its own")
    with _refusing_on_faults():
        return Compiled(program, program.code.address, roots, syntax.warnings)


@contextmanager
def _refusing_on_faults() -> Iterator[None]:
    from fastmr.compiler.types import NotCompilable

    try:
        yield
    except NotCompilable as problem:
        raise Refused(problem.reason, 0, problem.hint) from None
    except Exception as fault:
        if isinstance(fault, Refused) or os.environ.get("FASTMR_COMPILE_EAGERLY"):
            raise
        raise Refused(f"the compiler failed: {fault!r:.200}", 0, "report this") from None


@lru_cache(maxsize=16)
def _studied(script: Script, text: bytes) -> tuple[Syntax, list[ScriptProgram]]:
    return read(script.path, text), []
