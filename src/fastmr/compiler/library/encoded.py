"""The UTF-8 bytes of a str, which can be counted and decoded again."""

from __future__ import annotations

from fastmr.compiler.builder import Builder
from fastmr.compiler.library.native import fixed
from fastmr.compiler.table import method
from fastmr.compiler.types import STR, Type, Unsupported, Value


class _Encoded(Type):
    python, parts = bytes, STR.parts

    @property
    def is_storable(self) -> bool:
        return False


_ENCODED = _Encoded()


def _require_utf8(encoding: Value | None, errors: Value | None) -> None:
    fixed(errors, "errors", str)  # Valid text has none.
    if fixed(encoding, "an encoding", str, "utf8").lower() not in ("utf8", "utf-8"):
        raise Unsupported("only UTF-8 has a native form")


@method(str, "encode")
def _encode(
    b: Builder, string: Value, /, encoding: Value | None = None, errors: Value | None = None
) -> Value:
    _require_utf8(encoding, errors)
    return Value(_ENCODED, string.parts)


def _as_text(data: Value) -> Value:
    if data.type is not _ENCODED:
        raise Unsupported("these bytes have no native form")
    return Value(STR, data.parts)


@method(bytes, "decode")
def _decode(
    b: Builder, data: Value, /, encoding: Value | None = None, errors: Value | None = None
) -> Value:
    _require_utf8(encoding, errors)
    return _as_text(data)


@method(bytes, "__len__")
def _size(b: Builder, data: Value) -> Value:
    return b.integer(_as_text(data).parts[1])
