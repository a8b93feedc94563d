"""Java's habits with strings and numbers, for ports whose output must not change."""

from __future__ import annotations

import functools
import math
import re
from array import array
from collections.abc import Callable

__all__ = [
    "compare_to",
    "decode",
    "length",
    "parse_double",
    "parse_float",
    "parse_int",
    "parse_long",
    "sort_key",
    "split",
    "to_float",
    "to_int",
    "to_long",
    "tokenize",
    "trim",
]

_REGEX_SYNTAX = frozenset(".$|()[{^?*+\\")
_TRIMMED = "".join(map(chr, range(0x21)))
_ENCODED_SURROGATE = rb"\xed[\xa0-\xbf][\x80-\xbf]?"
_INTEGER = r"[+-]?[^\D\U00010000-\U0010ffff]+"
_REAL = (
    r"(?a)(?P<named>[+-]?(?:NaN|Infinity))"
    r"|(?P<decimal>[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?)[fFdD]?"
    r"|(?P<hex>[+-]?0[xX](?:[\da-fA-F]+(?:\.[\da-fA-F]*)?|\.[\da-fA-F]+)[pP][+-]?\d+)[fFdD]?"
)

# Patterns are compiled on first use, which keeps them out of every job's start-up.
_compiled = functools.cache(re.compile)


def decode(text: str | bytes) -> str:
    r"""`Text.toString()`: turn the bytes that are not UTF-8 into U+FFFD, as many as Java would.

    >>> decode(b"caf\xe9") == decode("caf\udce9") == "caf\ufffd"
    True
    """
    if isinstance(text, str):
        if text.isascii():
            return text
        text = text.encode(errors="surrogateescape")
    # Java takes an encoded surrogate as one fault, and Python as three.
    return re.sub(_ENCODED_SURROGATE, b"\xff", text).decode(errors="replace")


def length(text: str) -> int:
    r"""`String.length()`: the UTF-16 units, of which most emoji take two.

    >>> length("tea \N{TEACUP WITHOUT HANDLE}")
    6
    """
    return len(text) if text.isascii() else len(sort_key(text)) // 2


def compare_to(text: str, other: str) -> int:
    """`String.compareTo()`: the difference of the first UTF-16 units that differ, or of lengths.

    >>> compare_to("chai", "chat"), compare_to("tea", "te")
    (-11, 1)
    """
    left, right = sort_key(text), sort_key(other)
    for at in range(0, min(len(left), len(right)), 2):
        if left[at : at + 2] != right[at : at + 2]:
            return int.from_bytes(left[at : at + 2]) - int.from_bytes(right[at : at + 2])
    return (len(left) - len(right)) // 2


def sort_key(text: str) -> bytes:
    """A `key=` for `sorted`, `min` and `max` that orders strings as Java does, by UTF-16 units."""
    return text.encode("utf-16-be", "surrogatepass")


def split(text: str, regex: str, limit: int = 0) -> list[str]:
    r"""`String.split()`: empty strings at the end are dropped unless there is a `limit`.

    A positive limit is the most pieces to return. `regex` has the syntax of Python's `re`, with
    `\w`, `\s` and `\d` meaning ASCII only, as in Java.

    >>> split(",a,b,,", ","), split("a,b,,", ",", -1), split("café au", r"\W+")
    (['', 'a', 'b'], ['a', 'b', '', ''], ['caf', 'au'])
    """
    if len(regex) == 1 and regex not in _REGEX_SYNTAX:
        pieces = text.split(regex, limit - 1)
    else:
        pieces = _splitter(regex, max(limit, 0))(text)
    if not pieces[-1] and text and not limit:
        while pieces and not pieces[-1]:
            pieces.pop()
    return pieces


@functools.lru_cache(maxsize=256)
def _splitter(regex: str, limit: int) -> Callable[[str], list[str]]:
    pattern = re.compile(regex, re.ASCII)

    def split_at_matches(text: str) -> list[str]:
        if limit == 1:
            return [text]
        first = pattern.match(text)
        skipped = int(first is not None and first.end() == 0)  # Java makes no piece of it.
        pieces = pattern.split(text, maxsplit=limit and limit - 1 + skipped)
        return pieces[:: pattern.groups + 1][skipped:]

    return split_at_matches


def tokenize(text: str, delimiters: str = " \t\n\r\f") -> list[str]:
    r"""`StringTokenizer`: the runs of characters that are not among `delimiters`.

    >>> tokenize(" a\tb\vc ")
    ['a', 'b\x0bc']
    """
    return _token_finder(delimiters)(text)


@functools.lru_cache(maxsize=256)
def _token_finder(delimiters: str) -> Callable[[str], list[str]]:
    return re.compile(f"[^{re.escape(delimiters)}]+" if delimiters else "(?s).+").findall


def trim(text: str) -> str:
    """`String.trim()`: strip spaces and the control characters below them, and nothing else."""
    return text.strip(_TRIMMED)


def parse_int(text: str) -> int:
    """`Integer.parseInt()`: a sign and digits within 32 bits, or else a `ValueError`.

    >>> parse_int("+007")
    7
    """
    if len(text) < 10 and text.isdecimal() and text.isascii():
        return int(text)
    return _parse_integer(text, 32)


def parse_long(text: str) -> int:
    """`Long.parseLong()`: a sign and digits within 64 bits, or else a `ValueError`."""
    if len(text) < 19 and text.isdecimal() and text.isascii():
        return int(text)
    return _parse_integer(text, 64)


def _parse_integer(text: str, bits: int) -> int:
    if _compiled(_INTEGER).fullmatch(text):
        number = int(text)
        if -(1 << bits - 1) <= number < 1 << bits - 1:
            return number
    raise ValueError(f"not a {bits}-bit integer: {text[:60]!r}")


def parse_double(text: str) -> float:
    """`Double.parseDouble()`: unlike `float()`, it takes `1d` and `0x1p3`, but not `inf` or `1_0`.

    >>> parse_double(" 2.5f "), parse_double("-Infinity")
    (2.5, -inf)
    """
    return _nearest_double(_match_real(text))


def parse_float(text: str) -> float:
    """`Float.parseFloat()`: the 32-bit float nearest to the text itself.

    >>> parse_float("0.1")
    0.10000000149011612
    """
    match = _match_real(text)
    double = _nearest_double(match)
    below, above = math.nextafter(double, -math.inf), math.nextafter(double, math.inf)
    # Rounding twice errs only if the double, which is then even, is halfway between two floats.
    if to_float(below) < to_float(above) and double / math.ulp(double) % 2 == 0:
        from decimal import Decimal
        from fractions import Fraction

        if match["hex"]:
            digits, exponent = match["hex"].lower().split("p")
            whole, _, fraction = digits.partition(".")
            exact = int(whole + fraction, 16) * Fraction(2) ** (int(exponent) - 4 * len(fraction))
        else:
            exact = Fraction(Decimal(match["decimal"]))
        double = below if exact < double else above if exact > double else double
    return to_float(double)


def _match_real(text: str) -> re.Match[str]:
    match = _compiled(_REAL).fullmatch(trim(text))
    if match is None:
        raise ValueError(f"not a number: {text[:60]!r}")
    return match


def _nearest_double(match: re.Match[str]) -> float:
    if not match["hex"]:
        return float(match["decimal"] or match["named"])
    try:
        return float.fromhex(match["hex"])
    except OverflowError:
        return -math.inf if match["hex"].startswith("-") else math.inf


def to_int(number: int) -> int:
    """The cast `(int)`: wrap at 32 bits, as Java's `int` arithmetic does.

    >>> to_int(2147483647 + 1)
    -2147483648
    """
    return (number + 2**31) % 2**32 - 2**31


def to_long(number: int) -> int:
    """The cast `(long)`: wrap at 64 bits, as Java's `long` arithmetic does."""
    return (number + 2**63) % 2**64 - 2**63


def to_float(number: float) -> float:
    """The cast `(float)`. Apply it after each operation to imitate Java's `float` arithmetic."""
    return array("f", (number,))[0]
