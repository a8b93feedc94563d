"""Proving that a function keeps no state, and finding where one plainly does.

This reads all of the code, also the branches that only CPython will run, and it needs no types.
"""

from __future__ import annotations

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from types import (
    BuiltinFunctionType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    NoneType,
)
from typing import Any

from fastmr.compiler import source
from fastmr.compiler.places import CACHED, MISSING, Place, fields_of, is_bag, is_library_code
from fastmr.tuples import NamedTuple


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Calling anything of these modules changes nothing but the call's own arguments and result.
_PURE_MODULES = _words("""
    base64 binascii bisect calendar cmath collections csv datetime decimal fractions functools
    hashlib heapq html ipaddress itertools json math operator posixpath re statistics string struct
    textwrap unicodedata urllib.parse zlib fastmr.java logging
""")
_PURE_BUILTINS = _words("""
    abs all any ascii bin bool bytes callable chr complex dict divmod enumerate filter float format
    frozenset hex int isinstance iter len list map max min next oct ord pow range repr reversed
    round set slice sorted str sum tuple type zip
""")
# What depends on the time, the process or the task, or changes what later calls give.
_IMPURE_NAMES = _words("""
    now today utcnow getcontext setcontext setitem delitem iadd iconcat methodcaller attrgetter
""")
_OF_ONE_TASK = _words("input_path input_uri number write tally status log")
_MUTATORS = _words("""
    add append appendleft clear difference_update discard extend extendleft insert
    intersection_update move_to_end pop popitem popleft remove reverse rotate setdefault sort
    subtract symmetric_difference_update update heappush heappop heappushpop heapreplace heapify
    insort insort_left insort_right
""")
_IMMUTABLE = (NoneType, bool, int, float, complex, str, bytes, range, re.Pattern)
_IN_PLACE = (ast.Add, ast.Sub, ast.Mult, ast.BitOr, ast.BitAnd, ast.BitXor)
_FRESH = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp, ast.Constant)
_FRESH_CALLS = ("list", "dict", "set", "sorted", "Counter", "defaultdict", "deque", "split")


class Finding(NamedTuple):
    file: str
    line: int
    what: str


class Effects:
    """Of one call of `step`. `doubts` is empty only if it certainly keeps nothing."""

    def __init__(self, step: object, within: Effects | None = None) -> None:
        self.doubts: list[Finding] = []
        self.state: list[Finding] = []  # Where it certainly changes something that outlasts it.
        self._seen: dict[tuple[int, int], object] = dict(within._seen) if within else {}
        self._changes: list[Finding] = []  # To containers that it may not have made itself.
        self._shares_containers = self._has_task = False
        self._of_task: list[Finding] = []  # What would be a doubt, if the owner is the task.
        self._at = ("", 0)
        self._use(step)
        if self._shares_containers:
            self.doubts += self._changes
        if self._has_task:
            self.doubts += self._of_task
        self.doubts += self.state

    def _doubt(self, what: str) -> None:
        self.doubts.append(Finding(*self._at, what))

    def _use(self, content: Any, owner: object = MISSING) -> None:
        """Something outside is used as a whole, so anything that it can do may be done."""
        kind = type(content)
        if kind in _IMMUTABLE or (id(content), id(owner)) in self._seen:
            return
        self._seen[id(content), id(owner)] = content
        if kind in (tuple, frozenset, list, set, dict, Counter) or (
            isinstance(content, tuple) and fields_of(kind)
        ):
            self._shares_containers |= not isinstance(content, (tuple, frozenset))
            for items in (content, content.values()) if isinstance(content, dict) else (content,):
                if not set(map(type, items)).issubset(_IMMUTABLE):
                    for item in items:
                        self._use(item)
        elif kind is CACHED:  # Whether it is called again must make no difference.
            inner, self._shares_containers = Effects(content.__wrapped__, self), True
            self.doubts += inner.doubts
            if inner._has_task:
                self._doubt("caches a function that uses the task")
        elif kind is partial:
            self._use((content.func, content.args, tuple(content.keywords.values())))
        elif kind is MethodType and not is_library_code(content):
            self._use(content.__func__, content.__self__)
        elif kind is FunctionType and _is_users(content):
            self._read(content, owner)
        elif _module_of(content) == "fastmr.steps.task" and kind is FunctionType:
            self._has_task = True
        elif not _is_harmless(content):
            self._doubt(f"uses {getattr(content, '__name__', None) or 'a ' + kind.__name__}")

    def _read(self, function: FunctionType, owner: object) -> None:
        definition, before = source.definition_of(function), self._at
        if definition is None:
            self._doubt(f"uses {function.__name__}, whose source cannot be found")
            return
        self._use((function.__defaults__, tuple((function.__kwdefaults__ or {}).values())))
        names = _Names(function, definition, owner)
        inner = {id(n.value) for n in names.nodes if isinstance(n, ast.Attribute)}
        for node in names.nodes:
            if isinstance(node, (ast.expr, ast.stmt)):
                self._at = function.__code__.co_filename, node.lineno
                self._check(node, names, id(node) in inner)
        self._at = before

    def _check(self, node: ast.expr | ast.stmt, names: _Names, has_attribute: bool) -> None:
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) if name in names.assigned_outside:
                self.state.append(Finding(*self._at, f"assigns to {name}"))
            case ast.Name(name, ast.Store()) if name == names.self_name:
                self._doubt(f"assigns to {name}")
            case ast.Attribute(owner, _, ast.Store() | ast.Del()):
                found = self.doubts if names.resolve(owner) is MISSING else self.state
                found.append(Finding(*self._at, f"assigns to {ast.unparse(node)}"))
            case ast.Subscript(owner, _, ast.Store() | ast.Del()):
                self._change(owner, names)
            case ast.AugAssign(target, operator) if isinstance(operator, _IN_PLACE):
                if not names.is_fresh(target) and not isinstance(node.value, ast.Constant):
                    self._changes.append(Finding(*self._at, f"may change {ast.unparse(target)}"))
            case ast.Import() | ast.ImportFrom():
                modules = [getattr(node, "module", None) or alias.name for alias in node.names]
                if not _PURE_MODULES.issuperset(modules):
                    self._doubt(f"imports {modules[0]}")
            case ast.Call(ast.Attribute(_, name) | ast.Name(name), [first, *_]) if name.startswith(
                ("heap", "insort")
            ):
                self._change(first, names)
            case ast.ClassDef() | ast.With() | ast.AsyncFunctionDef():
                self._doubt("uses a class or a context manager")
        if isinstance(node, ast.Attribute):
            is_split = node.attr == "split" and id(node) not in names.called  # Not str's method.
            if is_split or node.attr in _IMPURE_NAMES or node.attr.startswith("__"):
                self._doubt(f"uses {node.attr}")
            elif node.attr in _OF_ONE_TASK and names.resolve(node) is MISSING:
                self._of_task.append(Finding(*self._at, f"uses the task's {node.attr}"))
            elif node.attr in _MUTATORS and not isinstance(names.resolve(node.value), ModuleType):
                self._change(node.value, names)
        if isinstance(node, (ast.Name, ast.Attribute)) and isinstance(node.ctx, ast.Load):
            found = names.resolve(node)
            if found is not MISSING and not (has_attribute and _has_places(found)):
                self._use(found)
                own = (
                    getattr(found, "__name__", None) if type(found) is BuiltinFunctionType else None
                )
                if own in _MUTATORS and not (
                    id(node) in names.called and ast.unparse(node).endswith(own)
                ):
                    self._changes.append(Finding(*self._at, f"uses {own}"))
            elif found is MISSING and _has_places(names.resolve(getattr(node, "value", node))):
                self._doubt(f"uses {ast.unparse(node)}, which is computed or not yet set")

    def _change(self, target: ast.expr, names: _Names) -> None:
        finding, root = Finding(*self._at, f"changes {ast.unparse(target)}"), target
        while isinstance(root, ast.Subscript):
            root = root.value
        is_own = isinstance(root, ast.Attribute) and names.resolve(root.value) is names.owner
        if isinstance(names.resolve(root), (list, dict, set)) or (
            is_own and names.owner is not MISSING
        ):
            self.state.append(finding)
        elif not names.is_fresh(target):
            self._changes.append(finding)


class _Names:
    """What the names in a function, and in those that it defines, stand for."""

    def __init__(
        self, function: FunctionType, definition: source.Definition, owner: object
    ) -> None:
        self._function, self.owner = function, owner
        self.nodes = [node for statement in source.body_of(definition) for node in _walk(statement)]
        self.called = {id(node.func) for node in self.nodes if isinstance(node, ast.Call)}
        self._local = source.names_in(definition)[0]
        parameters = [*definition.args.posonlyargs, *definition.args.args]
        self.self_name = parameters[0].arg if parameters and owner is not MISSING else None
        declared = [n for n in self.nodes if isinstance(n, (ast.Global, ast.Nonlocal))]
        self.assigned_outside = {
            name
            for node in declared
            for name in node.names
            if isinstance(node, ast.Global) or name in function.__code__.co_freevars
        }
        made = {
            target
            for node in self.nodes
            if isinstance(node, (ast.Assign, ast.AugAssign))
            and (isinstance(node, ast.AugAssign) or _makes_fresh(node.value))
            for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
        }
        self._stale = {n.arg for n in ast.walk(definition) if isinstance(n, ast.arg)} | {
            node.id
            for node in self.nodes
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node not in made
        }
        self._matches = any(isinstance(node, ast.Match) for node in self.nodes)

    def is_fresh(self, node: ast.expr) -> bool:
        """Whether it can only be something that this call has made."""
        is_local = isinstance(node, ast.Name) and node.id in self._local and not self._matches
        return is_local and node.id not in self._stale  # type: ignore[attr-defined]

    def resolve(self, node: ast.expr) -> Any:
        """What is outside under this name or chain of attributes, if anything."""
        if isinstance(node, ast.Attribute):
            owner = self.resolve(node.value)
            return _plain_attribute(owner, node.attr) if _has_places(owner) else MISSING
        if not isinstance(node, ast.Name):
            return MISSING
        if node.id == self.self_name:
            return self.owner
        if node.id in self._local and node.id not in self.assigned_outside:
            return MISSING
        free, root = self._function.__code__.co_freevars, Place(None, "root", 0)
        place = (
            root.at("cell", free.index(node.id)) if node.id in free else root.at("global", node.id)
        )
        return place.get([self._function])


def _walk(node: ast.AST) -> Iterator[ast.AST]:
    """Annotations of variables are never worked out, so they are left out."""
    yield node
    for child in ast.iter_child_nodes(node):
        if child is not getattr(node, "annotation", None):
            yield from _walk(child)


def _makes_fresh(node: ast.expr) -> bool:
    called = getattr(node, "func", None)
    name = getattr(called, "id", None) or getattr(called, "attr", None)
    return isinstance(node, _FRESH) or name in _FRESH_CALLS


def _is_users(content: object) -> bool:
    return not is_library_code(content) and _module_of(content) != "fastmr.java"


def _module_of(content: object) -> str:
    return str(getattr(content, "__module__", None) or type(content).__module__)


def _has_places(content: object) -> bool:
    """Whether it is a module, or a user's class or instance, whose attributes are looked at."""
    if isinstance(content, ModuleType):
        return True
    kind = content if isinstance(content, type) else type(content)
    is_data = issubclass(kind, (tuple, list, set, dict))
    return content is not MISSING and (is_bag(kind) or (_is_users(kind) and not is_data))


def _plain_attribute(owner: object, name: str) -> Any:
    """It runs none of the user's code."""
    if not isinstance(owner, ModuleType):
        classes = (owner if isinstance(owner, type) else type(owner)).__mro__
        if any(
            hook in vars(c) for c in classes[:-1] for hook in ("__getattr__", "__getattribute__")
        ):
            return vars(owner).get(name, MISSING) if not _is_users(type(owner)) else MISSING
        found = next((vars(c)[name] for c in classes if name in vars(c)), None)
        if hasattr(found, "__get__") and not isinstance(
            found, (FunctionType, staticmethod, classmethod, MemberDescriptorType)
        ):
            return MISSING
    return getattr(owner, name, MISSING)


def _is_harmless(content: Any) -> bool:
    """Whether it is a library's function, class or value that keeps nothing between calls."""
    module, name = _module_of(content).lstrip("_"), getattr(content, "__name__", "")
    if name in _IMPURE_NAMES or isinstance(content, (Iterator, defaultdict, ModuleType)):
        return False
    if isinstance(content, type) and issubclass(content, BaseException):
        return not {"__init__", "__new__"} & set(vars(content)) or is_library_code(content)
    if fields_of(content):
        return True
    owner = getattr(content, "__self__", None)
    if isinstance(content, BuiltinFunctionType) and not isinstance(owner, ModuleType | None):
        return type(owner) in _IMMUTABLE
    if isinstance(content, (type, FunctionType, BuiltinFunctionType)):
        is_builtin = module == "builtins" and name in _PURE_BUILTINS
        return is_builtin or module in _PURE_MODULES or module.startswith("json.")
    values = (
        "Decimal",
        "Fraction",
        "date",
        "datetime",
        "timedelta",
        "Logger",
        "itemgetter",
        "Conf",
    )
    return type(content).__name__ in values and not _is_users(type(content))
