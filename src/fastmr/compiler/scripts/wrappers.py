"""Scripts that wrap a standard stream again, only to make sure that it is in UTF-8.

A second wrapper has a buffer of its own. So it acts like the stream itself only if the script
never reads or writes through the first one.
"""

from __future__ import annotations

import ast
import re

_WRAPPING = re.compile(
    r"io\.TextIOWrapper\(sys\.(stdin|stdout|stderr)\.buffer, (encoding=)?'(?i:utf-?8)'"
    r"(, errors='\w+')?(, line_buffering=True)?\)"
)


def rewrappings(tree: ast.Module) -> dict[ast.AST, ast.AST]:
    """What to compile in place of each such node."""
    nodes, found = list(ast.walk(tree)), dict[ast.AST, ast.AST]()
    if not _plainly_imports(tree, nodes):
        return found
    streams = {"stdin", "stdout", "stderr"}
    for statement in tree.body:  # Before any other code, a script may replace each stream once.
        match statement:
            case ast.Assign([ast.Attribute(ast.Name("sys"), name)], value) if (
                name in streams and _stream_of(value) == name
            ):
                streams.remove(name)
                found[statement] = ast.Expr(_stand_in(name))
            case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()):
                pass
            case _:
                break
    names = [getattr(node, "attr", None) or getattr(node, "id", None) for node in nodes]
    if names.count("stdin") == 1 and "input" not in names:
        found |= {node: _stand_in("stdin") for node in nodes if _stream_of(node) == "stdin"}
    return found


def _plainly_imports(tree: ast.Module, nodes: list[ast.AST]) -> bool:
    """Whether `io` and `sys` can only be those modules, and no stream has another name."""
    imported = {
        alias.name
        for statement in tree.body
        if isinstance(statement, ast.Import)
        for alias in statement.names
        if not alias.asname
    }
    for node in nodes:
        match node:
            case ast.Name("io" | "sys", ast.Store()) | ast.arg("io" | "sys"):
                return False
            case ast.ImportFrom("sys" | "fileinput") | ast.alias(_, "io" | "sys"):
                return False
    return imported >= {"io", "sys"}


def _stream_of(node: ast.AST) -> str | None:
    is_likely = isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "TextIOWrapper"
    found = is_likely and _WRAPPING.fullmatch(ast.unparse(node))
    return found[1] if found else None


def _stand_in(stream: str) -> ast.expr:
    """It looks `io` and `sys` up, as the script does, in case they are not yet imported."""
    used = [ast.Name(name, ast.Load()) for name in ("io", "sys")]
    return ast.Call(ast.Name("<rewrapped>", ast.Load()), [ast.Constant(stream), *used], [])
