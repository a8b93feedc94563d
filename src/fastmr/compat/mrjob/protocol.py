"""`mrjob.protocol`: how a pair is written as a line of bytes, and read back."""

from __future__ import annotations

import json
import pickle
from abc import ABC, abstractmethod
from typing import Any

from fastmr.compat.mrjob.py2 import to_unicode
from fastmr.compat.mrjob.util import safeeval


class _Encoding(ABC):
    @abstractmethod
    def _encode(self, item: Any) -> bytes: ...

    @abstractmethod
    def _decode(self, data: bytes) -> Any: ...


class _Pairs(_Encoding):
    """The key, a tab, and the value."""

    _last: tuple[bytes | None, Any] = None, None

    def read(self, line: bytes) -> tuple[Any, Any]:
        key, value = line.split(b"\t", 1)
        if key != self._last[0]:  # Lines with one key must give one object, even if it has no `==`.
            self._last = key, self._decode(key)
        return self._last[1], self._decode(value)

    def write(self, key: Any, value: Any) -> bytes:
        return b"%b\t%b" % (self._encode(key), self._encode(value))


class _Values(_Encoding):
    """The value alone. Keys are dropped, and read as None."""

    def read(self, line: bytes) -> tuple[None, Any]:
        return None, self._decode(line)

    def write(self, key: Any, value: Any) -> bytes:
        return self._encode(value)


class _Json(_Encoding):
    def _encode(self, item: Any) -> bytes:
        return json.dumps(item).encode()

    def _decode(self, data: bytes) -> Any:
        return json.loads(data.decode())


class _Pickle(_Encoding):
    def _encode(self, item: Any) -> bytes:
        # The default from Python 3.8 to 3.13. A key's pickle decides its reducer.
        return pickle.dumps(item, 4).decode("latin-1").encode("unicode_escape")

    def _decode(self, data: bytes) -> Any:
        return pickle.loads(data.decode("unicode_escape").encode("latin-1"))


class _Repr(_Encoding):
    def _encode(self, item: Any) -> bytes:
        return repr(item).encode()

    def _decode(self, data: bytes) -> Any:
        return safeeval(data)


class JSONProtocol(_Json, _Pairs):
    pass


class JSONValueProtocol(_Json, _Values):
    pass


class PickleProtocol(_Pickle, _Pairs):
    pass


class PickleValueProtocol(_Pickle, _Values):
    pass


class ReprProtocol(_Repr, _Pairs):
    pass


class ReprValueProtocol(_Repr, _Values):
    pass


class BytesValueProtocol(_Values):
    def _encode(self, item: bytes) -> bytes:
        return item

    def _decode(self, data: bytes) -> bytes:
        return data


class TextValueProtocol(_Values):
    def _encode(self, item: str) -> bytes:
        return item.encode()

    def _decode(self, data: bytes) -> str:
        return to_unicode(data)


class BytesProtocol:
    """A key or a value that is None is left out, with its tab."""

    def read(self, line: bytes) -> tuple[bytes, bytes | None]:
        key, tab, value = line.partition(b"\t")
        return key, value if tab else None

    def write(self, key: bytes | None, value: bytes | None) -> bytes:
        return b"\t".join(side for side in (key, value) if side is not None)


class TextProtocol:
    """The same for text."""

    def read(self, line: bytes) -> tuple[str, str | None]:
        key, tab, value = to_unicode(line).partition("\t")
        return key, value if tab else None

    def write(self, key: str | None, value: str | None) -> bytes:
        return b"\t".join(side.encode() for side in (key, value) if side is not None)


RawProtocol, RawValueProtocol = TextProtocol, TextValueProtocol
# simplejson writes the same text as the standard library. ujson and rapidjson do not.
StandardJSONProtocol = SimpleJSONProtocol = JSONProtocol
StandardJSONValueProtocol = SimpleJSONValueProtocol = JSONValueProtocol


def __getattr__(name: str) -> Any:
    if name.startswith(("UltraJSON", "RapidJSON")):
        raise ImportError(f"fastmr does not provide {name}; use {name[5:]}, which it compiles")
    raise AttributeError(f"module 'mrjob.protocol' has no attribute {name!r}")
