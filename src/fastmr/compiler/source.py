"""Finding a function's syntax tree, and making sure that it is what the function was made from."""

from __future__ import annotations
import __future__

import ast
import linecache
import warnings
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FunctionType
from typing import TypeAlias

Definition: TypeAlias = ast.FunctionDef | ast.Lambda

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)

# The text of each file in which a definition was found. Workers are sent these, since a notebook's
# cells and a job's script may exist only where the job was started.
texts: dict[str, str] = {}
_given: dict[tuple[CodeType, str], Definition] = {}


def definition_of(function: FunctionType) -> Definition | None:
    """None if there is no source, or if it has been edited since the function was made."""
    code = function.__code__
    name = code.co_filename
    if given := _given.get((code, name)):
        return given
    if name in texts and (found := _find(code, name, texts[name])):
        return found
    linecache.checkcache(name)
    text = "".join(linecache.getlines(name, function.__globals__))
    found = _find(code, name, text)
    if found:
        texts[name] = text
    return found


def remember(code: CodeType, definition: Definition) -> None:
    """For code that was compiled from a tree, and so has no text."""
    _given[code, code.co_filename] = definition


@lru_cache(maxsize=256)
def _find(code: CodeType, file: str, text: str) -> Definition | None:
    # A file takes longer to parse than most of its functions take to compile.
    own = _statement_around(text, code.co_firstlineno)
    return _find_in(code, file, own) or _find_in(code, file, text)


def _statement_around(text: str, line: int) -> str:
    """The text with only its imports, and the top-level statement that seems to hold a line."""
    lines = text.split("\n")
    starts = [
        i
        for i, each in enumerate(lines)
        if each[:1] not in " \t)#" and not lines[i - 1].startswith("@")
    ]
    for start, stop in pairwise([*starts, len(lines)]):
        # Python compiles `json.dumps(x)` in another way if `json` was imported.
        if not (start < line <= stop or lines[start].startswith(("import ", "from "))):
            lines[start:stop] = [""] * (stop - start)
    return "\n".join(lines)


def _find_in(code: CodeType, file: str, text: str) -> Definition | None:
    flags = code.co_flags & __future__.annotations.compiler_flag
    with warnings.catch_warnings(action="ignore"):  # Python has shown them once already.
        try:
            tree = _parsed(text)
            # A notebook compiles each statement by itself, which can give other code than a file.
            alone = [s for s in tree.body if _first_line(s) <= code.co_firstlineno][-1:]
            is_same = any(
                code in _codes_in(compile(ast.Module(body, []), file, "exec", flags, True))
                for body in (alone, tree.body)
            )
        except (SyntaxError, ValueError):
            return None
    if not is_same:
        return None
    found: list[Definition] = [
        node
        for statement in tree.body
        if _first_line(statement) <= code.co_firstlineno <= (statement.end_lineno or 0)
        for node in ast.walk(statement)
        if isinstance(node, (ast.FunctionDef, ast.Lambda))
        and (getattr(node, "name", "<lambda>"), _first_line(node))
        == (code.co_name, code.co_firstlineno)
    ]
    if len(found) > 1:  # Lambdas on one line. The innermost around the code is the last.
        around = (n for n in found[::-1] if isinstance(n, ast.Lambda) and _spans(n.body, code))
        return next(around, None)
    return found[0] if found else None


@lru_cache(maxsize=64)
def _parsed(text: str) -> ast.Module:
    return ast.parse(text)


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _codes_in(constant)


def _spans(body: ast.expr, code: CodeType) -> bool:
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    places = [
        ((line, column or 0), (end_line or line, end_column))
        for line, end_line, column, end_column in code.co_positions()
        if line and end_column
    ]
    return bool(places) and all(start <= first and last <= end for first, last in places)


def body_of(definition: Definition) -> list[ast.stmt]:
    if isinstance(definition, ast.Lambda):
        return [ast.copy_location(ast.Return(definition.body), definition.body)]
    return definition.body


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes below this one, less those inside functions and classes that it defines."""
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, SCOPES):
            yield from own_nodes(child)


@lru_cache(maxsize=256)
def is_generator(definition: Definition) -> bool:
    return any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in own_nodes(definition))


@lru_cache(maxsize=256)
def names_in(definition: Definition) -> tuple[frozenset[str], frozenset[str]]:
    """A function's local names, and those that it declares global."""
    nodes = list(own_nodes(definition))
    in_comprehensions = {
        target for n in nodes if isinstance(n, ast.comprehension) for target in ast.walk(n.target)
    }
    bound, declared_global, declared_nonlocal = set[str](), set[str](), set[str]()
    for node in nodes:
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) if node not in in_comprehensions:
                bound.add(name)
            case ast.arg(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                bound.add(name)
            case ast.ClassDef(name) | ast.ExceptHandler(name=str(name)):
                bound.add(name)
            case ast.MatchAs(name=str(name)) | ast.MatchStar(str(name)):
                bound.add(name)
            case ast.MatchMapping(rest=str(name)):
                bound.add(name)
            case ast.alias(name, alias):
                bound.add(alias or name.partition(".")[0])
            case ast.Global(names):
                declared_global.update(names)
            case ast.Nonlocal(names):
                declared_nonlocal.update(names)
    return frozenset(bound - declared_global - declared_nonlocal), frozenset(declared_global)
