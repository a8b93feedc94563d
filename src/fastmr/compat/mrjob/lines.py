"""Protocols as functions over text, which the compiler can make native.

A reader takes a line and returns a pair. A writer takes a pair, and yields the records that
Hadoop Streaming would cut from the line that the protocol writes.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any

from fastmr.compat.mrjob import protocol

Records = Iterator[tuple[Any, Any]]
Read = Callable[[str], tuple[Any, Any]]
Write = Callable[[Any, Any], Records]


def reader(given: Any) -> Read:
    def read(line: str) -> tuple[Any, Any]:
        key, value = given.read(line.encode("utf-8", "surrogateescape"))
        return key, value

    return _FORMS[type(given)][0] if type(given) in _FORMS else read


def writer(given: Any) -> Write:
    def write(key: Any, value: Any) -> Records:
        return _records(given.write(key, value).decode("utf-8", "surrogateescape"))

    return _FORMS[type(given)][1] if type(given) in _FORMS else write


def sorted_by_value(write: Write) -> Write:
    """For SORT_VALUES, which makes the value a second field of the key."""

    def write_whole(key: Any, value: Any) -> Records:
        for key_text, value_text in write(key, value):
            yield (key_text, value_text), value_text

    return write_whole


def cut(key: None, line: str) -> Records:
    name, _, value = line.partition("\t")
    yield name, value


def as_it_is(line: str) -> tuple[None, str]:
    return None, line


def _records(text: str) -> Records:
    if "\n" in text or "\r" in text:
        for line in (text + "\n").replace("\r\n", "\n").replace("\r", "\n").split("\n")[:-1]:
            yield from cut(None, line)
    else:
        yield from cut(None, text)


def _decoded(line: str) -> str:
    try:
        line.encode()
    except UnicodeEncodeError:  # It holds bytes that are not UTF-8.
        return line.encode("utf-8", "surrogateescape").decode("latin-1")
    return line


def _read_json(line: str) -> tuple[Any, Any]:
    key, value = line.encode().decode().split("\t", 1)
    return json.loads(key), json.loads(value)


def write_json(key: Any, value: Any) -> Records:
    yield json.dumps(key), json.dumps(value)


def _read_json_value(line: str) -> tuple[None, Any]:
    return None, json.loads(line.encode().decode())


def _write_json_value(key: Any, value: Any) -> Records:
    yield json.dumps(value), ""


def _read_text(line: str) -> tuple[str, str | None]:
    key, tab, value = _decoded(line).partition("\t")
    return key, value if tab else None


def _write_text(key: Any, value: Any) -> Records:
    if key is None:
        text = "" if value is None else value
    else:
        text = key if value is None else key + "\t" + value
    return _write_text_value(None, text)


def _read_text_value(line: str) -> tuple[None, str]:
    return None, _decoded(line)


def _write_text_value(key: Any, value: Any) -> Records:
    return _records(value.encode().decode())  # Which fails for all but valid text.


_FORMS: dict[type, tuple[Read, Write]] = {
    protocol.JSONProtocol: (_read_json, write_json),
    protocol.JSONValueProtocol: (_read_json_value, _write_json_value),
    protocol.TextProtocol: (_read_text, _write_text),
    protocol.TextValueProtocol: (_read_text_value, _write_text_value),
}
