"""`@numeric` reducers. Each function costs a compilation, so the tests share them."""

import statistics
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastmr as mr
from fastmr._core import Kind
from fastmr.records.shape import Field
from fastmr.steps.metrics import user_loops
from fastmr.thresholds import THRESHOLDS

CASE = Path(__file__).parents[1] / "cases" / "sum_double_r2"
OFFSET = 0
Ends = namedtuple("Ends", "first last rose")


@mr.numeric
def total(values):
    running = values[:0].sum()
    for value in values:
        running += value
    return running + OFFSET


@mr.numeric
def ends(values, weights):
    if len(values) == 1:
        return None
    values[0] *= weights[0]
    return Ends(values[0], values[-1] / weights[-1], values[-1] > values[0])


@mr.numeric
def third(values):
    return values[2]


@pytest.mark.parametrize("native", [False, True])
def test_adding_doubles_from_text_gives_hadoops_bytes(native, tmp_path):
    given = mr.KeyValueLines(CASE / "input")
    mapper = lambda key, text: [(key, mr.java.parse_double(text))]  # noqa: E731
    if native:  # Only Java reads 1.5d.
        text = (CASE / "input" / "data.txt").read_text()
        (tmp_path / "data.csv").write_text("k\tx\n" + text.replace("1.5d", "1.5"))
        given = mr.Csv(tmp_path / "data.csv", types={"x": float}, na=[])  # NaN is a value here.
        mapper = mr.Columns("k", "x")
    mr.Job(mapper, total, num_reducers=2).run(given, tmp_path / "out")
    for expected in (CASE / "expected").iterdir():
        assert (tmp_path / "out" / expected.name).read_bytes() == expected.read_bytes()


def test_a_python_mappers_numbers_reach_it():
    job = mr.Job(lambda _, n: [(n % 2, n)], [total, mr.Count()])
    assert list(job.run(enumerate(range(10)))) == [(0, (20, 5)), (1, (25, 5))]


def test_one_fraction_anywhere_makes_every_key_see_floats(tmp_path):
    path, rows = tmp_path / "in.csv", "".join(f"k{i},{i}\n" for i in range(40_000))
    path.write_text("k,x\n" + rows)
    assert mr.aggregate(path, by="k", metrics=total.of("x")).to_arrow()["total_x"].type == "int64"
    path.write_text("k,x\n" + rows + "z,0.5\n")
    sums = [value for _, value in mr.aggregate(path, by="k", metrics=total.of("x"))]
    assert {type(value) for value in sums} == {float}


@pytest.mark.parametrize("order", ["t", "t desc"])
def test_ordered_rows_without_gaps_agree_with_pandas(order):
    rng = np.random.default_rng(4)
    frame = pd.DataFrame(
        {name: rng.integers(1, 200, 900).astype(float) for name in ("k", "x", "w", "t")}
    )
    frame[["x", "w", "t"]] = frame[["x", "w", "t"]].mask(rng.random((900, 3)) < 0.15)
    metrics = [ends.of("x", "w", name="e", order_by=order), mr.Max("x"), total.of("x")]
    ours = mr.aggregate(frame, by="k", metrics=metrics).to_pandas().set_index("k")
    assert list(ours) == ["e_first", "e_last", "e_rose", "max_x", "total_x"]
    whole = frame.dropna().sort_values("t", ascending=order == "t", kind="stable")
    found = {k: ends(np.array(g.x), np.array(g.w)) for k, g in whole.groupby("k")}
    for key, row in ours.iterrows():
        assert tuple(row.iloc[:3].dropna()) == (found.get(key) or ())
    # What `ends` did to its array shows nowhere else.
    np.testing.assert_array_equal(ours.max_x, frame.groupby("k").x.max())
    np.testing.assert_array_equal(ours.total_x, frame.groupby("k").x.sum(min_count=1))


def test_a_csv_orders_numbers_as_numbers_and_timestamps_as_text(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("k,x,n,t\na,1,10,2024-01-02\na,2,9,2024-01-03\na,3,100,2024-01-01\n")
    metrics = [third.of("x", order_by="n"), third.of("x", order_by="t")]
    assert list(mr.aggregate(path, by="k", metrics=metrics)) == [("a", (3, 2))]


def test_an_index_out_of_range_names_the_key():
    table = {"k": ["a"] * 3 + ["b"] * 2 + ["c"] * 3, "x": list(range(8))}
    with pytest.raises(mr.JobError, match=r"key 'b'.* third raised IndexError"):
        mr.aggregate(table, by="k", metrics=third.of("x"))


def test_what_numba_cannot_compile_is_told_briefly_and_runs_as_plain_python():
    def middle(values):
        series = pd.Series(values)
        return series.median(), len(series)

    table = {"k": ["a", "a", "b"], "x": [1, 2, None]}
    with pytest.raises(mr.JobError) as caught:
        mr.aggregate(table, by="k", metrics=mr.numeric(middle).of("x"))
    where, line, hint = str(caught.value).splitlines()
    assert f"test_numeric.py:{middle.__code__.co_firstlineno + 1}: Numba cannot compile" in where
    assert line == "  line: series = pd.Series(values)"
    assert "compile=False" in hint
    plain = mr.numeric(compile=False)(middle).of("x", name=["median", "n"])
    assert mr.aggregate(table, by="k", metrics=plain).to_arrow().to_pylist() == [
        {"k": "a", "median": 1.5, "n": 2},
        {"k": "b", "median": None, "n": None},
    ]


def test_it_is_compiled_once_until_a_global_changes(monkeypatch):
    table = {"k": [1, 1, 2], "x": [1, 2, 3]}
    mr.aggregate(table, by="k", metrics=total.of("x"))
    compiled, compile = [], user_loops._compile
    monkeypatch.setattr(user_loops, "_compile", lambda *a: compiled.append(a) or compile(*a))
    again = mr.aggregate(table, by="k", metrics=total.of("x", name="n"), num_reducers=3, workers=2)
    assert (sorted(again), compiled) == ([(1, 3), (2, 3)], [])
    monkeypatch.setitem(globals(), "OFFSET", 100)
    assert list(mr.aggregate(table, by="k", metrics=total.of("x"))) == [(1, 103), (2, 103)]


def test_timestamps_arrive_as_numpys():
    hours = mr.numeric(lambda t: (t[-1] - t[0]) / np.timedelta64(1, "h"), compile=False)
    table = {"k": [0, 0], "t": np.array(["2024-01-02", "2024-01-01T12"], "M8[s]")}
    assert list(mr.aggregate(table, by="k", metrics=hours.of("t", order_by="t"))) == [(0, 12.0)]


@pytest.mark.parametrize(
    ("metric", "complaint"),
    [
        (lambda: ends.of("x"), "takes 2 columns, not 1"),
        (lambda: total.of("x", name=["a", "b"]), "2 names, but returns 1"),
        (lambda: total.of("huge"), "cannot be an array of int64"),
        (lambda: mr.numeric(lambda values: values).of("x"), "returns array"),
        (lambda: mr.numeric(len), "goes on a function"),
        (lambda: total.function, "becomes a metric with @numeric"),
        (lambda: mr.Quantile("x", 95), "from 0 to 1"),
        (lambda: mr.Largest("x", 10**6), "from 1 to 100"),
    ],
)
def test_a_misuse_is_refused(metric, complaint):
    table = {"k": [1], "x": [1], "huge": np.array([2**63], np.uint64)}
    with pytest.raises(mr.JobError, match=complaint):
        mr.aggregate(table, by="k", metrics=metric())


def test_quantiles_of_decimals_are_exact_and_nan_is_largest():
    import pyarrow as pa

    table = pa.table({"k": [0, 0, 1, 1, 1, 2], "x": [0.1, 0.2, np.nan, 1.0, 2.0, np.inf]})
    result = dict(mr.aggregate(table, by="k", metrics=[mr.Median("x"), mr.Quantile("x", 0.95)]))
    assert (result[0], result[2]) == ((0.15, 0.195), (np.inf, np.inf))
    assert result[1][0] == 2
    assert np.isnan(result[1][1])


def test_the_demo_runs():
    root = Path(__file__).parents[2]
    command = [sys.executable, "examples/numeric_reducer.py"]
    printed = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stdout
    orders = pd.read_csv(root / "data" / "canteen_orders.csv")
    waits = orders.groupby("item").order_id.agg(lambda ids: ids.diff().max())
    for item, wait in waits.items():
        assert any(
            line.startswith(item) and line.endswith(f" {wait:.0f}") for line in printed.splitlines()
        )


@pytest.mark.parametrize(
    ("function", "is_blind"),
    [
        (lambda x: x.max() - x.min(), True),
        (lambda x: np.percentile(x, 75) - np.median(x) + len(np.unique(x)) / x.size, True),
        (lambda x: np.sort(x)[len(x) // 3], True),
        (lambda x: x[0] + x.max(), False),
        (lambda x: x.sum(), False),
        (lambda x: x.argmax(), False),
        (lambda x: np.argmax(x), False),
        (lambda x: np.percentile(np.arange(9), x)[0], False),
        (lambda x: (np.cumsum if len(x) > 1 else np.sort)(x)[0], False),
        (lambda x: max([x[i] * i for i in range(2)]), False),
        (lambda *x: x[0].max(), False),
    ],
)
def test_only_a_function_that_could_see_the_order_of_values_is_given_one(function, is_blind):
    metric = mr.numeric(function)
    assert metric.sees_order([Field("x", Kind.NUMBER)]) != is_blind
    assert metric.sees_order([Field("x", Kind.FLOAT64)])


@pytest.mark.parametrize("odd", ["7", "", "2.5", str(2**60), "1" + "0" * 40 + ".5"])
@pytest.mark.parametrize("reducers", [1, 60])
def test_a_late_number_of_another_width_joins_the_whole_ones(odd, reducers, tmp_path, monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "largest_fold_table", 20_000)
    monkeypatch.setattr(THRESHOLDS, "text_block_bytes", 4000)
    rows = [(f"k{i * 7 % 90}", odd if i == 4000 else str(i % 113 - 50)) for i in range(6000)]
    (tmp_path / "in.csv").write_text("".join(f"{k},{v}\n" for k, v in [("k", "v"), *rows]))
    job = mr.Job(mr.Columns(key="k", value="v"), [mr.Median(), mr.Quantile(q=1)],
                 num_reducers=reducers)  # fmt: skip
    groups = {key: [float(v) for k, v in rows if k == key and v] for key in dict(rows)}
    found = dict(job.run(mr.Csv(tmp_path / "in.csv", types={"v": "decimal"}), plan="sort"))
    assert found == {key: (statistics.median(own), max(own)) for key, own in groups.items()}
