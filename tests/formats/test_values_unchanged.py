"""A table's values keep their meaning: their order, their zone and all of their digits."""

import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastmr as mr
from fastmr.cli import main

SIZES = ["S", "M", "L"]
SHIRTS = {"shop": ["a", "a", "a", "b", "b", "c"], "size": ["L", "S", "M", "M", None, None]}
KOLKATA = ZoneInfo("Asia/Kolkata")


def sized(categories=SIZES):
    return pd.DataFrame(SHIRTS).astype({"size": pd.CategoricalDtype(categories, ordered=True)})


@pytest.fixture(params=["pandas", "polars", "stream", "pandas file", "polars file"])
def shirts(request, tmp_path):
    enum = pl.DataFrame(SHIRTS).cast({"size": pl.Enum(SIZES)})
    sized().to_parquet(tmp_path / "pandas.parquet", row_group_size=2)
    enum.write_parquet(tmp_path / "polars.parquet", row_group_size=2)
    return {
        "pandas": sized,
        "polars": lambda: pl.concat([enum[:2], enum[2:]], rechunk=False),
        "stream": lambda: pa.table(sized()).to_reader(2),
        "pandas file": lambda: tmp_path / "pandas.parquet",
        "polars file": lambda: tmp_path / "polars.parquet",
    }[request.param]


def test_ordered_categories_compare_in_their_own_order(shirts):
    extremes = mr.aggregate(shirts(), by="shop", metrics=[mr.Min("size"), mr.Max("size")])
    assert dict(extremes) == {"a": ("S", "L"), "b": ("M", "M"), "c": (None, None)}
    for test, kept in {
        (">=", "M"): "LM",
        ("<", "M"): "S",
        ("<=", "L"): "LMS",
        (">", "L"): "",
    }.items():
        result = mr.aggregate(shirts(), by="size", where=("size", *test))
        assert "".join(size for size, _ in result) == kept


def test_ordered_categories_order_the_rows(shirts):
    rows = mr.aggregate(shirts(), by="size", order_by="size")
    assert [size for size, _ in rows] == [*SIZES, None]


def test_a_comparison_outside_the_categories_is_refused(tmp_path):
    with pytest.raises(mr.JobError, match="'XL' is not a category"):
        mr.aggregate(sized(), by="shop", where=("size", "<", "XL"))
    sized().to_parquet(tmp_path / "a.parquet")
    sized(SIZES[::-1]).to_parquet(tmp_path / "b.parquet")
    assert dict(mr.aggregate(tmp_path, by="size")) == {"L": 2, "M": 4, "S": 2, None: 4}
    with pytest.raises(mr.JobError, match="do not agree on an order"):
        mr.aggregate(tmp_path, by="shop", metrics=mr.Max("size"))


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(SIZES), pl.String])
def test_polars_text_in_several_chunks_goes_to_parquet(dtype, tmp_path):
    frame = pl.DataFrame(SHIRTS).cast({"size": dtype})
    chunked = pl.concat([frame, frame], rechunk=False)
    result = mr.aggregate(chunked, tmp_path / "out", by="size", output_format="parquet")
    assert pq.read_table(result.parts[0])["count"].to_pylist() == [2, 4, 2, 4]


def test_int96_timestamps_reach_from_year_1_to_9999(tmp_path):
    times = [datetime(1, 1, 1), datetime(2024, 3, 1, 1, 2, 3, 4), datetime(9999, 12, 31)]
    path = tmp_path / "spark.parquet"
    pq.write_table(
        pa.table({"t": times}), path, use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert [time for time, _ in mr.aggregate(path, by="t")] == times


def test_delta_coded_parquet_text_is_read(tmp_path):
    keys = [f"customer {i:06}" for i in range(5000)]
    for encoding in ("DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"):
        table = pa.table({"k": keys, "short": ["a"] * 5000})
        pq.write_table(table, tmp_path / "v2.pq", use_dictionary=False, column_encoding=encoding)
        assert [k for (k, _), _ in mr.aggregate(tmp_path / "v2.pq", by=["k", "short"])] == keys
    rows = "select chr(97 + range::int % 26) || (range % 9)::text k from range(200)"
    duckdb.connect().sql(
        f"copy ({rows}) to '{tmp_path}/duck.pq' (format parquet, parquet_version v2)"
    )
    assert len(mr.aggregate(tmp_path / "duck.pq", by="k")) == 200


@pytest.mark.parametrize("name", ["{}", "{}/", "file://{}", "{}/*/*.parquet", "{}/ci*"])
def test_only_folders_below_the_named_one_give_columns(tmp_path, name):
    folder = tmp_path / "token=secret" / "sales" / "city=New%20York"
    folder.mkdir(parents=True)
    pq.write_table(pa.table({"n": [1]}), folder / "a.parquet")
    rows = mr.Job(lambda _, row: [(0, row)]).run(mr.Parquet(name.format(folder.parent)), workers=1)
    assert list(rows) == [(0, {"n": 1, "city": "New York"})]


def test_a_column_that_some_parquet_files_lack_can_be_read_as_missing(tmp_path, capfd):
    pq.write_table(pa.table({"k": ["a"]}), tmp_path / "june.parquet")
    pq.write_table(pa.table({"k": ["a", "b"], "off": [5, 7]}), tmp_path / "july.parquet")
    with pytest.raises(mr.InputError, match=r"june.*\n.*--allow-missing-columns"):
        mr.aggregate(tmp_path, by="k", metrics=mr.Sum("off"))
    lenient = mr.Parquet(tmp_path, allow_missing_columns=True)
    assert dict(mr.aggregate(lenient, by="k", metrics=mr.Sum("off"))) == {"a": 5, "b": 7}
    flags = ["--by", "k", "--sum", "off", "--allow-missing-columns", "-q"]
    assert main(["aggregate", str(tmp_path), *flags]) == 0
    assert capfd.readouterr().out == "a\t5\nb\t7\n"
    assert dict(mr.aggregate(lenient, by="off")) == {5: 1, 7: 1, None: 1}


@pytest.mark.parametrize("wrap", [list, lambda values: pd.Series(values, dtype=object)])
@pytest.mark.parametrize(
    "keys",
    [
        [date(2024, 3, 1), datetime(2024, 3, 1, 9), datetime(2024, 3, 1, 10)],
        [datetime(2024, 3, 1), datetime(2024, 3, 1, tzinfo=UTC)],
        [datetime(2024, 3, 1, tzinfo=UTC), datetime(2024, 3, 1, tzinfo=KOLKATA)],
        [datetime(2024, 3, 1), 5],
        [b"a", "a"],
    ],
)
def test_objects_of_several_types_are_not_forced_into_one(keys, wrap):
    with pytest.raises(mr.JobError, match="no one type"):
        mr.aggregate({"k": wrap(keys)}, by="k")
    seen = mr.Job(lambda _, row: [(repr(row["k"]), 1)]).run({"k": wrap(keys)}, workers=1)
    assert set(dict(seen)) == set(map(repr, keys))


@pytest.mark.parametrize("keys", [[b"a\0b", b"a\0c", b"d"], ["\0é", "a\0b", "a\0c"]])
def test_numpy_text_goes_on_after_a_nul(keys):
    assert list(dict(mr.aggregate({"k": np.array(keys)}, by="k"))) == keys


@pytest.mark.parametrize("dtype", [pa.int64(), pa.uint64(), pa.decimal128(20, 0)])
def test_large_whole_numbers_stay_apart_in_pandas(dtype):
    ids = [2**53, 2**53 + 1]
    frame = mr.aggregate({"id": pa.array([*ids, None], dtype)}, by="id").to_pandas()
    assert list(frame.columns) == ["id", "count"]
    assert [int(id) for id in frame["id"].dropna()] == ids
    assert frame["id"].isna().sum() == 1


@pytest.mark.parametrize(
    "name", ["America/New_York", "Australia/Lord_Howe", "Asia/Tehran", "+05:30"]
)
def test_days_follow_the_zones_rules_in_any_year(name):
    zone = ZoneInfo(name) if "/" in name else timezone(timedelta(minutes=330))
    draw, start = random.Random(1), datetime(1960, 1, 1, tzinfo=UTC)
    times = [start + timedelta(minutes=30 * draw.randrange(2_000_000)) for _ in range(3000)]
    times += [datetime(2040, 7, 1, 4, 30, tzinfo=UTC), datetime(9999, 7, 1, 4, 30, tzinfo=UTC)]
    table = {"t": pa.array([*times, None], pa.timestamp("us", name))}
    days = Counter(time.astimezone(zone).date() for time in times)
    assert dict(mr.aggregate(table, by=mr.Day("t"))) == {**days, None: 1}


def test_python_steps_get_a_tables_times_in_its_zone():
    time = datetime(2024, 3, 1, 1, tzinfo=KOLKATA)
    table = {"t": [time], "u": [time]}

    def reducer(key, values):
        yield key.isoformat(), next(values).isoformat()

    assert list(mr.Job(mr.Columns("t", "u"), reducer).run(table)) == [(time.isoformat(),) * 2]
    assert list(mr.Job(lambda _, row: [(row["t"].hour, 1)]).run(table)) == [(1, 1)]
    assert [key.hour for key, _ in mr.aggregate(table, by="t")] == [1]


@pytest.mark.parametrize("large", [10**40 - 1, Decimal("1" * 40 + ".5")])
def test_largest_leaves_a_gap_beside_a_very_wide_number(tmp_path, large):
    (tmp_path / "f.csv").write_text(f"k,v\na,1\nb,{large}\nb,2\n")
    result = mr.aggregate(tmp_path / "f.csv", by="k", metrics=mr.Largest("v", 2))
    assert dict(result) == {"a": (1, None), "b": (large, 2)}
    assert result.to_arrow()["largest_v_2"].to_pylist() == [None, 2]


@pytest.mark.parametrize("derive", [lambda x: x - x.mean(), np.cumsum, lambda x: x / x.sum()])
def test_a_batch_mapper_that_looks_across_rows_is_refused(derive):
    table = {"k": ["a", "b"] * 50, "x": np.arange(1.0, 101.0)}

    def job(derive):
        mapper = mr.batch(lambda rows: (rows["k"], derive(rows["x"].to_numpy())))
        return mr.Job(mapper, mr.Count())

    with pytest.raises(mr.JobError, match="where the input is cut"):
        job(derive).run(table)
    for allowed in (np.log, lambda x: np.random.default_rng().random(len(x))):
        assert dict(job(allowed).run(table)) == {"a": 50, "b": 50}
