"""What the planner proves of Python steps changes the plan, and nothing else."""

import logging
import random
import re
import threading
from collections import defaultdict
from decimal import Decimal

import pytest
from whole_jobs import agree, written

import fastmr as mr
from fastmr.compiler.effects import Effects
from fastmr.steps.python.compiled.life import Life
from fastmr.steps.python.compiled.steps import CompiledMapper


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    choose = random.Random(2)
    lines = [f"item{choose.randrange(9)},{choose.randrange(-50, 99)}" for _ in range(2000)]
    return written(tmp_path_factory.mktemp("orders"), lines)


def amounts(_, line):
    item, amount = line.split(",")
    yield item, int(amount)


def counted_amounts(_, line):
    item, amount = line.split(",")
    yield item, (1, int(amount))


def add(key, values):
    """Also a combiner."""
    yield key, sum(values)


def listed(key, values):
    values = list(values)
    if len(values) > 220:
        yield key, (sum(values) / len(values), max(values) - min(v for v in values))


def looped(key, values):
    count, total = 0, 5
    low, high = None, float("-inf")
    for value in values:
        count += 2
        total = total + value
        high = max(high, value)
        if low is None or value < low:
            low = value
    mr.current_task().increment("orders", "twice", count)
    yield key, f"{total} {low} {high}"


def mean(key, values):
    count = total = 0
    for n, amount in values:
        count += n
        total += amount
    yield key, total / count


def fails(key, values):
    yield key, 1 / (len(list(values)) * (key != "item4"))


@pytest.mark.parametrize("reducer", [add, listed, looped, mean, lambda k, v: [(k, min(v))]])
def test_a_reducer_that_only_takes_totals_folds(orders, reducer):
    job = mr.Job(counted_amounts if reducer is mean else amounts, reducer, num_reducers=2)
    assert agree(job, orders).plan == "fold"


def test_a_folded_reducer_fails_as_it_would_have(orders):
    assert "item4" in agree(mr.Job(amounts, fails), orders).outcome[0]


def from_a_float(key, values):
    total = 1e16
    for value in values:
        total += value
    yield key, total


def divided_first(key, values):
    total = 1
    total /= 3
    for value in values:
        total += value
    yield key, total


def in_a_condition(key, values):
    yield key, [turn for turn in range(2) if sum(values)]


def running(key, values):
    total = peak = 0
    for value in values:
        total += value
        peak = max(peak, total)
    yield key, peak


def last(key, values):
    total = 0
    for value in values:
        total += value
    yield key, (total, value)


def once_in_a_loop(key, values):
    for _ in range(2):
        yield key, sum(values)


def first_and_total(key, values):
    values = list(values)
    yield key, (values[0], sum(values))


@pytest.mark.parametrize(
    "reducer",
    [from_a_float, divided_first, in_a_condition, running, last, once_in_a_loop, first_and_total],
)
def test_a_reducer_that_can_see_order_does_not_fold(orders, reducer):
    assert agree(mr.Job(amounts, reducer), orders).plan == "sort"


def test_a_missing_value_is_not_passed_over_as_a_metric_would():
    table = {"item": ["tea"] * 3000, "amount": [1] * 2999 + [None]}
    job = mr.Job(mr.Columns("item", "amount"), add)
    assert "TypeError" in agree(job, table, None).outcome[0]


def test_a_combiner_keeps_hadoops_counters(orders):
    job = mr.Job(amounts, listed, combiner=add, num_reducers=2)
    assert job.explain(orders).jobs[0]["shuffle"] == "free"
    agree(job.replace(reducer=add), orders)


@pytest.mark.parametrize("odd", ["2.5", "9" * 30, "True", "[1]"])
def test_a_late_value_of_another_type_makes_the_job_start_again(tmp_path, odd):
    def mapper(_, line):
        import json

        yield "key", int(line) if len(line) < 3 else json.loads(line.encode().lower())

    def reducer(key, values):
        yield key, str(list(values)[-3:])

    path = written(tmp_path, ["1"] * 1500 + [odd, "2"])
    agree(mr.Job(mapper, reducer, value_order="input"), path, None)


def test_threads_share_a_task_whose_setup_runs_once(tmp_path, monkeypatch):
    class Priced(mr.Mapper):
        def setup(self):
            mr.current_task().increment("mapper", "lives")
            self.prices = {"1": 15}
            yield "first", 0

        def map(self, offset, line):
            mr.current_task().increment("mapper", "lines")
            yield line[-1], offset * self.prices.get(line[-1], 1)

    threads, map_block = set(), CompiledMapper._map_block

    def noting(*arguments):
        threads.add(threading.get_ident())
        return map_block(*arguments)

    monkeypatch.setattr(CompiledMapper, "_map_block", noting)
    path = written(tmp_path, [f"{i:0500}" for i in range(6000)])
    agree(mr.Job(Priced, num_reducers=0), path, workers=2)
    assert len(threads) > 1


@pytest.mark.parametrize("reducers", [0, 1])
def test_pairs_from_cpython_take_their_places_among_the_native_ones(tmp_path, reducers):
    def mapper(offset, line):
        count = int(Decimal(line)) if line.endswith("0") else len(line)
        for i in range(count):
            yield "key", offset + i

    lines = ["1", "0", "22", "10", "20000", "3", "10", "0"] + ["7"] * 9000 + ["10", "1"]
    job = mr.Job(
        mapper, lambda key, v: [(key, list(v))], num_reducers=reducers, value_order="input"
    )
    agree(job, written(tmp_path, lines), 6)


def test_a_combiner_may_change_keys(tmp_path):
    def mapper(offset, line):
        yield line, offset

    def combiner(key, offsets):
        yield key[::-1], min(offsets)

    paths = [written(tmp_path, range(n, 30_000, 2), f"{n}.txt") for n in range(3)]
    agree(mr.Job(mapper, add, combiner=combiner, value_order="input"), paths, workers=2)


def test_a_partitioner_and_its_mistakes(orders):
    job = mr.Job(amounts, num_reducers=3, partitioner=lambda key, value, n: value % n)
    agree(job, orders)
    wrong = job.replace(partitioner=lambda key, value, n: min(value, 2) if value < -49 else 0)
    assert "Illegal partition" in agree(wrong, orders).outcome[0]


TABLE, GROUPS, SEEN, WORD = {"a": 1}, {"a": [1]}, defaultdict(int), re.compile(r"\w+")
CALLS = 0


def reads(_, line):
    found = []
    for word in WORD.findall(line):
        found.append(TABLE.get(word))
    if not found:
        logging.warning("empty")
    yield line, found


def assigns(_, line):
    global CALLS
    CALLS += 1


def through_a_name(_, line):
    members = GROUPS["a"]
    members += [line]


def through_a_helper(_, line, keep=lambda items, item: items.append(item)):
    keep(GROUPS["a"], line)


def in_a_default(_, line, seen=[]):  # noqa: B006
    seen.append(line)


@pytest.mark.parametrize(
    "step",
    [
        assigns,
        through_a_name,
        through_a_helper,
        in_a_default,
        lambda _, line: [(line, SEEN[line])],
        lambda _, line: [(line, TABLE.pop(line))],
        lambda _, line: [(line, random.random())],
        lambda _, line: print(line),
        lambda _, line: [(mr.current_task().input_path, line)],
        lambda _, line: mr.current_task().write("side", line, 1),
    ],
)
def test_what_may_keep_state_is_not_taken_for_pure(step):
    assert Effects(step).doubts


def test_reading_tables_and_logging_are_pure():
    assert not Effects(reads).doubts


def test_threads_that_share_a_mapper_keep_what_they_interpreted_last(tmp_path, monkeypatch):
    class Scaled(mr.Mapper):
        def setup(self):
            self.factor = 2

        def map(self, _, line):
            yield "all", int(line) * self.factor

    def only_in_the_first_life(life, *arguments):
        lives.append(life)
        return enter(life, *arguments) if life is lives[0] else None

    lives, enter = [], Life.enter
    monkeypatch.setattr(Life, "enter", only_in_the_first_life)
    result = mr.Job(Scaled, mr.Sum()).run(written(tmp_path, [1] * 500_003), compile=True, workers=2)
    assert len(set(lives)) > 1
    assert list(result) == [("all", 1_000_006)]


@pytest.mark.parametrize("odd", [7, 2**62, 2**70, 0.1, True, None, "12", "twelve", (1, 2)])
@pytest.mark.parametrize("metrics", [mr.Sum(), [mr.Count(), mr.Sum(), mr.Mean()]])
def test_totals_of_a_mappers_integers_fold_unless_another_value_turns_up(tmp_path, metrics, odd):
    def mapper(_, line):
        yield line[-1], int(line) if line.isdigit() else Decimal(line[4:]) and odd

    path = written(tmp_path, [*map(str, range(9000)), "late1", "late1", "late1"])
    job = mr.Job(mapper, metrics, num_reducers=2)

    def outcome(compile):
        try:
            result = job.run(path, compile=compile)
        except mr.FastMRError as error:
            return str(error), None
        return (repr(list(result)), result.to_arrow(), result.counters), result.plan

    found, plan = outcome(True)
    assert found == outcome(False)[0]
    assert (plan == "fold") == (odd in (7, 2**62))
