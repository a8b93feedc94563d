"""Seeded values, many of them at the edges of what native code can do."""

import json
import math
import struct

WORDS = [
    "tea",
    "Chai",
    "DOSA",
    "a",
    "b",
    "ab",
    "aab",
    "it's",
    "x1",
    "_",
    "don't stop",
    "a,b",
    "1,2",
]
MARKS = [*" \t,,;:-+._'\"\\/|%{}[]()", "  ", ", ", "\r", "\x0b", "\x1c", "\x1f", "\x00", "\x7f"]
WIDE = [
    *"éÉñÿµªǅ中😀٣²½Ⅳ।\x85\xa0\u2003\u2028\u3000\u200b\u212a\u017f\u0131\U0001d7d8",
    "चाय", "समोसा", "१२", "Ελλάς", "straße", "Привет",
]  # fmt: skip
SPECIAL_CASES = [*"İΣŉﬁ"]
NUMERALS = [
    "0", "7", "-3", "+5", "007", "42", " 12 ", "1_000", "1__0", "_1", "12345678", "123456789",
    "2147483648", "-2147483648", "9223372036854775807", "1.5", "-0.0", ".5", "5.", "1e3", "1E-7",
    "1e", "0.1", "2.675", "1_0.5", "inf", "-Infinity", "0x1f", "ff", "१२३", "1.5f", "--1", "+", "",
    "0.30000000000000004", "123456789.123456789", "\x1c1", "1\xa0", "1 2", "1e5_0", "+.e1", "+-1",
]  # fmt: skip
HUGE_NUMERALS = ["9223372036854775808", "-9223372036854775808", "1e400", "1e-400", "nan", "9" * 30]
EDGE_INTS = [2**31 - 1, -(2**31), 2**32, 2**53 + 1, 2**62, 2**63 - 1, -(2**63), 2**63, 10**25]
EDGE_FLOATS = [
    0.0, -0.0, 0.5, 1.5, 2.5, 0.125, 2.675, 0.1, 1e15, 1e16, 1e-4, 9.999e-5, 1e22, 999999.9999999,
    5e-324, 1.7e308, 2.0**53, 0.045, 1e-5, 123456.5,
]  # fmt: skip


def text(rng):
    kind = rng.random()
    if kind < 0.15:
        return rng.choice(NUMERALS if rng.random() < 0.95 else HUGE_NUMERALS)
    pools = [WORDS, WORDS, MARKS, [" "], ["0", "17", "3.5"], *[WIDE] * (kind > 0.6)]
    pools += [SPECIAL_CASES] * (kind > 0.98)
    length = rng.choice([0, 1, 1, 2, 3, 5, 8, 12, 60 if rng.random() < 0.3 else 4])
    return "".join(rng.choice(rng.choice(pools)) for _ in range(length))


def integer(rng):
    kind = rng.random()
    if kind < 0.02:
        return rng.choice(EDGE_INTS)
    return rng.randint(-4, 9) if kind < 0.7 else rng.randint(-(10**6), 10 ** rng.randint(2, 9))


def real(rng):
    kind = rng.random()
    if kind < 0.02:
        return rng.choice([math.inf, -math.inf, math.nan])
    if kind < 0.08:
        return struct.unpack("d", rng.randbytes(8))[0]
    if kind < 0.3:
        return rng.choice(EDGE_FLOATS) * rng.choice([1, 1, -1])
    return round(rng.uniform(-30, 1000), rng.choice([0, 1, 2, 3, 17]))


def document(rng):
    """JSON, mostly an object, and sometimes damaged."""

    def value(depth):
        kind = rng.randrange(7 if depth < 3 else 5)
        if kind == 5:
            return [value(depth + 1) for _ in range(rng.randrange(4))]
        if kind == 6:
            return table(depth + 1)
        return [text(rng), integer(rng), real(rng), rng.random() < 0.5, None][kind]

    def table(depth):
        keys = rng.sample(
            [*"abcdefghijk", "é", "a\n"], rng.choice([0, 2, 3, 12 if depth < 1 else 1])
        )
        return {key: value(depth) for key in keys}

    usual = {"a": text(rng), "n": rng.randint(-5, 99), "l": [text(rng), text(rng)], "o": table(2)}
    whole = table(0) | usual if rng.random() < 0.85 else value(0)
    written = json.dumps(whole, ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, None, 1]))
    if rng.random() < 0.15:
        at = rng.randrange(len(written))
        fault = rng.choice([*',:"\\0-.e]}\t', "", "\\ud83d", "\\/", '"a":1,', "1E+2", "\ufeff"])
        written = written[:at] + fault + written[at + rng.randrange(2) :]
    return written


def line(rng):
    """Seven fields, for s, t, i, j, x, y and doc. A few lines are not UTF-8."""
    fields = [text(rng), text(rng), integer(rng), integer(rng), real(rng), real(rng), document(rng)]
    written = "\x01".join(map(str, fields)).replace("\n", " ").replace("\r", " ").encode()
    return rng.choice([b"\xff", b"\xe0\xa4", b"\xed\xa0\x80"]) * (rng.random() < 0.02) + written
