"""A result as Arrow, pandas, Polars, CSV, Parquet and a repr."""

import csv
import io
from datetime import date
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastmr as mr
from fastmr.thresholds import THRESHOLDS


@pytest.fixture
def revenue(tmp_path):
    (tmp_path / "in.csv").write_text("id,item,amount\n1,tea,0.10\n2,tea,0.2\n3,007,3\n4,,\n")
    return mr.aggregate(tmp_path / "in.csv", by="item", metrics=[mr.Count(), mr.Sum("amount")])


def test_every_library_gets_named_and_typed_columns(revenue):
    expected = {
        "item": [None, "007", "tea"],
        "count": [1, 1, 2],
        "sum_amount": [None, Decimal("3.00"), Decimal("0.30")],
    }
    assert revenue.to_arrow().schema.types == [pa.string(), pa.int64(), pa.decimal128(38, 2)]
    assert revenue.to_arrow().to_pydict() == pa.table(revenue).to_pydict() == expected
    assert revenue.to_polars().to_dict(as_series=False) == expected
    assert pl.DataFrame(revenue).to_dict(as_series=False) == expected
    assert duckdb.sql("SELECT sum(sum_amount) FROM revenue").fetchall() == [(Decimal("3.30"),)]
    assert revenue.to_pandas().sum_amount.tolist()[1:] == [3.0, 0.3]
    assert revenue.to_pandas(decimals=True).sum_amount.tolist() == expected["sum_amount"]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([1, None, 2**70], pa.decimal128(38, 0)),
        ([1, Decimal("0.5"), Decimal("-0.25")], pa.decimal128(38, 2)),
        ([10**30, Decimal("1e-20"), 0], pa.decimal256(76, 20)),
        ([1, 0.5, None], pa.float64()),
        ([date(2024, 1, 1), None, None], pa.date32()),
        ([[1], [], [0.5]], pa.list_(pa.float64())),
        ([True, False, None], pa.bool_()),
    ],
)
@pytest.mark.parametrize("reducers", [1, 5])
def test_a_columns_type_does_not_depend_on_the_parts(values, kind, reducers, tmp_path):
    job = mr.Job(num_reducers=reducers, output_format="parquet")
    result = job.run(enumerate(values), tmp_path / "out")
    assert [pq.read_schema(part).field("value").type for part in result.parts] == [kind] * reducers
    for table in (result.to_arrow(), pq.read_table(tmp_path / "out")):
        assert table["value"].type == kind
        assert table["value"].to_pylist() == values


def test_tuples_become_columns_and_text_that_is_not_utf8_stays_bytes():
    pairs = [("a", (1, "x")), ("b\udcff", (2, 3, (4.5, None)))]
    assert mr.Job().run(pairs).to_arrow().to_pydict() == {
        "key": [b"a", b"b\xff"],
        "value_0": [1, 2],
        "value_1": ["x", "3"],
        "value_2_0": [None, 4.5],
        "value_2_1": [None, None],
    }


def test_columns_of_one_name_are_told_apart():
    result = mr.aggregate({"count": [7]}, by="count", metrics=[mr.Count(), mr.Count()])
    assert result.to_polars().columns == ["count", "count_2", "count_3"]


def test_parquet_parts_have_hadoops_names_and_can_be_read_back(tmp_path, monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "largest_kept_result", 0)
    table = {"k": ["a", "b", "a"], "x": [1, 2, 3]}
    options = {"by": "k", "metrics": mr.Sum("x"), "num_reducers": 3, "output_format": "parquet"}
    result = mr.aggregate(table, tmp_path / "out", **options)
    names = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert names == ["_SUCCESS", *(f"part-r-0000{i}.parquet" for i in range(3))]
    expected = [{"k": "a", "sum_x": 4}, {"k": "b", "sum_x": 2}]
    assert result.to_arrow().sort_by("k").to_pylist() == expected
    assert pd.read_parquet(tmp_path / "out").sort_values("k").to_dict("records") == expected
    with pytest.raises(mr.OutputError, match="need an output folder"):
        mr.aggregate(table, io.BytesIO(), **options)


def test_a_csv_keeps_formulas_as_text_and_numbers_as_numbers(tmp_path):
    risky = ["=1+1", "+1", "-1+A1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1", "-", '="a,b"']
    plain = ["-5", "-1.5E-7", 'say "hi"', "a,b", "two\nlines", "a;=1", "चाय", "x" * 70 + ","]
    table = {"=key": risky + plain, "x": [-2.5] * len(risky + plain)}
    with pytest.warns(UserWarning, match="11 cells"):
        mr.aggregate(table, by="=key", metrics=mr.Sum("x")).to_csv(tmp_path / "out.csv")
    with open(tmp_path / "out.csv", newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=key", "sum_x"]
    assert dict(rows) == dict.fromkeys([*(f"'{text}" for text in risky), *plain], "-2.5")
    assert '"a;=1"' in (tmp_path / "out.csv").read_text(encoding="utf-8")


def test_a_csv_has_exact_decimals_and_a_header_even_with_no_rows(revenue, tmp_path):
    revenue.to_csv(tmp_path / "out.csv", bom=True)
    expected = b"\xef\xbb\xbfitem,count,sum_amount\n,1,\n007,1,3\ntea,2,0.30\n"
    assert (tmp_path / "out.csv").read_bytes() == expected
    mr.aggregate({"k": [1]}, by="k", where=[("k", ">", 1)]).to_csv(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "k,count\n"


def test_a_csv_that_fails_halfway_leaves_the_old_one(revenue, tmp_path, monkeypatch):
    def fail(paths):
        raise OSError(28, "No space left on device")

    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr("fastmr.storage.whole_file.sync_files", fail)
    with pytest.raises(mr.OutputError, match="No space left"):
        revenue.to_csv(tmp_path / "out.csv")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "old"


def test_a_repr_is_short_aligned_and_inert():
    keys = ["\x1b[2J", "<script>", "<" + "x" * 99, "<茶", *"abcdefghi"]
    result = mr.aggregate({"<k>": keys}, by="<k>")
    lines = repr(result).splitlines()
    assert (len(lines), lines[-1]) == (12, "[13 rows]")
    assert lines[1].split() == [r"\x1b[2J", "1"]
    assert [len(line) for line in lines[:5]] == [50, 50, 50, 50, 49]  # The tea is two cells wide.
    page = result._repr_html_()
    assert "&lt;script&gt;" in page
    assert "&lt;k&gt;" in page
