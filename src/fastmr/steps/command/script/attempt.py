"""Trying a task's command as native code, in such a way that a process can start it again.

A script that compiles has no effect but its output, which depends on nothing but its input. So if
native code bails, a process is given the same input, and what was written already is skipped.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import chain
from typing import TYPE_CHECKING

from fastmr._core import Buffer
from fastmr.conf import Conf
from fastmr.errors import JobError
from fastmr.steps.command.launch import Program
from fastmr.steps.command.script.finding import Script, script_of
from fastmr.steps.command.script.spool import Replay, Spool
from fastmr.steps.task import NOTE, Task
from fastmr.threads import in_background

if TYPE_CHECKING:
    from fastmr.steps.command.script.compiling import Compiled

# The bytes of input that CPython gets through in the time that it takes to load LLVM and compile,
# to compile alone, and to start a process.
_COLD_COMPILING, _WARM_COMPILING, _STARTING = 2 << 20, 1 << 19, 1 << 18


def is_worth_compiling(input_bytes: int) -> bool:
    return input_bytes >= (
        _WARM_COMPILING if "fastmr.compiler.program" in sys.modules else _COLD_COMPILING
    )


def compile_ahead(commands: Sequence[Program], conf: Conf) -> None:
    """Compile them on another thread. Their own tasks will report whatever prevents that."""

    def compile_each() -> None:
        from fastmr.steps.command.script.compiling import compiled

        for command in commands:
            with suppress(Exception):
                if script := _script_to_compile(command, conf):
                    compiled(script, command, conf)

    if any(command.compile for command in commands):
        in_background(compile_each)


def _script_to_compile(command: Program, conf: Conf) -> Script | None:
    is_hopeless = command.history.failures > 1 + command.history.successes
    if not command.compile or is_hopeless or conf.flag("stream.verbose", False):
        return None
    return script_of(command, conf)


class Attempt:
    """Unless it `has_finished`, a process must read `taken`, and then the rest of the input."""

    def __init__(
        self,
        command: Program,
        role: str,
        conf: Conf,
        task: Task,
        held: ExitStack,
        replay: Replay | None,
    ) -> None:
        self._command, self._role, self._conf, self._task = command, role, conf, task
        self.taken, self._withheld = Spool(task, held, replay), Spool(task, held)
        self.has_finished = False
        self._written = 0

    def output(
        self, blocks: Iterator[Buffer], on_errors: Callable[[bytes], None]
    ) -> Iterator[bytes | Buffer]:
        command, history = self._command, self._command.history
        if (script := _script_to_compile(command, self._conf)) is None:
            return
        first = self._until_worthwhile(blocks)
        if first is None or (compiled := self._compiled(script)) is None:
            return
        from fastmr.steps.command.script.native import NativeRun

        given = chain(first, map(self.taken.add, blocks))
        run = NativeRun(compiled, given, command.memory, self._task.stop_if_cancelled)
        with closing(run.output(on_errors)) as pieces:
            for piece in pieces:
                if compiled.program.sees_hashes:  # A process would order a set in another way.
                    self._withheld.add(piece)
                else:
                    self._written += len(piece)
                    yield piece
        self.has_finished = run.has_finished
        history.successes += run.has_finished
        history.failures += not run.has_finished
        if run.has_finished:
            yield from self._withheld
        else:
            self._note("a task met a line or a value with no native form, or lacked memory")

    def unwritten(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        """Of a process's output, what native code has not written already."""
        for piece in pieces:
            yield piece[self._written :]
            self._written = max(self._written - len(piece), 0)

    def _until_worthwhile(self, blocks: Iterator[Buffer]) -> list[Buffer] | None:
        """The first blocks, or None if the command has had too little input to compile for."""
        history, first = self._command.history, []
        if self._command.compile is True or os.environ.get("FASTMR_COMPILE_EAGERLY"):
            return []
        history.work += _STARTING
        while not is_worth_compiling(history.work):
            if (block := next(blocks, None)) is None:
                return None
            first.append(self.taken.add(block))
            history.work += len(block)
        return first

    def _compiled(self, script: Script) -> Compiled | None:
        from fastmr.compiler.scripts.syntax import Refused
        from fastmr.steps.command.script.compiling import compiled

        try:
            return compiled(script, self._command, self._conf)
        except Refused as refusal:
            where = os.path.basename(script.path) + f":{refusal.line}" * bool(refusal.line)
            if self._command.compile is True:
                raise JobError(
                    f"{where}: the {self._role} cannot be compiled: {refusal.reason}",
                    f"{refusal.hint}; or leave out --compile (compile=True)",
                ) from None
            self._command.history.failures = sys.maxsize
            self._note(f"{where}: {refusal.reason}")
            return None

    def _note(self, cause: str) -> None:
        role = self._role.partition(",")[0]
        self._task.tally.count(
            f"{NOTE}the {role} ran in the interpreter: {cause}; `fastmr explain` says more", 1
        )
