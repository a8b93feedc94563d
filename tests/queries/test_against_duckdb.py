"""Every metric, filter and column type, on seeded tables with missing values."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from arrow_samples import NUMBERS, assert_same_rows, every_type, ragged, rows_of, sql, values_of

import fastmr as mr

ROWS = 300


def table_of(kind):
    rng = random.Random(str(kind))
    values = values_of(kind, rng, ROWS)
    groups = [rng.choice([None, 0, 0, 0, 1, 2, rng.randrange(60)]) for _ in values]
    for_duckdb = pa.array(values, getattr(kind, "value_type", kind))
    given = pa.table({"g": ragged(groups, pa.int64(), rng), "x": ragged(values, kind, rng)})
    return given, pa.table({"g": groups, "x": for_duckdb}), rng


@every_type
def test_each_type_is_a_key_that_keeps_its_type(kind):
    given, plain, _ = table_of(kind)
    ours = mr.aggregate(given, by="x", metrics=[mr.Count(), mr.Sum("g")]).to_arrow()
    assert ours["x"].type == plain["x"].type
    assert_same_rows(ours, sql("SELECT x, count(*), sum(g) FROM t GROUP BY x ORDER BY x", plain))


@every_type
def test_each_type_has_counts_and_extremes(kind):
    given, plain, _ = table_of(kind)
    metrics = [mr.Count("x"), mr.CountDistinct("x"), mr.Min("x"), mr.Max("x")]
    ours = mr.aggregate(given, by="g", metrics=metrics).to_arrow()
    query = "SELECT g, count(x), count(DISTINCT x), min(x), max(x) FROM t GROUP BY g ORDER BY g"
    assert ours.column_names == ["g", "count_x", "distinct_x", "min_x", "max_x"]
    assert ours["min_x"].type == plain["x"].type
    assert_same_rows(ours, sql(query, plain))


NUMERIC_METRICS = [
    *(metric("x") for metric in (mr.Sum, mr.Mean, mr.Std, mr.Median)),
    *(mr.Quantile("x", q) for q in (0, 0.123, 0.95, 1)),
    mr.Largest("x", 3),
]
NUMERIC_QUERY = """
    SELECT g, sum(x), avg(x), stddev_samp(x::DOUBLE), median(x::DOUBLE),
        quantile_cont(x::DOUBLE, 0), quantile_cont(x::DOUBLE, 0.123),
        quantile_cont(x::DOUBLE, 0.95), quantile_cont(x::DOUBLE, 1),
        max(x, 3)[1], max(x, 3)[2], max(x, 3)[3]
    FROM t GROUP BY g ORDER BY g
"""


@pytest.mark.parametrize("kind", NUMBERS, ids=str)
def test_each_type_of_number_has_every_metric(kind):
    given, plain, _ = table_of(kind)
    ours = mr.aggregate(given, by="g", metrics=NUMERIC_METRICS).to_arrow()
    assert ours.column_names[5:10] == ["p0_x", "p12.3_x", "p95_x", "p100_x", "largest_x_1"]
    assert_same_rows(ours, sql(NUMERIC_QUERY, plain))


@pytest.mark.parametrize("kind", [pa.int32(), pa.decimal128(12, 3)], ids=str)
def test_a_csv_has_every_metric(kind, tmp_path):
    _, plain, _ = table_of(kind)
    lines = (",".join("" if v is None else str(v) for v in row) for row in rows_of(plain))
    (tmp_path / "in.csv").write_text("\n".join(["g,x", *lines]))
    given = mr.Csv(tmp_path / "in.csv", types={"g": int})
    ours = mr.aggregate(given, by="g", metrics=NUMERIC_METRICS).to_arrow()
    assert_same_rows(ours, sql(NUMERIC_QUERY, plain))


@every_type
def test_each_type_is_read_from_parquet(kind, tmp_path):
    given, plain, _ = table_of(kind)
    pq.write_table(given, tmp_path / "in.parquet", row_group_size=170)
    ours = mr.aggregate(tmp_path, by="x", metrics=mr.Sum("g")).to_arrow()
    theirs = sql("SELECT x, sum(g) FROM t GROUP BY x ORDER BY x", plain)
    assert_same_rows(ours, theirs)


@every_type
def test_each_type_is_filtered_as_python_compares(kind):
    given, plain, rng = table_of(kind)
    values = plain["x"].to_pylist()
    one, *some = rng.sample([value for value in values if value is not None], 4)
    numbered = given.append_column("row", pa.array(range(ROWS)))
    for operator, constant, passes in [
        ("==", one, lambda v: v == one),
        ("!=", one, lambda v: v != one),
        ("<", one, lambda v: v < one),
        ("<=", one, lambda v: v <= one),
        (">", one, lambda v: v > one),
        (">=", one, lambda v: v >= one),
        ("in", some, lambda v: v in some),
        ("not in", some, lambda v: v not in some),
        ("in", [], lambda v: False),
        ("!=", None, lambda v: True),
    ]:
        kept = mr.aggregate(numbered, by="row", where=[("x", operator, constant)])
        expected = [row for row, v in enumerate(values) if v is not None and passes(v)]
        assert [row for row, _ in kept] == expected, operator


def test_large_groups_and_many_groups_give_one_answer_on_any_workers():
    rng = random.Random(1)
    rows = 600_000
    table = pa.table(
        {
            "g": [0 if i % 2 else rng.randrange(5000) for i in range(rows)],
            "x": [rng.randrange(100_000) / 7 for _ in range(rows)],
        }
    )
    metrics = [*NUMERIC_METRICS, mr.CountDistinct("x")]
    ours = mr.aggregate(table, by="g", metrics=metrics, workers=1).to_arrow()
    query = NUMERIC_QUERY.replace("[3]", "[3], count(DISTINCT x)")
    assert_same_rows(ours, sql(query, table))
    assert mr.aggregate(table, by="g", metrics=metrics, workers=3).to_arrow().equals(ours)


@pytest.mark.parametrize("limit", [None, 0, 7])
@pytest.mark.parametrize("kind", [pa.string(), pa.float64(), pa.decimal128(12, 3)], ids=str)
def test_order_by_puts_missing_values_last_and_leaves_ties_in_key_order(kind, limit):
    given, plain, _ = table_of(kind)
    metrics, order = [mr.Max("x", name="top"), mr.Count()], ["top desc", "count"]
    ours = mr.aggregate(given, by="g", metrics=metrics, order_by=order, limit=limit).to_arrow()
    theirs = sql("SELECT g, max(x), count(*) FROM t GROUP BY g ORDER BY 2 DESC, 3, 1", plain)
    assert ours.column_names == ["g", "top", "count"]
    assert_same_rows(ours, theirs[:limit])


def test_a_limit_keeps_the_top_of_many_batches():
    rows = 200_000
    table = {"k": list(range(rows)), "x": [k * 7919 % 1000 for k in range(rows)]}
    ours = mr.aggregate(table, by="k", metrics=mr.Sum("x"), order_by="-sum_x", limit=300, workers=2)
    assert list(ours) == sorted(enumerate(table["x"]), key=lambda pair: -pair[1])[:300]
