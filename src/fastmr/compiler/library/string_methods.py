"""The methods of str."""

from __future__ import annotations

from functools import partial
from typing import Any

from fastmr import _native
from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Reg
from fastmr.compiler.library import dicts, lists, short_text
from fastmr.compiler.library.native import (
    allocated,
    described,
    invoke,
    is_a,
    is_absent,
    length_of,
    new_text,
    text,
    whole,
)  # fmt: skip
from fastmr.compiler.library.strings import holds_at, joined, length, part_of, size_of, sliced
from fastmr.compiler.table import function, method
from fastmr.compiler.types import NEVER, STR, Tuple, Value

_LEFT, _RIGHT = 1, 2


def _register_case(number: int, name: str) -> None:
    @method(str, name)
    def change(b: Builder, string: Value, /) -> Value:
        if string.known:
            return b.constant(getattr(string.constant, name)())
        by_helper = partial(new_text, b, "text_case", string, number)
        return short_text.lowered(b, string, by_helper) if name == "lower" else by_helper()


def _register_test(number: int, name: str) -> None:
    @method(str, name)
    def test(b: Builder, string: Value, /) -> Value:
        def of_one_byte() -> Value:
            return b.boolean(b.data(passing).read("i8", string.parts[0].read("i8").to("i64")).ne(0))

        passing = bytes(getattr(chr(byte), name)() for byte in range(128))
        return b.choose(
            size_of(string).eq(1),
            of_one_byte,
            lambda: b.boolean(invoke(b, "text_test", string, number).ne(0)),
        )


def _register_strip(name: str, sides: int) -> None:
    @method(str, name)
    def strip(b: Builder, string: Value, chars: Value | None = None, /) -> Value:
        stripped = b.none if chars is None or is_absent(chars) else text(chars)

        def by_helper() -> Value:
            invoke(b, "text_strip", string, stripped, sides, out := b.slot(3))
            return b.load(STR, out)

        if not stripped.known:
            return by_helper()
        ends = bool(sides & _LEFT), bool(sides & _RIGHT)
        is_needed = short_text.may_strip(b, string, stripped.constant, *ends)
        return b.choose(is_needed, by_helper, string.itself)


for _number, _name in enumerate(_native.CASES):
    _register_case(_number, _name)
for _number, _name in enumerate(_native.TESTS):
    _register_test(_number, _name)
for _name, _number in ("strip", _LEFT | _RIGHT), ("lstrip", _LEFT), ("rstrip", _RIGHT):
    _register_strip(_name, _number)


# Splitting and joining


@method(str, "split")
def split(
    b: Builder, string: Value, /, sep: Value | None = None, maxsplit: Value | None = None
) -> Value:
    most = whole(b, maxsplit, -1)
    if sep is None or is_absent(sep):
        pieces = allocated(b, "text_split_words", string, most)
    elif text(sep).known and len(sep.constant.encode()) == 1 and most.text.startswith("-"):
        pieces = allocated(b, "text_split_at_byte", *string.parts, ord(sep.constant))
    else:
        pieces = allocated(b, "text_split", string, sep, most)
    return lists.adopted(b, pieces, STR)


@method(str, "rsplit")
def _split_back(
    b: Builder, string: Value, /, sep: Value | None = None, maxsplit: Value | None = None
) -> Value:
    separator = b.none if sep is None or is_absent(sep) else text(sep)
    pieces = allocated(b, "text_split_back", string, separator, whole(b, maxsplit, -1))
    return lists.adopted(b, pieces, STR)


@method(str, "splitlines")
def _split_lines(b: Builder, string: Value, /) -> Value:
    return lists.adopted(b, allocated(b, "text_split_lines", string), STR)


def _around(b: Builder, string: Value, separator: Value, at: Reg, otherwise: Reg | int) -> Value:
    b.bail_if(size_of(separator).eq(0))
    start = b.select(at < 0, otherwise, at)
    end = b.select(at < 0, start, at + size_of(separator))
    cuts = [(b.reg(0), start), (start, end), (end, size_of(string))]
    return Value.tuple_of(part_of(b, string, *cut) for cut in cuts)


@method(str, "partition")
def _partition(b: Builder, string: Value, separator: Value, /) -> Value:
    at = short_text.search(b, string, text(separator))
    return _around(b, string, separator, at, size_of(string))


@method(str, "rpartition")
def _partition_back(b: Builder, string: Value, separator: Value, /) -> Value:
    at = invoke(b, "text_search_back", string, text(separator), size_of(string))
    return _around(b, string, separator, at, 0)


@method(str, "join", split=False)
def _join(b: Builder, separator: Value, strings: Value, /) -> Value:
    if isinstance(strings.type, Tuple):
        pieces = [piece for item in strings.items for piece in (separator, b.split(item, text))]
        return joined(b, pieces[1:])
    if not is_a(strings, list):
        strings = lists.listed(b, strings)
    if lists.item_type(strings) not in (STR, NEVER):
        strings = lists.mapped(b, strings, lambda item: b.split(item, text))
        b.bail_if(b.reg(lists.item_type(strings) is not STR))
    return new_text(b, "text_join", separator, lists.items_of(strings), length_of(strings))


# Searching


def _starts_with(b: Builder, string: Value, part: Value) -> Reg:
    return holds_at(b, string, 0, part, size_of(string) >= size_of(text(part)))


def _ends_with(b: Builder, string: Value, part: Value) -> Reg:
    offset = size_of(string) - size_of(text(part))
    return holds_at(b, string, offset, part, offset >= 0)


def _window(
    b: Builder, string: Value, part: Value, start: Value | None, end: Value | None
) -> Value:
    if start is None:
        return string
    b.bail_if(size_of(text(part)).eq(0))  # It is not found in every empty slice.
    return sliced(b, string, start, end)


def _register_affix(name: str, test: Any) -> None:
    @method(str, name)
    def has(
        b: Builder,
        string: Value,
        parts: Value,
        start: Value | None = None,
        end: Value | None = None,
        /,
    ) -> Value:
        found = b.reg(False)
        for part in parts.items if isinstance(parts.type, Tuple) else [parts]:
            found |= test(b, _window(b, string, part, start, end), part)
        return b.boolean(found)


_register_affix("startswith", _starts_with)
_register_affix("endswith", _ends_with)


@method(str, "removeprefix")
def _remove_prefix(b: Builder, string: Value, prefix: Value, /) -> Value:
    start = b.select(_starts_with(b, string, prefix), size_of(prefix), 0)
    return part_of(b, string, start, size_of(string))


@method(str, "removesuffix")
def _remove_suffix(b: Builder, string: Value, suffix: Value, /) -> Value:
    removed = b.select(_ends_with(b, string, suffix), size_of(suffix), 0)
    return part_of(b, string, 0, size_of(string) - removed)


def _register_search(name: str) -> None:
    @method(str, name)
    def search(
        b: Builder,
        string: Value,
        part: Value,
        start: Value | None = None,
        end: Value | None = None,
        /,
    ) -> Value:
        window = _window(b, string, text(part), start, end)
        if name.startswith("r"):
            at = invoke(b, "text_search_back", window, part, size_of(window))
        else:
            at = short_text.search(b, window, part)
        if name.endswith("index"):
            b.raise_if(at < 0, ValueError)
        return b.choose(
            at < 0,
            lambda: b.constant(-1),
            lambda: length(b, part_of(b, string, 0, window.parts[0] - string.parts[0] + at)),
        )


for _name in ("find", "rfind", "index", "rindex"):
    _register_search(_name)


@method(str, "count")
def _count(
    b: Builder, string: Value, part: Value, start: Value | None = None, end: Value | None = None, /
) -> Value:
    return b.integer(invoke(b, "text_count", _window(b, string, part, start, end), text(part)))


# Replacing


@method(str, "replace")
def _replace(
    b: Builder, string: Value, old: Value, new: Value, count: Value | None = None, /
) -> Value:
    if count is None and all(text(each).known for each in (string, old, new)):
        return b.constant(string.constant.replace(old.constant, new.constant))  # A counter's name.
    return new_text(b, "text_replace", string, text(old), text(new), whole(b, count, -1))


@method(str, "translate")
def _translate(b: Builder, string: Value, table: Value, /) -> Any:
    if table.type.python is not dict:
        return NotImplemented
    return new_text(b, "text_translate", string, *described(b, table))


@function(str.maketrans)
def _make_table(b: Builder, old: Value, new: Value, deleted: Value | None = None, /) -> Value:
    b.bail_if(length(b, text(old)).reg.ne(length(b, text(new)).reg))
    table = dicts.new_dict(b)

    def add(character: Value, becomes: Value) -> None:
        dicts.set_item(b, table, ops.call_builtin(b, ord, character), becomes)

    pairs = ops.call_builtin(b, zip, old, new)
    ops.each(b, pairs, lambda pair: add(pair.items[0], ops.call_builtin(b, ord, pair.items[1])))
    if deleted is not None:
        ops.each(b, text(deleted), lambda character: add(character, b.none))
    return table
