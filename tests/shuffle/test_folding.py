"""However a fold runs (threads, partitions, files, turns), it gives what plain Python gives."""

import math
import random
import statistics
import subprocess
import sys
from collections import defaultdict
from datetime import date, timedelta
from decimal import Decimal, localcontext
from functools import reduce
from operator import add, itemgetter

import pyarrow as pa
import pytest

import fastmr as mr
from fastmr.shuffle import hash_partitions
from fastmr.thresholds import THRESHOLDS

ROWS = 30_000


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    """Long, short, empty and hot keys; small, large, missing and very wide amounts."""
    rng, groups, lines = random.Random(1), defaultdict(list), ["item,amount,weight,note,day"]
    for n in range(ROWS):
        key = rng.choice(["", f"k{rng.randrange(9_000)}", f"é{rng.randrange(9_000):040}"])
        amount = rng.choice(["7", "7.0", "-2.50", "", str(-(10**12)) if 9 < n / 999 < 11 else "0"])
        amount = "9" * 50 if n in (25_000, 25_001) else amount
        weight = rng.lognormvariate(0, 9) * rng.choice([-1, 1])
        note = rng.choice(["", "x" * rng.randrange(1, 300), f"n{rng.randrange(99)}"])
        day = date(2024, 1, 1) + timedelta(rng.randrange(9))
        lines.append(f"{key},{amount},{weight!r},{note},{day}")
        groups[key].append((Decimal(amount) if amount else None, weight, note or None, day))
    path = tmp_path_factory.mktemp("folding") / "orders.csv"
    path.write_text("\n".join(lines), encoding="utf-8")
    return mr.Csv(path, types={"weight": float}), groups


def present(rows, column):
    return [row[column] for row in rows if row[column] is not None]


def in_any_order(rows):
    amounts, notes = present(rows, 0), present(rows, 2)
    with localcontext(prec=100):
        total = sum(amounts) if amounts else None
    return (
        *(len(rows), total, min(amounts, default=None), len(set(amounts))),
        *(min(notes, default=None), max(notes, default=None), len(set(notes))),
    )


def in_input_order(rows):
    noted = [row for row in rows if row[2]]
    amounts = present(rows, 0)
    return (
        reduce(add, present(rows, 1)),
        amounts[0] if amounts else None,
        noted[-1][2] if noted else None,
        min(noted, key=itemgetter(3))[2] if noted else None,
        max(reversed(rows), key=itemgetter(3))[1],
    )


JOBS = {
    in_any_order: [
        *(mr.Count(), mr.Sum("amount"), mr.Min("amount"), mr.CountDistinct("amount")),
        *(mr.Min("note"), mr.Max("note"), mr.CountDistinct("note")),
    ],
    in_input_order: [
        *(mr.Sum("weight"), mr.First("amount"), mr.Last("note")),
        *(mr.First("note", by="day"), mr.Last("weight", by="day")),
    ],
}
# The bytes for each thread's tables, the workers and the reducers.
SETTINGS = [(1 << 30, 1, 1), (1 << 30, 3, 1), (2 << 20, 4, 3), (300_000, 1, 1), (300_000, 70, 500)]


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "piece_bytes", 50_000)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("reference", JOBS)
@pytest.mark.parametrize(("table_size", "workers", "reducers"), SETTINGS)
def test_a_fold_gives_what_python_does(
    tmp_path, monkeypatch, orders, reference, table_size, workers, reducers
):
    monkeypatch.setattr(THRESHOLDS, "largest_fold_table", table_size)
    source, groups = orders
    options = {"workers": workers, "num_reducers": reducers, "temp_dir": tmp_path}
    result = mr.aggregate(source, by="item", metrics=JOBS[reference], **options)

    assert result.plan == "fold"
    assert len(result) == len(groups)
    assert dict(iter(result)) == {key: reference(rows) for key, rows in groups.items()}
    assert result.counters["REDUCE_INPUT_RECORDS"] == ROWS
    assert not any(tmp_path.iterdir())


@pytest.mark.usefixtures("small_pieces")
def test_the_bytes_are_those_of_a_sort_when_partitions_are_partitioned_again(monkeypatch, orders):
    metrics = [
        *JOBS[in_any_order][:3],
        *JOBS[in_input_order],
        mr.Std("weight"),
        mr.Median("weight"),
    ]

    def printed(**options):
        return list(map(repr, mr.aggregate(orders[0], by="item", metrics=metrics, **options)))

    expected = printed(plan="sort")
    levels, begin = set(), hash_partitions.HashPartitions.__init__

    def noting(self, operations, count, setting, level=0):
        levels.add(level)
        begin(self, operations, count, setting, level)

    monkeypatch.setattr(hash_partitions.HashPartitions, "__init__", noting)
    monkeypatch.setattr(THRESHOLDS, "largest_fold_table", 300_000)
    assert printed(plan="fold", workers=2) == expected
    assert max(levels) > 0


@pytest.mark.usefixtures("small_pieces")
def test_the_first_fault_is_reported_while_threads_wait_for_their_turns(tmp_path):
    rows = ["a,oops" if n in (30_000, 60_000) else "a,1.5" for n in range(90_000)]
    (tmp_path / "in.csv").write_text("\n".join(["k,x", *rows]))
    with pytest.raises(mr.InputError, match=r"in\.csv:30002"):
        mr.aggregate(tmp_path / "in.csv", by="k", metrics=[mr.Last("x"), mr.Sum("x")], workers=9)


@pytest.mark.parametrize("seed", range(8))
def test_integer_and_two_column_keys_of_any_range(seed):
    rng, rows = random.Random(seed), range(9999)
    edge = rng.choice([0, -300, 2**63 - 1, -(2**63), 10**12])
    reach, inwards = [3, 200, 70_000, 2**62][seed % 4], -1 if edge > 0 else 1
    numbers = [edge + inwards * rng.randrange(1 + reach * n // len(rows)) for n in rows]
    numbers = [None if seed > 3 and rng.random() < 0.1 else number for number in numbers]
    names = [rng.choice([None, "", "a\0", "b" * 20, f"c{n // 400}"]) for n in rows]
    table = pa.table({"n": pa.array(numbers, pa.int64()), "name": names, "x": rows})
    for by, keys in (("n", numbers), (["name", "n"], list(zip(names, numbers, strict=True)))):
        expected = defaultdict(int)
        for x, key in enumerate(keys):
            expected[key] += x
        assert dict(iter(mr.aggregate(table, by=by, metrics=mr.Sum("x")))) == expected


@pytest.mark.parametrize("seed", range(6))
def test_std_is_exact_to_the_last_digits_in_any_order(seed):
    rng = random.Random(seed)
    groups = {
        "offset": [1e15 + rng.randrange(9) / 8 for _ in range(200)],
        "scattered": [rng.uniform(-1, 1) * 10.0 ** rng.randrange(-150, 150) for _ in range(200)],
        "near a limb": [rng.uniform(-2, 2) * 2.0 ** rng.choice([-33, 31, 32]) for _ in range(200)],
        "tiny": [5e-324 * rng.randrange(4 * 10**15) for _ in range(9)],
        "huge": [1e308, 1.7e308, 0.0],
        "equal": [0.1] * 7,
    }
    rows = [(key, value) for key, values in groups.items() for value in values]
    rows += [("one", 1.0), ("infinite", math.inf), ("infinite", 1.0)]

    def deviations():
        rng.shuffle(rows)
        table = pa.table(list(zip(*rows, strict=True)), ["k", "x"])
        return dict(iter(mr.aggregate(table, by="k", metrics=mr.Std("x"))))

    found = deviations()
    assert repr(found) == repr(deviations())
    assert found.pop("one") is None
    assert math.isnan(found.pop("infinite"))
    exact = {key: statistics.stdev(values) for key, values in groups.items()}
    assert found == pytest.approx(exact, rel=4e-16, abs=5e-324)


@pytest.mark.parametrize("q", [0, 0.001, 0.5, 0.95, 1])
def test_quantiles_of_large_groups(q):
    rng = random.Random(q)
    groups = {
        "random": [rng.random() for _ in range(20_001)],
        "rising": [float(n) for n in range(20_001)],
        "two values": [float(rng.random() < q) for _ in range(20_001)],
    }
    table = {"k": [k for k in groups for _ in groups[k]], "x": reduce(add, groups.values())}
    found = dict(iter(mr.aggregate(table, by="k", metrics=mr.Quantile("x", q))))
    assert found == {key: sorted(values)[round(q * 20_000)] for key, values in groups.items()}


def test_min_and_max_of_what_a_python_mapper_yields():
    def mapper(key, value):
        yield key % 2, (f"name{value}", date(2024, 1, value), value if value > 3 else None)

    metrics = [mr.Min(0), mr.Max(0), mr.Min(1), mr.Max(1), mr.Min(2), mr.Last(0, by=1)]
    result = mr.Job(mapper, metrics).run([(n, n) for n in range(1, 13)])
    assert list(result) == [
        (0, ("name10", "name8", date(2024, 1, 2), date(2024, 1, 12), 4, "name12")),
        (1, ("name1", "name9", date(2024, 1, 1), date(2024, 1, 11), 5, "name11")),
    ]
    with pytest.raises(mr.JobError, match="cannot be put in order"):
        mr.Job(lambda key, value: [(0, value)], mr.Min()).run([(0, "a"), (1, 2)])


def test_no_built_in_metric_loads_numpy_or_numba(tmp_path):
    (tmp_path / "in.csv").write_text("k,x\na,1.5\na,2\n")
    script = f"""
import sys, fastmr as mr
metrics = [m("x") for m in (mr.Std, mr.Median, mr.CountDistinct, mr.Largest, mr.First, mr.Min)]
assert len(list(mr.aggregate({str(tmp_path / "in.csv")!r}, by="k", metrics=metrics))) == 1
assert not {{"numpy", "numba", "pyarrow"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


def test_first_and_last_from_the_command_line(tmp_path, capfd):
    rows = "k,amount,day\na,5,2024-03-02\na,7,2024-03-01\na,,2024-03-09\na,9,2024-03-02\nb,1,\n"
    (tmp_path / "in.csv").write_text(rows)
    flags = ["--first", "amount", "--last", "day", "--first", "amount:day", "--last", "amount:day"]
    command = [sys.executable, "-m", "fastmr", "aggregate", tmp_path / "in.csv", "--by", "k"]
    subprocess.run([*command, *flags], check=True, timeout=60)
    assert capfd.readouterr().out == "a\t5\t2024-03-02\t7\t9\nb\t1\t\t\t\n"


def test_a_numeric_reducer_runs_as_plain_python_when_numba_is_switched_off(monkeypatch):
    monkeypatch.setattr("numba.config.DISABLE_JIT", 1)
    ends = mr.numeric(lambda values: (values.min(), values.max()) if len(values) > 1 else None)
    result = mr.aggregate({"k": ["a", "b", "b"], "x": [1, 2, 3]}, by="k", metrics=ends.of("x"))
    assert list(result) == [("a", (None, None)), ("b", (2, 3))]
