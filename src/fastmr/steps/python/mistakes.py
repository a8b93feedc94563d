"""Refusing steps whose own code shows that they would give a wrong answer without any error."""

from __future__ import annotations

import linecache
import os
from types import FunctionType
from typing import Any

from fastmr.compiler import source
from fastmr.errors import JobError
from fastmr.steps.python.functions import Mapper, Reducer


def check_step(step: Any, role: str) -> None:
    """A step whose source cannot be found is taken on trust."""
    called, kind = step, step if isinstance(step, type) else type(step)
    if issubclass(kind, (Mapper, Reducer)):
        instance = object.__new__(kind) if kind is step else step
        called = getattr(instance, "map" if role == "mapper" else "reduce", None)
    called = getattr(called, "func", called) if not getattr(called, "args", None) else called
    function = getattr(called, "__func__", called)
    if not isinstance(function, FunctionType):
        return
    if role != "mapper":
        _require_one_pass(function, role, function is not called)
    if getattr(step, "__fastmr_stateless__", False):
        _require_no_state(called, kind, function.__code__.co_filename, role)


def _require_one_pass(function: FunctionType, role: str, is_method: bool) -> None:
    code = function.__code__
    if code.co_argcount < 2 + is_method or not (definition := source.definition_of(function)):
        return
    from fastmr.compiler.passes import second_pass

    name = code.co_varnames[1 + is_method]
    if lines := second_pass(definition, name):
        raise _fault(
            code.co_filename,
            lines[1],
            f"the {role} reads all of {name} again, but line {lines[0]} has left nothing to read",
            f"values can be read only once: keep them with {name} = list({name}), or work out "
            "everything in one loop",
        )


def _require_no_state(called: Any, kind: type, file: str, role: str) -> None:
    from fastmr.compiler.effects import Effects

    hint = "remove @stateless: with it, the answer would depend on how the input is shared out"
    for finding in Effects(called).state:
        if finding.file == file:
            what = f"the {role} is marked @stateless, but it {finding.what}"
            raise _fault(file, finding.line, what, hint)
    for name in ("setup", "cleanup"):
        hook = getattr(kind, name, None)
        definition = source.definition_of(hook) if isinstance(hook, FunctionType) else None
        if definition and source.is_generator(definition):
            what = f"the {role} is marked @stateless, but its {name} yields pairs"
            raise _fault(hook.__code__.co_filename, definition.lineno, what, hint)  # type: ignore[union-attr]


def _fault(file: str, line: int, what: str, hint: str) -> JobError:
    text = linecache.getline(file, line).strip() or None
    return JobError(f"{os.path.basename(file)}:{line}: {what}", hint, text)
