"""An expression's text and tree, and errors that point into it."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Mapping

from fastmr.errors import JobError, clipped, printable

_SHOWN = 70  # Characters on either side of a mistake.
_SQL = {
    r"(?<![=!<>])=(?!=)": "write == to compare",
    r"<>": "write != for unequal",
    r"&&|\|\||\b(AND|OR|NOT|IN|IS)\b": "write and, or, not, in and is, in small letters",
    r"(?i)\bcase\b.*\bwhen\b": "write a if condition else b",
    r"(?i)\blike\b": 'use "part" in name, or name.startswith("P")',
}
ODD_NAME_HINT = 'a column whose name is not one word is written col("unit price")'


class Expression:
    """`role` is how errors name it, such as `filter` or `let "revenue"`."""

    def __init__(self, role: str, text: object) -> None:
        if not isinstance(text, str):
            raise JobError(
                f"{role} must be a Python expression in a string, not {text!r:.60}",
                'write, say, "quantity * price"',
            )
        self.role = role
        self.text = text.strip().replace("\r", " ").replace("\n", " ")
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(self.text, mode="eval").body
        except SyntaxError as error:
            hints = (hint for pattern, hint in _SQL.items() if re.search(pattern, self.text))
            start = (error.offset or len(self.text) + 1) - 1
            hint = next(hints, f"it must be a Python expression; {ODD_NAME_HINT}")
            raise self._error(start, start + 1, error.msg, hint) from None
        except (ValueError, RecursionError, MemoryError):
            raise JobError(f"{role} is too long, or is not plain text") from None

    def part(self, node: ast.expr) -> str:
        return self.text[slice(*self._span(node))]

    def mistake(self, node: ast.expr, problem: str, hint: str | None = None) -> JobError:
        return self._error(*self._span(node), problem, hint)

    def _span(self, node: ast.expr) -> tuple[int, int]:
        encoded = self.text.encode()  # In which the parser counts.
        start, end = node.col_offset, node.end_col_offset
        return len(encoded[:start].decode()), len(encoded[:end].decode())

    def _error(self, start: int, end: int, problem: str, hint: str | None) -> JobError:
        text = self.text
        before = printable(text[max(start - _SHOWN, 0) : start])
        wrong = printable(text[start : min(end, start + _SHOWN)])
        after = printable(text[end : end + _SHOWN]) if end <= start + _SHOWN else ""
        marks = " " * len(before) + "^" * max(len(wrong), 1)
        return JobError(f"{self.role}: {problem}\n    {before}{wrong}{after}\n    {marks}", hint)


def read_lets(given: object) -> dict[str, Expression]:
    if not isinstance(given, Mapping) or not all(name and isinstance(name, str) for name in given):
        raise JobError(
            f"let must be a dict of names and expressions, not {given!r:.60}",
            'write, say, let={"revenue": "quantity * price"}',
        )
    return {name: Expression(f'let "{clipped(name)}"', text) for name, text in given.items()}


def read_filters(given: object, role: str) -> list[Expression]:
    listed = given if isinstance(given, (list, tuple)) else [given] if given else []
    return [Expression(role, text) for text in listed]


def column_named(node: ast.AST) -> str | None:
    """The name in `price` or in `col("unit price")`."""
    match node:
        case ast.Name(name) | ast.Call(ast.Name("col"), [ast.Constant(str(name))], []):
            return name
    return None


def dotted_name(node: ast.AST) -> str | None:
    """The name of a nested field, such as `page.ms`."""
    if isinstance(node, ast.Attribute):
        owner = dotted_name(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def names_in(node: ast.AST) -> list[tuple[str, ast.expr]]:
    """The columns that it mentions, each with the place."""
    if isinstance(node, ast.expr) and (name := column_named(node) or dotted_name(node)):
        return [(name, node)]
    if isinstance(node, ast.Call):
        owner = [node.func.value] if isinstance(node.func, ast.Attribute) else []
        return [found for each in (*owner, *node.args) for found in names_in(each)]
    return [found for child in ast.iter_child_nodes(node) for found in names_in(child)]
