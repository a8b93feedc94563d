"""Whether a command is a Python script, and whether its Python would act as ours does."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

from fastmr import forks
from fastmr.conf import Conf
from fastmr.steps.command.launch import Program, first_line

_PYTHON = re.compile(r"python[0-9.]*")
_HARMLESS_FLAGS = ("-u", "-B")
_HARMLESS_VARIABLES = {
    "PYTHONPATH", "PYTHONHOME", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "PYTHONHASHSEED",
    "PYTHONIOENCODING", "PYTHONUTF8", "PYTHONSTARTUP", "PYTHONNOUSERSITE", "PYTHONPYCACHEPREFIX",
    "PYTHONFAULTHANDLER", "PYTHONUSERBASE",
}  # fmt: skip
_QUESTION = """import sys
files = sys.stdin, sys.stdout, sys.stderr, open("/dev/null")
print(sys.implementation.cache_tag, *{file.encoding.lower().replace("-", "") for file in files})"""


class Script(NamedTuple):
    interpreter: str
    path: str
    arguments: tuple[str, ...]


def script_of(program: Program, conf: Conf) -> Script | None:
    if not program.can_start(conf):
        return None
    first, *words = program.words(conf)
    if _PYTHON.fullmatch(os.path.basename(first)):
        while words and words[0] in _HARMLESS_FLAGS:
            del words[0]
        path = words and not words[0].startswith("-") and program.locate(words[0], conf)
        return Script(first, path, tuple(words[1:])) if path else None
    line = first_line(first)
    named = line[2:].split() if line.startswith("#!") else []
    if named[:1] == ["/usr/bin/env"] and len(named) == 2:
        import shutil

        named = [shutil.which(named[1], path=program.environment(conf).get("PATH")) or ""]
    is_python = named and os.path.isabs(named[0]) and _PYTHON.fullmatch(os.path.basename(named[0]))
    if is_python and named[1:] in ([], *([flag] for flag in _HARMLESS_FLAGS)):
        return Script(named[0], first, tuple(words))
    return None


def difference(script: Script, environment: Mapping[str, str]) -> str | None:
    """Why the script's own Python might act otherwise than ours, if it might."""
    for name in environment:
        if re.match("PYTHON(?!_)|COVERAGE_PROCESS", name) and name not in _HARMLESS_VARIABLES:
            return f"{name} is set"
    if not __debug__:
        return "fastmr runs with assertions off"
    if _is_our_python(script.interpreter, environment):
        return None
    own = [item for item in environment.items() if not item[0].startswith(("map", "stream_"))]
    answer = _answer(script.interpreter, tuple(own))
    if answer[:1] != [sys.implementation.cache_tag]:
        return "{} is not Python {}.{}, as fastmr's is".format(
            script.interpreter, *sys.version_info
        )
    return None if answer[1:] == ["utf8"] else "its Python does not read and write UTF-8"


def _is_our_python(interpreter: str, environment: Mapping[str, str]) -> bool:
    """Whether it plainly is, and will use UTF-8. That spares starting it in order to ask."""
    named = (environment.get(name) for name in ("LC_ALL", "LC_CTYPE", "LANG"))
    locale = next(filter(None, named), "C").lower().replace("-", "")
    return (
        os.path.dirname(interpreter) == os.path.dirname(sys.executable)
        and os.path.realpath(interpreter) == os.path.realpath(sys.executable)
        and (locale in ("c", "posix") or locale.endswith(".utf8"))  # In C, Python turns to UTF-8.
        and not environment.keys() & {"PYTHONHOME", "PYTHONPATH", "PYTHONIOENCODING", "PYTHONUTF8"}
    )


@lru_cache(maxsize=16)
def _answer(interpreter: str, environment: tuple[tuple[str, str], ...]) -> list[str]:
    import subprocess

    try:
        with forks.no_forking:
            return subprocess.run(
                [interpreter, "-c", _QUESTION],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=dict(environment),
                timeout=10,
                check=True,
                encoding="latin-1",
            ).stdout.split()
    except (OSError, ValueError, subprocess.SubprocessError):
        return []


def hiding_module(
    script: Script, environment: Mapping[str, str], shipped: Collection[str]
) -> str | None:
    """A file of the user's that Python would import in place of one of its own modules."""
    listed = environment.get("PYTHONPATH", "").split(os.pathsep)
    names = list(shipped)
    for folder in filter(os.path.isdir, [os.path.dirname(os.path.realpath(script.path)), *listed]):
        names += (
            name
            for name in os.listdir(folder)
            if "." in name or os.path.exists(os.path.join(folder, name, "__init__.py"))
        )
    modules = (name for name in names if re.fullmatch(r"\w+(\.pyc?|\..*so)?", name))
    return next((n for n in modules if n.partition(".")[0] in sys.stdlib_module_names), None)


class SideFiles:
    """The lines of the files that one task's script opens."""

    def __init__(self, program: Program, conf: Conf) -> None:
        self._program, self._conf = program, conf
        self._read: dict[object, list[str]] = {}

    def __getitem__(self, key: tuple[str, str | None, str | None, str | None]) -> list[str]:
        name, encoding, errors, newline = key
        if key not in self._read:
            path, encoding = self._program.locate(name, self._conf), encoding or "utf-8"
            if path is None or os.path.abspath(path).startswith(("/dev/", "/proc/", "/sys/")):
                raise KeyError(name)
            try:
                with open(path, encoding=encoding, errors=errors, newline=newline) as file:
                    self._read[key] = file.readlines()
            except OSError:
                raise KeyError(name) from None
        return self._read[key]
