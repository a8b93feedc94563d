"""Pickling the values that steps yield, without a copy of their class in each.

A class from a script or a notebook cannot be imported by another process, so it has to travel by
value. A record only names it by a token, and the definitions go along with the records' fields.
"""

from __future__ import annotations

import io
import os
import pickle
import sys
from types import FunctionType
from typing import Any

_MOST_CLASSES = 256  # A step that defines a new class for every record must not fill the memory.
_PLAIN = {str, int, float, bool, bytes, type(None)}
_NAMED_TUPLE = b"T"  # No pickle starts so.
_TOKEN_BYTES = 8

_definitions: dict[bytes, bytes] = {}
_classes: dict[bytes, Any] = {}
_tokens: dict[type, bytes | None] = {}  # None if it can be imported.
_tuple_openings: dict[type, bytes] = {}


class Definitions:
    """A pickle of this teaches the process that loads it every class that has a token here."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _definitions_learned, (dict(_definitions),)


def _definitions_learned(definitions: dict[bytes, bytes]) -> None:
    _definitions.update(definitions)


def dumps(value: Any) -> bytes:
    if (opening := _tuple_openings.get(type(value))) and _PLAIN.issuperset(map(type, value)):
        return opening + pickle.dumps(tuple(value))
    stream = io.BytesIO()
    try:
        _Pickler(stream).dump(value)
    except (_NeedsCode, pickle.PicklingError, TypeError, AttributeError):
        import cloudpickle

        return bytes(cloudpickle.dumps(value))
    if type(value) not in _tuple_openings and _is_plain_named_tuple(value):
        _tuple_openings[type(value)] = _NAMED_TUPLE + _token_for(type(value))
        return dumps(value)  # So that equal values take equal room, whichever came first.
    return stream.getvalue()


def loads(data: bytes) -> Any:
    if data[:1] != _NAMED_TUPLE:
        return pickle.loads(data)
    start = 1 + _TOKEN_BYTES
    return tuple.__new__(_class_for(data[1:start]), pickle.loads(data[start:]))


class _NeedsCode(Exception):
    """The value holds something that only cloudpickle can send."""


class _Pickler(pickle.Pickler):
    def reducer_override(self, given: Any) -> Any:
        if isinstance(given, type):
            if given not in _tokens:
                _tokens[given] = None if _is_importable(given) else _token_for(given)
            token = _tokens[given]
            return NotImplemented if token is None else (_class_for, (token,))
        if isinstance(given, FunctionType) and not _is_importable(given):
            raise _NeedsCode
        return NotImplemented


def _is_importable(given: Any) -> bool:
    module = sys.modules.get(given.__module__) if given.__module__ != "__main__" else None
    return getattr(module, given.__qualname__, None) is given


def _is_plain_named_tuple(value: Any) -> bool:
    """Whether its class and its items are all there is to it."""
    is_named = type(value).__bases__ == (tuple,) and hasattr(value, "_fields")
    return is_named and not hasattr(value, "__dict__") and len(_definitions) < _MOST_CLASSES


def _token_for(kind: type) -> bytes:
    import cloudpickle

    if token := _tokens.get(kind):
        return token
    if len(_definitions) >= _MOST_CLASSES:
        raise _NeedsCode
    token = os.urandom(_TOKEN_BYTES)
    _definitions[token], _classes[token] = cloudpickle.dumps(kind), kind
    return token


def _class_for(token: bytes) -> Any:
    if token not in _classes:
        kind = _classes[token] = pickle.loads(_definitions[token])
        _tokens.setdefault(kind, token)
    return _classes[token]
