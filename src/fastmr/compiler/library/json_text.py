"""json.loads and json.dumps."""

from __future__ import annotations

import json
from typing import Any

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.library.json_values import JSON
from fastmr.compiler.library.native import (
    computed,
    described,
    fixed,
    is_absent,
    new_text,
    spilled,
    text,
)  # fmt: skip
from fastmr.compiler.table import function
from fastmr.compiler.types import INT, STR, Tuple, Value


@function(json.loads)
def loads(b: Builder, s: Value) -> Value:
    return computed(b, JSON, "json_loads", b.heap, text(s), error=json.JSONDecodeError)


def loaded_object(b: Builder, line: Value) -> Value:
    """As a dict, so that the code that uses it is not written out for each other type."""
    return b.split(loads(b, line), lambda plain: plain if plain.type.python is dict else b.bail())


@function(json.dumps, split=False)
def dumps(
    b: Builder,
    obj: Value,
    *,
    ensure_ascii: Value | None = None,
    separators: Value | None = None,
    sort_keys: Value | None = None,
) -> Any:
    if separators is None or is_absent(separators):
        separators = b.constant((", ", ": "))
    if not isinstance(separators.type, Tuple) or len(separators.items) != 2:
        return NotImplemented
    between = spilled(b, *map(text, separators.items))
    options = fixed(ensure_ascii, "ensure_ascii", int, True), fixed(sort_keys, "sort_keys", int, 0)
    if obj.type is STR and options[0]:
        return new_text(b, "text_to_json", obj)
    if obj.type is INT:
        return ops.call_builtin(b, repr, obj)
    return new_text(b, "value_to_text", *described(b, obj), between, 1, *map(bool, options))
