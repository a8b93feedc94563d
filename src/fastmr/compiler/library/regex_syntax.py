"""Parsing a pattern that `re` has already accepted."""

from __future__ import annotations

import re
from typing import NoReturn, TypeAlias

from fastmr.compiler.types import Unsupported
from fastmr.tuples import NamedTuple

CATEGORIES = "dDsSwW"
LAST_POINT = 0x10FFFF
_CONTROLS = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_HEX_DIGITS = {"x": 2, "u": 4, "U": 8}
_COUNTS = {"*": (0, -1), "+": (1, -1), "?": (0, 1)}


class Chars(NamedTuple):
    """One character of a class."""

    ranges: tuple[tuple[int, int], ...] = ()
    categories: str = ""
    negated: bool = False


class Anchor(NamedTuple):
    name: str  # An instruction's, or "no_boundary".


class Group(NamedTuple):
    options: list[list[Node]]
    number: int | None = None


class Look(NamedTuple):
    group: Group
    is_wanted: bool
    is_behind: bool


class Repeat(NamedTuple):
    node: Node
    least: int
    most: int  # or -1
    manner: str  # "greedy", "lazy" or "possessive"


Node: TypeAlias = Chars | Anchor | Group | Look | Repeat


def _single(character: str) -> Chars:
    return Chars(((ord(character), ord(character)),))


class Parser:
    def __init__(self, pattern: re.Pattern[str]) -> None:
        self._text, self._flags = pattern.pattern, pattern.flags
        self._at = self._groups = 0

    def parse(self) -> Group:
        return Group(self._options())

    def _refuse(self, what: str) -> NoReturn:
        raise Unsupported(f"{what} in the pattern {self._text!r:.60} has no native form")

    def _take(self, *choices: str) -> str:
        found = next((each for each in choices if self._text.startswith(each, self._at)), "")
        self._at += len(found)
        return found

    def _next(self, count: int = 1) -> str:
        self._at += count
        return self._text[self._at - count : self._at]

    def _until(self, end: str) -> str:
        passed = self._text[self._at :].partition(end)[0]
        self._at += len(passed) + 1
        return passed

    def _options(self) -> list[list[Node]]:
        """Up to and with the closing bracket, or to the end."""
        options: list[list[Node]] = [[]]
        while (character := self._next()) not in ("", ")"):
            if self._flags & re.VERBOSE and character in " \t\n\r\v\f#":
                if character == "#" and "\\" in self._until("\n"):
                    self._refuse("a backslash in a comment")
            elif character == "|":
                options.append([])
            elif counts := self._counts(character):
                manner = {"?": "lazy", "+": "possessive", "": "greedy"}[self._take("?", "+")]
                options[-1].append(Repeat(options[-1].pop(), *counts, manner))
            elif (node := self._atom(character)) is not None:
                options[-1].append(node)
        return options

    def _counts(self, character: str) -> tuple[int, int] | None:
        if character != "{":
            return _COUNTS.get(character)
        inside, closed, _ = self._text[self._at :].partition("}")
        least, comma, most = inside.partition(",")
        if not (closed and inside and all(digit in "0123456789" for digit in least + most)):
            return None
        if max(len(least), len(most)) > 6:
            self._refuse("so large a count")
        self._at += len(inside) + 1
        return int(least or 0), int(most or -1) if comma else int(least)

    def _atom(self, character: str) -> Node | None:
        is_multiline = self._flags & re.MULTILINE
        match character:
            case ".":
                return Chars(() if self._flags & re.DOTALL else ((10, 10),), negated=True)
            case "^":
                return Anchor("line_start" if is_multiline else "start")
            case "$":
                return Anchor("line_end" if is_multiline else "last_line_end")
            case "[":
                return self._class()
            case "(":
                return self._group()
            case "\\":
                anchors = {
                    "A": "start",
                    "Z": "end",
                    "z": "end",
                    "b": "boundary",
                    "B": "no_boundary",
                }
                letter = self._take(*anchors)
                return Anchor(anchors[letter]) if letter else self._escape()
        return _single(character)

    def _escape(self) -> Chars:
        letter = self._next()
        if letter in CATEGORIES:
            return Chars(categories=letter)
        if letter in _HEX_DIGITS:
            return _single(chr(int(self._next(_HEX_DIGITS[letter]), 16)))
        if letter in "0123456789N":
            self._refuse(f"\\{letter}")
        return _single(_CONTROLS.get(letter, letter))

    def _class(self) -> Chars:
        negated, ranges, categories = bool(self._take("^")), list[tuple[int, int]](), ""
        while not ((ranges or categories) and self._take("]")):
            first = self._member()
            if not self._text.startswith("-]", self._at) and self._take("-"):
                ranges.append((first.ranges[0][0], self._member().ranges[0][0]))
            else:
                ranges += first.ranges
                categories += first.categories
        return Chars(tuple(ranges), categories, negated)

    def _member(self) -> Chars:
        return self._escape() if self._take("\\") else _single(self._next())

    def _group(self) -> Node | None:
        opening = self._take("?:", "?=", "?!", "?<=", "?<!", "?P<", "?")
        if opening == "?:":
            return Group(self._options())
        if opening == "?":
            if not all(flag in "aimsux" for flag in self._until(")")):
                self._refuse("this kind of group")
            return None  # The compiled pattern has those flags already.
        if opening == "?P<":
            self._until(">")
        before = self._groups
        if opening in ("", "?P<"):
            self._groups += 1
            return Group(self._options(), before + 1)
        group = Group(self._options())
        if self._groups != before:
            self._refuse("a group inside a look-ahead or look-behind")
        return Look(group, opening.endswith("="), "<" in opening)
