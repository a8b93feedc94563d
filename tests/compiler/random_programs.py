"""Seeded random jobs in the language that compiles."""

import re
from textwrap import indent

from language import CONTAINERS, ERRORS, EXPRESSIONS, HELPERS, STATEMENTS, VARIABLES

EMPTY = CONTAINERS | {
    "words": "[]",
    "numbers": "[5]",
    "table": "{}",
    "seen": "set()",
    "counts": "Counter()",
    "recent": "deque(maxlen=3)",
}
# What a mapper may yield as values, and how a reducer then names one.
VALUES = {"$i": "i", "$k": "i", "$f": "x", "$s": "s", "($i, $s)": "i, s", "($k, $f)": "j, y"}
VALUES |= {"$n": "x", "$w": "words", "($k, $i)": "i, j"}
# Without these, a loop could make values that grow without bound.
CLIPPED = {"s": "$s[:50]", "i": "$i % 10**12", "f": "$f", "w": "$w[:9]", "l": "$l[:9]"}
LOOPS = [
    "for t in $w[:6]:", "for j in range($k):", "for j, t in enumerate($s[:5]):", "for y in $r[:9]:",
    "for t, j in list($d.items())[:5]:", "for j in $l[:5]:", "for t in sorted($e)[:4]:",
]  # fmt: skip
KEPT = ["s", "s.lower()", "i % 9", "i % 9", "json.loads(doc)"]
# Reducers that the engine may fold, or nearly.
TOTALS = [
    "yield key, sum(values)",
    "yield key, max(values)",
    "yield key, min(v * 2 for v in values)",
    "yield key, sum(1 for v in values if v > 2)",
    "total = 0\nfor v in values:\n    total += v\nyield key, total",
    "total = 0\nfor v in values:\n    total = total * 3 % 1001 + v\nyield key, total",
    "values = list(values)\nyield key, sum(values) // len(values)",
    "yield key, next(values)",
    "m = n = 0\nfor v in values:\n    n += 1\n    if v < m:\n        m = v\nyield key, m + n",
]
START = """\
s, t, i, j, x, y, doc = line.split('\\x01')
i, j, x, y = int(i), int(j), float(x), float(y)"""
SCRIPT_START = """\
import bisect, csv, heapq, itertools, json, math, operator, os, re, statistics, string, sys
from collections import Counter, defaultdict, deque
from datetime import UTC, date, datetime, timedelta
def increment(group, name, by=1):
    sys.stderr.write(f"reporter:counter:{group},{name},{by}\\n")
def stripped(lines):
    for line in lines:
        yield line.rstrip("\\n")
"""
READING_LOOPS = [
    "for line in sys.stdin:",
    "for line in sys.stdin.readlines():",
    "next(sys.stdin)\nfor number, line in enumerate(stripped(sys.stdin)):",
    "while line := sys.stdin.readline():",
    "for _, group in itertools.groupby(stripped(sys.stdin), len):\n    for line in group:",
]
SHOWN = {"seen": "sorted({})"} | dict.fromkeys(
    ["table", "counts", "groups", "stats"], "list({}.items())"
)
PRINTS = ["print($s, $a, sep='\\t')", "sys.stdout.write($s + '\\n')", "print('%s\\t%s' % ($s, $n))"]


def filled(rng, template, depth):
    """The template with an expression, nested at most so deeply, in each of its gaps."""

    def expression(match):
        kind = match[1]
        if depth <= 0 or kind == "k" or rng.random() < 0.4:
            return rng.choice(VARIABLES[kind])
        choices = [each for each in EXPRESSIONS[kind] if ":=" not in each]
        return filled(rng, rng.choice(choices), depth - 1)

    return re.sub(r"\$([a-z])", expression, template)


def block(header, body):
    return f"{header}\n{indent(body, '    ')}"


def cleared_if_large(name):
    """Text that is made from a whole container, and then put in it, would grow exponentially."""
    holds_text = name in ("words", "table", "seen")
    is_long = f" or sum(len(z) for z in {name}) > 2000" if holds_text else ""
    return f"if len({name}) > 20{is_long}:\n    {name}.clear()"


def with_containers(body, kept=()):
    """Make the containers that the code names, other than those `kept` elsewhere."""
    used = [name for name in CONTAINERS if name not in kept and re.search(rf"\b{name}\b", body)]
    return "\n".join([*(f"{name} = {CONTAINERS[name]}" for name in used), body])


class Writer:
    def __init__(self, rng):
        self.rng = rng

    def fill(self, template):
        return filled(self.rng, template, self.rng.choice([0, 1, 1, 2]))

    def statements(self, count, depth, output, in_loop=False):
        return "\n".join(self.statement(depth, output, in_loop) for _ in range(count))

    def statement(self, depth, output, in_loop):
        rng = self.rng

        def inner(in_loop=in_loop):
            return self.statements(rng.randint(1, 2), depth - 1, output, in_loop)

        match rng.randrange(11 if depth else 7):
            case 0 | 1:
                kind = rng.choice(list(CLIPPED))
                name = VARIABLES[kind][0 if kind in "wl" else rng.randrange(2)]
                return self.fill(f"{name} = {CLIPPED[kind]}")
            case 2 | 3:
                template = rng.choice(STATEMENTS)
                return filled(rng, template, 0) if in_loop else self.fill(template)
            case 4:
                return self.fill(output)
            case 5:
                return self.fill("mr.current_task().increment('seen', 'things', $k)")
            case 6:
                leave = rng.choice(
                    ["break", "continue"] if in_loop else ["return", "raise KeyError"]
                )
                return block(self.fill("if $b and i % 3 == 0:"), leave)
            case 7:
                return block(self.fill("if $b:"), inner()) + "\n" + block("else:", inner())
            case 8:
                return block(self.fill(rng.choice(LOOPS)), inner(True))
            case 9:
                turns = f"turns{depth}"
                loop = block(
                    self.fill(f"while {turns} < 3 and $b:"), f"{turns} += 1\n{inner(True)}"
                )
                return f"{turns} = 0\n{loop}"
        handler = block(f"except {rng.choice(ERRORS)}:", inner())
        return block("try:", inner()) + "\n" + handler

    def guarded(self, body):
        """Most jobs should get past their first error."""
        if self.rng.random() < 0.05:
            return body
        count = "mr.current_task().increment('errors', '{}')"
        errors = [self.rng.choice(ERRORS), "Exception"]
        handlers = [block(f"except {error}:", count.format(error)) for error in errors]
        return "\n".join([block("try:", body), *handlers])

    def step(self, base, header, start, body):
        """A function, or a class that keeps some containers and a number between its calls."""
        rng = self.rng
        name, method = base.lower(), "map" if base == "Mapper" else "reduce"
        if rng.random() < 0.6:
            return block(
                f"def {name}({header}):", f"{start}\n{self.guarded(with_containers(body))}"
            )
        kept = [each for each in CONTAINERS if re.search(rf"\b{each}\b", body)][:3]
        setup = [f"self.{each} = {EMPTY[each]}" for each in kept] + ["self.total = 0"]
        setup += ["self.last = None"]
        taken = [f"{each} = self.{each}" for each in kept]
        taken += list(map(cleared_if_large, kept))
        taken += [
            filled(rng, "self.total += $k if self.last != s else 0.5", 0),
            f"self.last = {rng.choice(KEPT)}",
        ]
        state = ", ".join(f"self.{each}" for each in [*kept, "total", "last"])
        body = self.guarded("\n".join([*taken, with_containers(body, kept)]))
        methods = [
            block("def setup(self):", "\n".join(setup)),
            block(f"def {method}(self, {header}):", f"{start}\n{body}"),
            block("def cleanup(self):", f"mr.current_task().increment('state', ascii([{state}]))"),
        ]
        return block(f"class {name}(mr.{base}):", "\n".join(methods))

    def mapper(self, value):
        output = f"yield {self.rng.choice(['$s[:1]', '$s[:3]', '$s'])}, {value}"
        body = self.statements(self.rng.randint(1, 3), 2, output) + "\n" + self.fill(output)
        return self.step("Mapper", "offset, line", START, body)

    def reducer(self, value):
        rng = self.rng
        if value in ("$i", "$k", "$f", "$n") and rng.random() < 0.4:
            return block("def reducer(key, values):", rng.choice(TOTALS))
        start = "s, t, i, j, x, y, doc = key, 'a b', 1, len(key), 0.5, 2.0, '{\"a\": \"b\"}'"
        output = rng.choice(["yield key, $a", "yield $s, $n", "yield key, str($a)"])
        turn = self.statements(rng.randint(1, 2), 1, output, in_loop=True)
        loop = block(f"for {VALUES[value]} in values:", turn)
        return self.step("Reducer", "key, values", start, loop + "\n" + self.fill(output))

    def script(self):
        """A streaming script, which keeps some state from line to line."""
        rng, output = self.rng, self.rng.choice(PRINTS)
        body = self.statements(rng.randint(1, 3), 2, output) + "\n" + self.fill(output)
        kept = [
            each for each in CONTAINERS if re.search(rf"\b{each}\b", body) and rng.random() < 0.5
        ]
        state = ", ".join(
            [*(SHOWN.get(each, "list({})").format(each) for each in kept), "total", "last"]
        )
        clearing = list(map(cleared_if_large, kept))
        change = f"if last != s:\n    total += 1\n    last = {rng.choice([*KEPT[:3], 't, i'])}"
        turn = "\n".join([START, *clearing, change, with_containers(body, kept)])
        turn = self.guarded(turn).replace("mr.current_task().increment", "increment")
        header = rng.choice(READING_LOOPS)
        loop = (
            header
            + "\n"
            + indent(
                re.sub(r"\breturn\b", "continue", turn),
                "    " * header.count(":\n    for") + "    ",
            )
        )
        setup = [f"{each} = {EMPTY[each]}" for each in kept] + ["total, last = 0, None"]
        whole = "\n".join([*setup, loop, f"print({state})"])
        if rng.random() < 0.5:
            whole = block("def main():", whole) + "\nif __name__ == '__main__':\n    main()"
        return f"{SCRIPT_START}{HELPERS}{whole}\n"

    def job(self):
        rng = self.rng
        value = rng.choice(list(VALUES))
        parts, arguments = [HELPERS, self.mapper(value)], ["mapper"]
        if rng.random() < 0.5:
            parts.append(self.reducer(value))
            arguments += ["reducer", f"num_reducers={rng.choice([1, 1, 3])}"]
            if value in ("$i", "$k", "$f", "$n") and rng.random() < 0.4:
                parts.append(block("def combiner(key, values):", rng.choice(TOTALS)))
                arguments.append("combiner=combiner")
        else:
            arguments.append("num_reducers=0")
        return "\n".join([*parts, f"job = mr.Job({', '.join(arguments)})\n"])
