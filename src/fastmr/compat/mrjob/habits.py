"""Finding what in a job's code relies on having a process to itself, as it has on Hadoop."""

from __future__ import annotations

import ast
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

from fastmr.compiler import source

# A job that replaces one of these has taken over the running of its tasks.
_TASK_METHODS = (
    "run execute run_mapper run_combiner run_reducer map_pairs combine_pairs reduce_pairs "
    "pick_protocols"
)
_PROCESS_NAMES = {
    **dict.fromkeys(("stdin", "stdout"), "uses standard input or output"),
    **dict.fromkeys(("environ", "getenv", "putenv", "argv", "chdir"), "uses its environment"),
    "exit": "ends its process",
}
_CHANGEABLE = (list, dict, set, bytearray, deque, Iterator)
_READING_METHODS = {"get", "keys", "items", "values", "index", "count", "copy", "intersection"}
_CHANGING_METHODS = {"append", "extend", "insert", "add", "update", "setdefault", "sort", "reverse"}
_CHANGING_METHODS |= {"pop", "popleft", "remove", "discard", "clear", "heappush", "heappop"}
_READING_CALLS = {"len", "sorted", "set", "list", "tuple", "dict", "frozenset", "enumerate", "zip"}
_READING_CALLS |= {"sum", "min", "max", "any", "all", "int", "float", "str"}
_LIBRARIES = {"fastmr", *sys.stdlib_module_names}
_SETTINGS = {"JOBCONF", "FILES", "DIRS", "ARCHIVES", "LIBJARS"}


class Habits:
    """Of the user's code that some functions of a job can reach, without going through `others`."""

    def __init__(
        self, job_class: type, functions: Iterable[Any], others: Iterable[Any] = ()
    ) -> None:
        self.reason: str | None = None  # Why it needs a process.
        self.names: set[str] = set()  # All that it mentions.
        self._class = job_class
        self._seen = {id(getattr(each, "__func__", each)) for each in others}
        for name in _TASK_METHODS.split():
            if _is_users(getattr(job_class, name)):
                self._needs(f"the job has its own {name}()")
        for function in functions:
            self._follow(function)

    def _needs(self, reason: str) -> None:
        self.reason = self.reason or reason

    def _follow(self, found: Any) -> None:
        if isinstance(found, (MethodType, staticmethod, classmethod)):
            found = found.__func__
        elif isinstance(found, (partial, property)):
            found = found.func if isinstance(found, partial) else found.fget
        if id(found) in self._seen or not _is_users(found):
            return
        self._seen.add(id(found))
        if isinstance(found, FunctionType):
            self._read(found)
        elif isinstance(found, type) and not issubclass(self._class, found):
            for each in found.__mro__:
                for member in vars(each).values():
                    self._follow(member)
        elif not isinstance(found, (type, ModuleType)):
            self._follow(getattr(found, "__wrapped__", type(found)))

    def _read(self, function: FunctionType) -> None:
        definition = source.definition_of(function)
        if definition is None:  # As for a dataclass's methods.
            return
        nodes = [node for statement in source.body_of(definition) for node in ast.walk(statement)]
        parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        local = source.names_in(definition)[0]
        outside = {name: each for name, each in function.__globals__.items() if name not in local}
        for cell in function.__closure__ or ():
            self._follow(cell.cell_contents)
        if any(isinstance(each, _CHANGEABLE) for each in function.__defaults__ or ()):
            self._needs(f"{function.__name__} has a default argument that can change")
        for node in nodes:
            if what := self._check(node, parents, outside):
                self._needs(f"{function.__name__} {what}")

    def _check(self, node: ast.AST, parents: dict[Any, Any], outside: dict[str, Any]) -> str | None:
        match node:
            case ast.Global():
                return "changes a global variable"
            case ast.Constant(str() | bytes() as text) if "reporter:" in str(text):
                return "writes its own counters"
            case ast.Call(ast.Name("print"), _, named) if "file" not in [k.arg for k in named]:
                return "prints"
            case ast.Attribute(owner, name, ast.Store() | ast.Del()):
                if self._resolve(owner, outside) is not None:
                    return f"changes {ast.unparse(node)}, which all tasks would share"
            case ast.Name(name) | ast.Attribute(_, name):
                self.names.add(name)
                found = self._resolve(node, outside)
                self._follow(found)
                for each in self._class.__mro__ if isinstance(node, ast.Attribute) else ():
                    self._follow(vars(each).get(name))  # Also through super().
                if name in _PROCESS_NAMES and (isinstance(node, ast.Attribute) or name in outside):
                    return _PROCESS_NAMES[name]
                if _is_random(found):
                    return "draws random numbers"
                if name in _SETTINGS or not _can_change(found):
                    return None
                if not _is_read(node, parents) or (_nests(found) and any(map(_changes, parents))):
                    return f"may change {ast.unparse(node)}, which all tasks would share"
        return None

    def _resolve(self, node: ast.expr, outside: dict[str, Any]) -> Any:
        """What a name stands for, if it belongs to a module or a class and not to one task."""
        match node:
            case ast.Name("cls") | ast.Attribute(_, "__class__") | ast.Call(ast.Name("type")):
                return self._class
            case ast.Name(name):
                return outside.get(name)
            case ast.Attribute(ast.Name("self"), name):
                return getattr(self._class, name, None)
            case ast.Attribute(owner, name):
                found = self._resolve(owner, outside)
                return getattr(found, name, None) if isinstance(found, (type, ModuleType)) else None
        return None


def _is_users(found: Any) -> bool:
    """Whether it comes from the script or a module beside it, and not from a library."""
    found = getattr(found, "__func__", found)
    name = found.__name__ if isinstance(found, ModuleType) else getattr(found, "__module__", None)
    if not isinstance(name, str) or name.partition(".")[0] in _LIBRARIES:
        return False
    # Once the script has ended, `__main__` is again whatever started fastmr, perhaps a library.
    file = None if name == "__main__" else getattr(sys.modules.get(name), "__file__", None)
    return "-packages/" not in (file or "")


def _is_random(found: Any) -> bool:
    """A module may seed the generator as it loads, and each of Hadoop's tasks then starts there."""
    owner = getattr(found, "__self__", found)
    return type(owner).__module__ in ("random", "numpy.random.mtrand", "numpy.random._generator")


def _can_change(found: Any) -> bool:
    is_instance = not callable(found) and not isinstance(found, (ModuleType, tuple, property))
    is_container = isinstance(found, _CHANGEABLE) and found is not sys.stderr
    return is_container or (is_instance and _is_users(found))


def _nests(found: Any) -> bool:
    """Whether an item that is only read from it could then be changed."""
    items = found.values() if isinstance(found, dict) else found
    return isinstance(found, (dict, list, deque)) and any(map(_can_change, items))


def _changes(node: ast.AST) -> bool:
    if isinstance(node, (ast.Subscript, ast.Attribute)) and not isinstance(node.ctx, ast.Load):
        return True
    return isinstance(node, ast.AugAssign) or getattr(node, "attr", None) in _CHANGING_METHODS


def _is_read(node: ast.AST, parents: dict[Any, Any]) -> bool:
    """Whether this use of a container, or of an item of it, plainly leaves it as it is."""
    is_item = False
    while isinstance(parent := parents[node], ast.Subscript) and parent.value is node:
        if not isinstance(parent.ctx, ast.Load):
            return False
        node, is_item = parent, True
    match parent:
        case ast.Attribute(_, name):
            return name in _READING_METHODS or (is_item and hasattr(str, name))
        case ast.Call(ast.Name(name)) if name in _READING_CALLS:
            return True
        case ast.Compare() | ast.For() | ast.comprehension() | ast.BinOp() | ast.FormattedValue():
            return True
    return is_item
