"""`mrjob.py2`: the names that let a script run on Python 2 as well."""

from __future__ import annotations

from importlib import import_module
from typing import Any

PY2 = False
string_types, integer_types = (str,), (int,)

_HOMES = {
    "StringIO": "io",
    **dict.fromkeys(("ParseResult", "quote", "unquote", "urljoin", "urlparse"), "urllib.parse"),
    **dict.fromkeys(("pathname2url", "urlopen"), "urllib.request"),
}


def to_unicode(text: bytes | str) -> str:
    """Bytes are read as UTF-8 or, failing that, as Latin-1."""
    if isinstance(text, str):
        return text
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mrjob.py2' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
