"""The functions of `re`, and the methods of its patterns and matches."""

from __future__ import annotations

import re
import struct
import warnings
from collections.abc import Hashable, Sequence
from typing import Any

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder, Label
from fastmr.compiler.ir import Operand, Reg
from fastmr.compiler.library import dicts, lists, strings
from fastmr.compiler.library.iterators import Stepped
from fastmr.compiler.library.native import allocated, fixed, invoke, new_text, spilled, text, whole
from fastmr.compiler.library.regex_program import program_of
from fastmr.compiler.table import function, method
from fastmr.compiler.types import STR, Tuple, Type, Unsupported, Value

_WHERE = ("search", "match", "fullmatch")  # In the order of regex.pyx.
_ESCAPE = r"(?s)\\(?:g<(\w+)>|([0-9]+)|(.))"


class _Match(Type):
    """The string, and then the offsets of the start and the end of each group."""

    python = re.Match

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self.pattern = pattern
        self.parts = (*STR.parts, *["i64"] * (2 * pattern.groups + 2))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Match) and other.pattern == self.pattern

    def __hash__(self) -> int:
        return hash(self.pattern)

    @property
    def kind(self) -> Hashable:
        return self.pattern

    @property
    def is_storable(self) -> bool:
        return False


def compiled(pattern: str, flags: int) -> re.Pattern[str]:
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # CPython must run the code, so that the user is told.
        try:
            return re.compile(pattern, flags)
        except (re.error, ValueError, OverflowError, Warning) as error:
            raise Unsupported(f"the pattern {pattern!r:.60} is faulty: {error}") from None


@function(re.compile)
def _compile(b: Builder, pattern: Value, flags: Value | None = None) -> Value:
    if pattern.type.python is re.Pattern and flags is None:
        return pattern
    return b.constant(compiled(fixed(pattern, "a pattern", str), fixed(flags, "flags", int, 0)))


@function(re.escape)
def _escape(b: Builder, pattern: Value) -> Value:
    return b.constant(re.escape(fixed(pattern, "a pattern", str)))


@method(re.RegexFlag, "__or__")
def _both_flags(b: Builder, left: Value, right: Value) -> Value:
    return b.constant(left.constant | fixed(right, "flags", int))


def code_of(b: Builder, pattern: re.Pattern[str]) -> Reg:
    return b.data(program_of(pattern).code)


def _find(
    b: Builder, pattern: re.Pattern[str], string: Value, where: int, *start: Operand
) -> tuple[Reg, Value]:
    """Whether there is a match, and what it is if so."""
    code, spans = code_of(b, pattern), b.slot(2 * pattern.groups + 2)
    found = b.check(invoke(b, "regex_find", code, text(string), where, *start, spans))
    offsets = [spans.read("i64", 8 * i) for i in range(2 * pattern.groups + 2)]
    return found.ne(0), Value(_Match(pattern), [*string.parts, *offsets])


def _register_search(where: int, name: str) -> None:
    @method(re.Pattern, name)
    def search(b: Builder, pattern: Value, /, string: Value) -> Value:
        is_found, match = _find(b, pattern.constant, string, where, 0, 0)
        return b.choose(is_found, match.itself, b.none.itself)


@method(re.Pattern, "finditer")
def _find_each(b: Builder, pattern: Value, /, string: Value) -> Value:
    subject, last = spilled(b, text(string)), spilled(b, b.constant(-1), b.constant(0))

    def step(done: Label) -> Value:
        start, end = last.read(), last.read("i64", 8)
        is_found, match = _find(b, pattern.constant, b.load(STR, subject), 0, end, start.eq(end))
        b.jump_if(~is_found, done)
        b.store(last, Value.tuple_of(map(b.integer, match.parts[3:5])))
        return match

    return Value(Stepped(step))


@method(re.Pattern, "findall")
def find_all(b: Builder, pattern: Value, /, string: Value) -> Value:
    groups = pattern.constant.groups
    found = allocated(b, "regex_find_all", code_of(b, pattern.constant), text(string))
    return lists.adopted(b, found, Tuple([STR] * groups) if groups > 1 else STR)


def _limit(b: Builder, count: Value | None) -> Reg:
    most = whole(b, count)
    b.bail_if(most < 0)
    return most


@method(re.Pattern, "split")
def _split(b: Builder, pattern: Value, /, string: Value, maxsplit: Value | None = None) -> Value:
    code = code_of(b, pattern.constant)
    pieces = allocated(b, "regex_split", code, text(string), _limit(b, maxsplit), False)
    return lists.adopted(b, pieces, STR)


@method(re.Pattern, "sub")
def _substitute(
    b: Builder, pattern: Value, /, repl: Value, string: Value, count: Value | None = None
) -> Value:
    if repl.type is not STR:
        if count is not None or not isinstance(repl.type, ops.Callee):
            raise Unsupported("this replacement has no native form")
        return _substitute_calling(b, pattern, repl, text(string))
    if repl.known:
        pieces, groups = _template(pattern.constant, repl.constant)
        literals = [b.constant(piece) for piece in pieces]
    else:
        b.bail_if(ops.call_method(b, repl, "__contains__", b.constant("\\")).reg)
        literals, groups = [repl], []
    code, numbers = code_of(b, pattern.constant), struct.pack(f"<{len(groups) + 1}q", *groups, -1)
    template = spilled(b, *literals), b.data(numbers)
    return new_text(b, "regex_substitute", code, text(string), *template, _limit(b, count))


def _template(pattern: re.Pattern[str], template: str) -> tuple[list[str], list[int]]:
    """The literals of a replacement, and the numbers of the groups between them."""
    first, *rest = re.split(_ESCAPE, template)
    literals, groups = [first], []
    try:
        pattern.sub(template, "")
        for at in range(0, len(rest), 4):
            name, digits, escaped, literal = rest[at : at + 4]
            if escaped:
                literals[-1] += re.sub("", "\\" + escaped, "") + literal
                continue
            if digits and (len(digits) > 2 or digits[0] == "0"):
                raise ValueError
            groups.append(pattern.groupindex.get(name) or int(name or digits))
            literals.append(literal)
    except (re.error, IndexError, ValueError):
        raise Unsupported(f"the replacement {template!r:.60} has no native form") from None
    return literals, groups


def _substitute_calling(b: Builder, pattern: Value, replace: Value, string: Value) -> Value:
    pieces, done = lists.new_list(b), spilled(b, b.constant(0))

    def add(match: Value) -> None:
        lists.append(b, pieces, strings.part_of(b, string, done.read(), match.parts[3]))
        lists.append(b, pieces, b.split(ops.call(b, replace, match), text))
        done.write(match.parts[4])

    ops.each(b, _find_each(b, pattern, string), add)
    lists.append(b, pieces, strings.part_of(b, string, done.read(), strings.size_of(string)))
    return ops.call_method(b, b.constant(""), "join", pieces)


def _register_function(name: str, most_positional: int) -> None:
    @function(getattr(re, name))
    def call(b: Builder, pattern: Value, /, *arguments: Value, **named: Value) -> Any:
        flags = named.pop("flags", None)
        if len(arguments) == 2 and most_positional == 1 and flags is None:
            arguments, flags = arguments[:1], arguments[-1]
        if len(arguments) > most_positional or "pos" in named:
            return NotImplemented
        return ops.call_method(b, _compile(b, pattern, flags), name, *arguments, **named)


for _where, _name in enumerate(_WHERE):
    _register_search(_where, _name)
for _name in (*_WHERE, "finditer", "findall"):
    _register_function(_name, 1)
_register_function("split", 2)
_register_function("sub", 3)


# Matches


def _pattern_of(match: Value) -> re.Pattern[str]:
    assert isinstance(match.type, _Match)
    return match.type.pattern


def _number(b: Builder, match: Value, group: Value | None) -> int:
    pattern, name = _pattern_of(match), fixed(group, "a group's name or number", (int, str), 0)
    number: int = pattern.groupindex.get(name, -1) if isinstance(name, str) else name
    return number if 0 <= number <= pattern.groups else b.throw(IndexError)


def _group(b: Builder, match: Value, number: int, default: Value | None = None) -> Value:
    string, (start, end) = Value(STR, match.parts[:3]), _span(match, number)
    is_certain = number in program_of(_pattern_of(match)).certain_groups
    return b.choose(
        b.reg(True) if is_certain else start >= 0,
        lambda: strings.part_of(b, string, start, end),
        (default or b.none).itself,
    )


def _span(match: Value, number: int) -> Sequence[Reg]:
    return match.parts[3 + 2 * number : 5 + 2 * number]


@method(re.Match, "__bool__")
def _is_match(b: Builder, match: Value) -> Value:
    return b.constant(True)


@method(re.Match, "group", "__getitem__")
def _chosen_groups(b: Builder, match: Value, first: Value | None = None, /, *more: Value) -> Value:
    groups = [_group(b, match, _number(b, match, each)) for each in (first, *more)]
    return Value.tuple_of(groups) if more else groups[0]


@method(re.Match, "groups")
def _all_groups(b: Builder, match: Value, /, default: Value | None = None) -> Value:
    numbers = range(1, _pattern_of(match).groups + 1)
    return Value.tuple_of([_group(b, match, number, default) for number in numbers])


@method(re.Match, "groupdict")
def _named_groups(b: Builder, match: Value, /, default: Value | None = None) -> Value:
    made = dicts.new_dict(b)
    for name, number in _pattern_of(match).groupindex.items():
        dicts.set_item(b, made, b.constant(name), _group(b, match, number, default))
    return made


@method(re.Match, "span")
def _indexes(b: Builder, match: Value, group: Value | None = None, /) -> Value:
    def index(offset: Reg) -> Value:
        before = strings.part_of(b, Value(STR, match.parts[:3]), 0, offset)
        return b.choose(offset < 0, lambda: b.constant(-1), lambda: strings.length(b, before))

    return Value.tuple_of([index(offset) for offset in _span(match, _number(b, match, group))])


@method(re.Match, "start")
def _start(b: Builder, match: Value, group: Value | None = None, /) -> Value:
    return _indexes(b, match, group).items[0]


@method(re.Match, "end")
def _end(b: Builder, match: Value, group: Value | None = None, /) -> Value:
    return _indexes(b, match, group).items[1]
