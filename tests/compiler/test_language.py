"""Control flow, numbers, tuples and functions give CPython's results, without its help."""

import functools
import itertools
import math
import random
import re
from collections import OrderedDict, namedtuple
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from whole_jobs import agree, mapped

import fastmr as mr
from fastmr.compiler.effects import Effects

INTEGERS = [0, 1, -1, 2, -2, 7, -7, 10, 63, 2**31, -(2**31), 2**52 + 1]
REALS = [0.0, -0.0, 0.1, -2.5, 3.0, 1e16, -1e308, 5e-324, math.inf, -math.inf, math.nan]
HUGE = [2**63 - 1, -(2**63), 2**53 + 1, 2**64, -1, 3, 64]
BOUNDS_PAIR = (1, 4)
WORDS = ["", "a", "tea,15", "चाय,20", "x,y,z", "7"]


def pairs_of(*pools):
    pairs = list(itertools.product([each for pool in pools for each in pool], repeat=2))
    return random.Random(1).sample(pairs, len(pairs))


def test_arithmetic_and_comparison_of_every_mix_of_numbers():
    def mapper(_, pair):
        x, y = pair
        yield "sum", (x + y, x - y, -x, +y, not x, x < y, x <= y, x == y, x != y, x > y, x >= y)
        try:
            yield "quotient", (x / y, x // y, x % y)
        except ZeroDivisionError:
            yield "quotient", None

    mapped(mapper, pairs_of(INTEGERS, REALS, [True, False]))


def test_bits_and_powers():
    def mapper(_, pair):
        x, y = pair
        yield (
            x,
            (x & y, x | y, x ^ y, x >> y % 64, x % 9 << y % 50, (x % 9) ** (y % 9), 2 ** -(y % 9)),
        )

    mapped(mapper, pairs_of(INTEGERS, [True, False]))


@pytest.mark.parametrize(
    "mapper",
    [
        lambda _, p: [(p[0] + p[1], p[0] - p[1])],
        lambda _, p: [(p[0] * p[1], -p[0])],
        lambda _, p: [(p[0] // p[1], p[0] / p[1])],
        lambda _, p: [(p[0] << p[1] % 70, p[0] ** (p[1] % 5))],
        lambda _, p: [(p[0] == 2.0**53, p[1] > 9007199254740992.0)],
    ],
)
def test_integers_that_outgrow_64_bits_go_to_cpython(mapper):
    assert "Error" not in mapped(mapper, pairs_of(HUGE), None)[0]


def test_powers_of_floats():
    def mapper(_, pair):
        try:
            yield pair, str(pair[0] ** pair[1])
        except ArithmeticError:
            yield pair, "error"

    mapped(mapper, pairs_of(REALS, [2, -1, 0]), None)


def test_a_variable_changes_its_type_from_branch_to_branch_and_turn_to_turn():
    def mapper(_, number):
        total, last, label = 0, None, "none"
        for i in range(number):
            total += 0.5 if i == 2 else 1
            last = (i, label) if i % 2 else i
            label = (label and i > 3) or "small"
        yield total, (last, label, last is None, isinstance(last, tuple), type(total) is int)

    mapped(mapper, range(8))


def test_loops_break_continue_and_else():
    def mapper(_, number):
        for i in range(number, -3, -2):
            if i == 4:
                break
            if i % 3:
                continue
            yield number, i
        else:
            yield number, "ended"
        while (number := number - 2) > 0:
            if 2 < number <= 3:
                return
        else:
            yield number, number in range(-9, 9, 3)

    mapped(mapper, range(12))


class Rejected(ValueError):
    pass


def checked(text, limit=3, *, strict=True):
    if strict and len(text) > limit:
        raise Rejected(f"too long: {text}")
    if not text:
        raise RuntimeError
    return int(text)


def test_exceptions_reach_the_right_handler_through_helpers():
    def mapper(_, text):
        seen = 0
        try:
            try:
                seen += 1
                number = checked(text)
            except (KeyError, Rejected):
                number = -1
            else:
                seen += 10
        except ValueError:
            number = None
        except Exception:
            number = "empty"
        try:
            seen += 100
        finally:
            seen += 1000
        yield number, seen

    mapped(mapper, WORDS)


def test_a_handler_that_looks_at_its_exception_runs_in_cpython():
    def mapper(_, text):
        try:
            yield text, int(text)
        except ValueError as error:
            yield text, str(error)

    mapped(mapper, ["1", "x", "2"], 1)


def test_unpacking():
    def mapper(_, text):
        try:
            first, *rest = text.split(",")
            (a, b), [c] = (first, len(rest)), (text,)
            item, amount = (part.upper() for part in text.split(","))
        except ValueError:
            item = amount = None
        yield (
            (a, b, c)[::-1] + BOUNDS_PAIR,
            (item, amount, *(1, 2), (a, b)[b % 2], (a, b) < ("tea", 2)),
        )

    mapped(mapper, WORDS)


def test_match_and_spreading():
    def mapper(number, text):
        match text.split(",") if number else None:
            case None | ["a" | "b"]:
                yield "nothing", 0
            case [item, amount] if item.isascii():
                yield item, amount
            case [_, _] | [_, _, "z"] as fields:
                yield "pairs", list(zip(*[fields[i:] for i in range(2)]))  # noqa: B905
        match (number, text):
            case (5, last):
                yield last, last

    mapped(mapper, WORDS)


def numbers_up_to(limit):
    for number in range(limit):
        if number == 5:
            return
        yield number
    yield from (-1, -2)


def test_generators_and_comprehensions():
    def mapper(_, limit):
        for number in numbers_up_to(limit):
            if number == -1 and limit == 2:
                break
            yield limit, number
        evens = (n for n in range(limit) if n % 2 == 0)
        yield next(evens, None), sum(evens) + sum(evens)
        yield (
            [x * y for x in range(limit) if x for y in range(x)],
            len({n % 3 for n in range(limit)}),
        )
        yield from ((x, y) for x in range(limit % 3) for y in "ab")

    mapped(mapper, range(8))


LIMITS = SimpleNamespace(low=2)
Range = namedtuple("Range", "low high")
BOUNDS = Range(1, 4)
PRICES = {"tea": 15, "चाय": 20}
MANY = tuple(f"w{i}" for i in range(100))


def test_closures_defaults_and_constants():
    factor = 3

    def scaled(x, by=factor, *more):
        return x * by + len(more)

    doubled = functools.partial(scaled, by=2)
    shared = mr.broadcast({"a": 1})

    def mapper(number, text):
        count = 0

        def bump(step=number):
            nonlocal count
            count += step

        bump()
        bump(step=LIMITS.low)
        late = lambda: count + BOUNDS.high  # noqa: E731
        count += 1
        item = text.split(",")[0]
        yield scaled(number), (doubled(late()), scaled(1, 2, 3, 4), PRICES.get(item), MANY[number])
        yield item in MANY, (item in {"a", "x"}, shared.value.get(item), {"a": 5}.get(item))

    mapped(mapper, WORDS)


Order = namedtuple("Order", "item amount", defaults=["0"])


@dataclass(frozen=True)
class Priced:
    order: Order
    price: float = 0


@functools.cache
def price_of(item):
    return PRICES.get(item)


def parsed(line):
    return Order(*line.split(",")) if line.count(",") == 1 else Order(line) if line else None


def test_named_tuples_dataclasses_and_cached_helpers():
    def mapper(_, line):
        if order := parsed(line):
            item, amount = order
            both = [Priced(order), Priced(price=price_of(order.item) or 0.5, order=order)]
            yield item, (amount, order[-1], max(both, key=lambda each: each.price).price)
            if item == "7":
                yield "%s %s" % order, (order, f"{both[0]}")  # noqa: UP031

    assert "Order(item='7', amount='0')" in mapped(mapper, WORDS, 1)[0]
    assert not Effects(mapper).doubts


RULES = [("number", re.compile(r"\d+$")), ("word", re.compile(r"\w"))]
SMALL, ORDERED = range(1, 4), OrderedDict(a=1)


def test_a_list_of_patterns_a_range_and_a_subclass_of_dict():
    def mapper(number, text):
        for name, pattern in RULES:
            if pattern.match(text):
                yield name, number in SMALL
        if text == "a":
            yield text, ORDERED.get(text)
            RULES.append(RULES[0])
        if text == "7":
            del RULES[2:]

    mapped(mapper, WORDS, 2)


def test_a_branch_that_cannot_be_compiled_costs_only_its_own_records():
    def mapper(_, text):
        yield text, 1
        if text == "7":
            yield text, text.encode().hex()

    mapped(mapper, WORDS, 1)


@pytest.mark.parametrize(
    "mapper",
    [
        lambda _, text: [(text, int(text))],
        lambda _, text: [(text, text.split(",")[1])],
        lambda _, text: [(text, 1)] if text != "7" else [(text, 1, 2)],
        lambda _, text: [(text, (text or None) + "!")],
        lambda _, text: [(text if text != "7" else 7, 1)],
    ],
)
def test_errors_are_cpythons_own(mapper):
    message, _ = agree(mr.Job(mapper), list(enumerate(WORDS[::-1] * 2)), None).outcome
    assert "input record" in message


def test_reading_a_variable_that_may_be_unbound():
    def mapper(_, number):
        if number < 3:
            small = number
        yield number, small

    assert "UnboundLocalError" in mapped(mapper, range(4), 1)[0]


def test_two_lambdas_on_one_line_are_told_apart():
    first, second = (lambda k, v: [(k, v + 1)]), (lambda k, v: [(k, v + 2)])
    assert mapped(first, [1])[0] == "[(0, 2)]"
    assert mapped(second, [1])[0] == "[(0, 3)]"


def test_a_file_that_was_edited_after_it_was_loaded_is_not_compiled(tmp_path):
    path, names = tmp_path / "steps.py", {}
    path.write_text("def mapper(key, value):\n    yield key, value + 1\n")
    exec(compile(path.read_text(), str(path), "exec"), names)
    path.write_text("def mapper(key, value):\n    yield key, value + 22\n")
    with pytest.raises(mr.JobError, match="cannot be found, or has changed"):
        mr.Job(names["mapper"]).run([(0, 1)], compile=True)
