"""A script as a program of one record, which takes all of the input and gives all of the output."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module
from types import FunctionType

from fastmr.compiler.calls import Frame
from fastmr.compiler.ir import Reg
from fastmr.compiler.library.sets import SEES_HASHES
from fastmr.compiler.program import Program, Walk
from fastmr.compiler.scopes import Scope
from fastmr.compiler.scripts.streams import WRITES
from fastmr.compiler.scripts.surroundings import MODULE, Surroundings
from fastmr.compiler.scripts.syntax import STAND_INS, Refused, Syntax
from fastmr.compiler.source import names_in
from fastmr.compiler.types import Value


def roots_of(syntax: Syntax, environment: Mapping[str, str], files: object) -> tuple[object, ...]:
    """`files[name, encoding, errors, newline]` gives a file's lines, or raises LookupError."""
    real = (syntax.modules | {"os.path"}) - {*STAND_INS}
    modules = {f"<{name}>": import_module(name) for name in real}
    module = FunctionType(compile("", syntax.path, "exec"), modules)
    return module, environment, files


class ScriptProgram(Program):
    def __init__(self, syntax: Syntax, arguments: Sequence[str], roots: Sequence[object]) -> None:
        self._syntax, self._arguments = syntax, arguments
        super().__init__(self._write, roots, [])
        self.sees_hashes = SEES_HASHES in self.facts

    def require_useful(self) -> None:
        """It must be able to end, and to write something on the way."""
        if not self.can_finish or (self.obstacles and WRITES not in self.facts):
            line, reason, hint = (*self.obstacles, (None, "it always fails", None))[0]
            raise Refused(reason, line.number if line else 0, hint)

    def _write(self, walk: Walk, row: Reg) -> None:
        b, main = walk.b, self._syntax.main

        def module(name: str) -> Value:
            return walk.outside.read(MODULE.at("global", f"<{name}>"))

        around = Surroundings(walk, self._arguments, module)
        names = around.names()
        builtins = Scope(b, walk.outside, MODULE, None, names)
        for name, value in names.items():
            builtins.write(name, value)
        with b.way():
            Frame(builtins.inner(names_in(main)[0] | self._syntax.shared)).run(main.body)
        around.close()
