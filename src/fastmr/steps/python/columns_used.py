"""Which columns a batch mapper reads, where its source shows that."""

from __future__ import annotations

import ast
from types import FunctionType

from fastmr.compiler import source

SEEING_ALL_VARIABLES = {"locals", "vars", "eval", "exec", "breakpoint", "_getframe", "currentframe"}


def columns_used(function: object) -> set[str] | None:
    """None unless its only uses of its argument are `batch["name"]` and `batch.column("name")`."""
    definition = source.definition_of(function) if isinstance(function, FunctionType) else None
    if definition is None or not (parameters := definition.args.posonlyargs + definition.args.args):
        return None
    batch, columns, uses = parameters[0].arg, list[str](), 0
    for node in ast.walk(definition):
        match node:
            case ast.Subscript(ast.Name(owner), ast.Constant(str(name))) if owner == batch:
                columns.append(name)
            case ast.Call(ast.Attribute(ast.Name(owner), "column"), [ast.Constant(str(name))]):
                columns += [name] * (owner == batch)
            case ast.Name(name) if name in SEEING_ALL_VARIABLES:
                return None
            case ast.Name(name):
                uses += name == batch
            case ast.Constant(str(text)) if batch in text.split():  # As in DuckDB's SQL.
                return None
    return set(columns) if uses == len(columns) else None
