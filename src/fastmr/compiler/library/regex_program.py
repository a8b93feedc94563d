"""From a pattern to the program that regex.pyx runs."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from functools import lru_cache

from fastmr import _native
from fastmr.compiler.library.regex_syntax import (
    CATEGORIES,
    LAST_POINT,
    Anchor,
    Chars,
    Group,
    Look,
    Node,
    Parser,
    Repeat,
)  # fmt: skip
from fastmr.compiler.types import Unsupported
from fastmr.tuples import NamedTuple

_MOST_GROUPS = 31
_MOST_BYTE_RANGES = 8
_MOST_INSTRUCTIONS = 2000
_REPEATS = ("greedy", "possessive", "lazy")
_ALL_BYTES = frozenset(range(256))
_FIRST_BYTES = range(0xC0, 256)  # of characters outside ASCII
# Where case is ignored, these also match a letter outside ASCII.
_OTHER_CASES = {"i": "\u0130\u0131", "s": "\u017f", "k": "\u212a"}
_TESTS: dict[str, Callable[[str], bool]] = {
    "d": str.isdigit,
    "s": str.isspace,
    "w": lambda character: character.isalnum() or character == "_",
}


class Program(NamedTuple):
    code: bytes
    certain_groups: frozenset[int]  # Those that take part in every match.


@lru_cache(256)
def program_of(pattern: re.Pattern[str]) -> Program:
    if not isinstance(pattern.pattern, str) or pattern.groups > _MOST_GROUPS:
        raise Unsupported(f"the pattern {pattern.pattern!r:.60} has no native form")
    tree, assembler = Parser(pattern).parse(), _Assembler(pattern)
    assembler.add(tree)
    return Program(assembler.finish(), frozenset({0, *_certain_groups(tree)}))


def _certain_groups(node: Node) -> list[int]:
    if isinstance(node, Repeat):
        return _certain_groups(node.node) if node.least else []
    if not isinstance(node, Group):
        return []
    inner = node.options[0] if len(node.options) == 1 else []
    return [node.number or 0, *(number for each in inner for number in _certain_groups(each))]


def _shortest(node: Node) -> int:
    """The fewest characters that a node matches."""
    if isinstance(node, Group):
        return min(sum(map(_shortest, option)) for option in node.options)
    if isinstance(node, Repeat):
        return node.least * _shortest(node.node)
    return int(isinstance(node, Chars))


class _Step:
    """An instruction. Its `data` is a literal or a class, whose offset will be its operand `a`."""

    def __init__(self, name: str, a: int = 0, b: int = 0, c: int = 0, data: bytes = b"") -> None:
        self.name, self.a, self.b, self.c, self.data = name, a, b, c, data


class _Assembler:
    def __init__(self, pattern: re.Pattern[str]) -> None:
        self._pattern, self._steps = pattern, list[_Step]()
        self._ignores_case = bool(pattern.flags & re.IGNORECASE)
        self._is_ascii = bool(pattern.flags & re.ASCII)

    def _refuse(self, what: str) -> Unsupported:
        return Unsupported(
            f"{what} in the pattern {self._pattern.pattern!r:.60} has no native form"
        )

    def _emit(self, name: str, a: int = 0, b: int = 0, c: int = 0, data: bytes = b"") -> _Step:
        if len(self._steps) > _MOST_INSTRUCTIONS:
            raise self._refuse("so many repeats")
        self._steps.append(_Step(name, a, b, c, data))
        return self._steps[-1]

    def add(self, node: Node) -> None:
        match node:
            case Chars():
                self._emit("possessive", 0, 1, 1, self._class(node))
            case Anchor("boundary" | "no_boundary" as name):
                self._emit("boundary", 0, name == "boundary", 0, self._class(Chars((), "w")))
            case Anchor(name):
                self._emit(name)
            case Look(group, is_wanted, is_behind):
                look = self._emit("look", 0, is_wanted, _shortest(group) if is_behind else 0)
                self.add(group)
                self._emit("looked")
                look.a = len(self._steps)
            case Group():
                self._group(node)
            case Repeat(Chars() as chars, least, most, manner):
                self._emit(manner, 0, least, most, self._class(chars))
            case Repeat():
                self._repeat(node)

    def _sequence(self, nodes: list[Node]) -> None:
        literal = None
        for node in nodes:
            if not (data := self._literal(node)):
                self.add(node)
                literal = None
            elif literal is None:
                literal = self._emit("literal", 0, len(data), 0, data)
            else:
                literal.data += data
                literal.b += len(data)

    def _literal(self, node: Node) -> bytes:
        match node:
            case Chars([(first, last)], "", False) if first == last:
                character = chr(first)
                if not (self._ignores_case and _has_case(character)):
                    return character.encode(errors="surrogatepass")
        return b""

    def _group(self, group: Group) -> None:
        if group.number:
            self._emit("save", 2 * group.number)
        jumps = []
        for option in group.options[:-1]:
            fork = self._emit("fork", len(self._steps) + 1)
            self._sequence(option)
            jumps.append(self._emit("jump"))
            fork.b = len(self._steps)
        self._sequence(group.options[-1])
        for jump in jumps:
            jump.a = len(self._steps)
        if group.number:
            self._emit("save", 2 * group.number + 1)

    def _repeat(self, repeat: Repeat) -> None:
        node, least, most, manner = repeat
        if manner == "possessive" or (most != 1 and _shortest(node) == 0):
            raise self._refuse("a repeat of what may be empty, or a possessive one")
        for _ in range(least):
            self.add(node)
        forks = []
        for _ in range(1 if most < 0 else most - least):
            forks.append(self._emit("fork", len(self._steps) + 1))
            self.add(node)
        if most < 0:
            self._emit("jump", forks[0].a - 1)
        for fork in forks:
            fork.b = len(self._steps)
            if manner == "lazy":
                fork.a, fork.b = fork.b, fork.a

    def _class(self, chars: Chars) -> bytes:
        held = {p for first, last in chars.ranges for p in range(first, min(last, 127) + 1)}
        wide = [(max(first, 128), last) for first, last in chars.ranges if last > 127]
        if self._ignores_case:
            held |= {ord(chr(point).swapcase()) for point in held}
        if self._ignores_case and not self._is_ascii:
            if any(b - a > 5000 or any(map(_has_case, map(chr, range(a, b + 1)))) for a, b in wide):
                raise self._refuse("ignoring the case of letters outside ASCII")
            others = "".join(_OTHER_CASES.get(chr(point), "") for point in sorted(held))
            wide += [(ord(other), ord(other)) for other in others]
        categories = 0
        for letter in chars.categories:
            held |= _ascii_category(letter, self._is_ascii)
            if not self._is_ascii:
                categories |= 1 << CATEGORIES.index(letter)
            elif letter.isupper():
                wide.append((128, LAST_POINT))
        if (128, LAST_POINT) in wide or not (wide or categories):
            beyond = int(bool(wide) != chars.negated)
        else:
            beyond = 2
        holds = bytes((point in held) != chars.negated for point in range(128))
        holds += bytes([beyond]) * 128
        numbers = [chars.negated, categories, len(wide), *(end for pair in wide for end in pair)]
        return holds + _byte_ranges(holds) + struct.pack(f"<{len(numbers)}i", *numbers)

    def _first_bytes(self, start: int, for_search: bool) -> frozenset[int]:
        """The bytes that the steps from `start` on may take first.

        A search can pass over anchors, but must try everywhere if the match may be empty. For
        giving characters back to a repeat, it is the other way round.
        """
        found, places = set[int](), [start]
        for place in places:
            step, following = self._steps[place], [place + 1]
            if step.name == "literal":
                found.add(step.data[0])
                following = []
            elif step.name in _REPEATS:
                found |= _starting(step)
                following = [] if step.b else following
            elif step.name in ("fork", "jump"):
                following = [step.a, step.b][: 1 + (step.name == "fork")]
            elif step.name != "save":
                if (step.name in ("match", "looked")) == for_search:
                    return _ALL_BYTES
                following = [step.a] if step.name == "look" else following if for_search else []
            places += [each for each in following if each not in places]
        return frozenset(found)

    def _only_run(self) -> int:
        r"""The place of the repeat in a pattern like `[a-z]+`, `(\w{3,})` or `\b\w+\b`, or -1."""
        names = "".join(f"{step.name} " for step in self._steps)
        form = "(boundary )?(save )?(greedy|possessive) (save )?(boundary )?match "
        if not re.fullmatch(form, names):
            return -1
        [place] = (i for i, step in enumerate(self._steps) if step.name in _REPEATS)
        run = self._steps[place]
        edges = [step for step in self._steps if step.name == "boundary"]
        is_plain = run.b > 0 and run.c < 0 and all(e.b and e.data == run.data for e in edges)
        is_plain &= self._pattern.groups == ("save" in names)
        return place if is_plain and any(_byte_ranges(run.data[:256])) else -1

    def finish(self) -> bytes:
        self._emit("match")
        for place, step in enumerate(self._steps):
            if step.name == "greedy" and not _starting(step) & self._first_bytes(place + 1, False):
                step.name = "possessive"
        first = self._first_bytes(0, True)
        code = struct.pack("<2i", self._pattern.groups, self._only_run())
        code += bytes(b in first for b in range(256))
        data, offsets = b"", dict[bytes, int]()
        data_start = len(code) + 16 * len(self._steps)
        for step in self._steps:
            if step.data and step.data not in offsets:
                offsets[step.data] = data_start + len(data)
                data += step.data + bytes(-len(step.data) % 4)
            number = _native.INSTRUCTIONS.index(step.name)
            code += struct.pack("<4i", number, offsets.get(step.data, step.a), step.b, step.c)
        return code + data


def _byte_ranges(holds: bytes) -> bytes:
    """The bytes that are surely in a class, as byte_ranges.h takes them, and then their count."""
    spans = [found.span() for found in re.finditer(b"\1+", holds)]
    spans = spans if len(spans) <= _MOST_BYTE_RANGES else []
    ranges = b"".join(bytes([start] * 16 + [stop - 1 - start] * 16) for start, stop in spans)
    return ranges.ljust(32 * _MOST_BYTE_RANGES, b"\0") + struct.pack("<i", len(spans))


def _starting(step: _Step) -> set[int]:
    return {byte for byte in (*range(128), *_FIRST_BYTES) if step.data[byte]}


def _has_case(character: str) -> bool:
    return character.lower() != character or character.upper() != character


@lru_cache
def _ascii_category(letter: str, only_ascii: bool) -> frozenset[int]:
    held = {point for point in range(128) if _TESTS[letter.lower()](chr(point))}
    if only_ascii:
        held -= set(range(0x1C, 0x20))  # Only Unicode counts these as spaces.
    return frozenset(held if letter.islower() else set(range(128)) - held)
