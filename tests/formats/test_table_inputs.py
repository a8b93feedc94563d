"""Frames, streams, dicts and Parquet files as inputs, for built-in, Python and batch mappers."""

import pickle
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import fastmr as mr
from fastmr.formats.arrow.tables import open_table
from fastmr.formats.source import Want

DATA = {"item": ["tea", "upma", None, "tea"], "amount": [10, None, 5, 20]}
TABLE = pa.table(DATA)
SUMS = [("tea", (2, 30)), ("upma", (1, None)), (None, (1, 5))]


def sums(given, **options):
    return list(mr.aggregate(given, by="item", metrics=[mr.Count(), mr.Sum("amount")], **options))


@pytest.mark.parametrize(
    "given",
    [
        lambda: DATA,
        lambda: TABLE.to_batches()[0],
        lambda: TABLE.to_reader(max_chunksize=1),
        lambda: pd.DataFrame(DATA).assign(junk=[1, "a", object, 2.5]),
        lambda: pd.DataFrame(DATA).astype({"item": "category", "amount": "Int8"}),
        lambda: pd.DataFrame(DATA).astype(object).set_index("item"),
        lambda: pd.DataFrame({**DATA, "amount": [10, np.nan, Decimal(5), 20.0]}),
        lambda: pl.DataFrame({**DATA, "junk": [object()] * 4}),
        lambda: pl.DataFrame(DATA).cast({"item": pl.Categorical}),
        lambda: duckdb.connect().from_arrow(TABLE),
        lambda: {
            "item": np.array(DATA["item"], object),
            "amount": np.array([10, 0, np.nan, 0, 5, 0, 20], ">f8")[::2],
            "junk": np.zeros((2, 2)),
        },
        lambda: {"item": DATA["item"], "amount": np.ma.masked_equal([10, -1, 5, 20], -1)},
        lambda: {name: pc.run_end_encode(TABLE[name]) for name in DATA},
    ],
)
def test_every_kind_of_table_gives_one_answer(given):
    assert sums(given()) == SUMS


def test_columns_that_are_chunked_differently_stay_in_step():
    numbers = np.arange(100_000)
    cuts = {"a": [10, 5000, 5000, 99_999], "b": [7000, 80_000]}
    table = {name: pa.chunked_array(np.split(numbers, at)) for name, at in cuts.items()}
    result = mr.aggregate(table, by="a", metrics=mr.Sum("b")).to_arrow()
    assert result["a"].to_pylist() == result["sum_b"].to_pylist() == numbers.tolist()


def test_a_result_is_a_table_to_the_next_job():
    first = mr.aggregate(TABLE, by="item", metrics=[mr.Count(), mr.Sum("amount")])
    second = mr.aggregate(first, by="count", metrics=[mr.Max("sum_amount"), mr.Min("item")])
    assert list(second) == [(1, (5, "upma")), (2, (30, "tea"))]


def test_an_empty_table_gives_typed_columns():
    metrics = [mr.Count(), mr.Median("amount"), mr.Max("item")]
    schema = mr.aggregate(TABLE[:0], by="item", metrics=metrics).to_arrow().schema
    assert list(map(str, schema.types)) == ["string", "int64", "double", "string"]


def test_decimals_wider_than_a_cell_stay_exact():
    wide = [Decimal("9" * 50 + ".25"), Decimal("0.50")]
    table = pa.table({"k": [1, 1], "x": pa.array(wide, pa.decimal256(60, 2))})
    result = mr.aggregate(
        table, by="k", metrics=[mr.Sum("x"), mr.Largest("x", 1)], where=("x", ">", 0)
    )
    assert result.to_arrow().to_pylist() == [
        {"k": 1, "sum_x": Decimal("9" * 50 + ".75"), "largest_x": wide[0]}
    ]


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"item": ["a"], "amount": [1, 2]}, "differ in length"),
        ({"item": "tea", "amount": 1}, "not a one-dimensional array"),
        ({"item": ["a"], "price": [1]}, 'no column named "amount"'),
        ({"item": ["a", "b"], "amount": ["1", "x"]}, 'row 1: the amount is not a number: "x"'),
        ({"item": ["a", 1], "amount": [1, 2]}, 'key column "item" holds Python objects'),
        ({"item": [[1]], "amount": [1]}, 'key column "item" holds list'),
        ({"item": [Decimal(10**36)], "amount": [1]}, "over 35 digits"),
        ({"item": ["a"], "amount": np.array(["2024"], "M8[s]")}, "needs numbers"),
        (pa.table([["a"], [1], [2]], ["item", "amount", "amount"]), "several columns named"),
        (pl.Series([1]), "is not a table"),
    ],
)
def test_a_bad_table_is_refused(given, complaint):
    with pytest.raises(mr.FastMRError, match=complaint):
        sums(given)


def test_a_python_mapper_gets_rows_by_name(tmp_path):
    table = TABLE.append_column("tags", pa.array([[1], [], None, [2, 3]]))
    pq.write_table(table, tmp_path / "in.parquet")
    job = mr.Job(lambda number, row: [(number, row)])
    for given in (table, mr.Parquet(tmp_path), pl.DataFrame(table)):
        assert list(job.run(given)) == list(enumerate(table.to_pylist()))


def test_a_piece_of_a_table_is_pickled_without_the_rest():
    words = pa.array([f"a long word, number {i}" for i in range(20_000)])
    source = open_table({"plain": words, "view": words.cast(pa.string_view())})
    reader = source.select([Want("plain"), Want("view")])
    pickled = pickle.dumps(reader.samples(source.splits())[3])
    assert len(pickled) < 30_000
    assert pickle.loads(pickled).payload.columns["view"][0].as_py() == words[3 * 256].as_py()


def test_parquet_folders_give_columns_and_types_are_widened(tmp_path):
    for folder, amounts in [
        ("year=2023/city=New%20Delhi", pa.array([1], pa.int8())),
        ("year=2024/city=Pune", pa.array([2**40, 1])),
        ("year=2024/city=__HIVE_DEFAULT_PARTITION__", pa.nulls(1)),
    ]:
        (tmp_path / folder).mkdir(parents=True)
        pq.write_table(pa.table({"amount": amounts}), tmp_path / folder / "0.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert list(mr.aggregate(tmp_path, by=["year", "city"], metrics=mr.Sum("amount"))) == [
        ((2023, "New Delhi"), 1),
        ((2024, "Pune"), 2**40 + 1),
        ((2024, None), None),
    ]


def test_only_the_needed_columns_of_parquet_are_read(tmp_path):
    path = tmp_path / "in.parquet"
    pq.write_table(TABLE.add_column(0, "junk", pa.array(range(4))), path)
    with path.open("r+b") as file:
        file.seek(4)
        file.write(b"\xff" * 20)
    assert sums(path) == SUMS
    with pytest.raises(mr.InputError, match=r"in\.parquet: cannot be read as Parquet"):
        mr.aggregate(path, by="junk")


@pytest.mark.parametrize(
    ("other", "complaint"),
    [
        ({"item": ["a"]}, 'b.parquet: has no column "amount"'),
        ({"item": [1], "amount": [1]}, 'b.parquet: column "item" is int64, but string'),
        (None, "b.parquet: cannot be read as Parquet"),
    ],
)
def test_a_parquet_file_that_does_not_fit_is_named(other, complaint, tmp_path):
    pq.write_table(TABLE, tmp_path / "a.parquet")
    (tmp_path / "b.parquet").write_text("item,amount\n")
    if other:
        pq.write_table(pa.table(other), tmp_path / "b.parquet")
    with pytest.raises(mr.InputError, match=complaint):
        sums(tmp_path)


def test_a_batch_mapper_derives_columns_from_a_csv(tmp_path):
    @mr.batch(columns=["item", "amount"])
    def doubled(rows):
        assert rows.schema.types == [pa.string(), pa.string()]
        amounts = rows["amount"].cast("int64")
        return {"upper": pc.utf8_upper(rows["item"])}, {"twice": pc.multiply(amounts, 2)}

    (tmp_path / "in.csv").write_text("id,item,amount\n1,tea,10\n2,upma,\n3,,5\n4,tea,20\n")
    result = mr.Job(doubled, mr.Sum("twice")).run(tmp_path / "in.csv")
    assert result.plan == "fold"
    assert result.to_arrow().to_pydict() == {
        "upper": ["TEA", "UPMA", None],
        "sum_twice": [60, None, 10],
    }


def test_a_batch_mapper_may_drop_rows_and_use_numpy():
    @mr.batch
    def odd(rows):
        numbers = rows["n"].to_numpy()
        numbers = numbers[(numbers % 2 == 1) & (numbers > 100_000)]
        return (numbers % 3, numbers > 150_000), None

    result = mr.Job(odd, mr.Count()).run({"n": np.arange(300_000)}, workers=2)
    expected = pd.Series(list(range(100_001, 300_000, 2))).map(lambda n: (n % 3, n > 150_000))
    assert dict(result) == expected.value_counts().to_dict()


@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (lambda rows: rows["n"], "returned a Int64Array"),
        (lambda rows: (rows["n"], rows["n"][1:]), "columns of lengths"),
        (lambda rows: (rows["m"], None), "starts at row 0: the batch mapper raised KeyError"),
        (
            lambda rows: (rows["n"], [0.5 if rows["n"][0].as_py() else 1] * len(rows)),
            '"value" as int64 for the first batch, but later as double',
        ),
    ],
)
def test_a_faulty_batch_mapper_is_told_so(function, complaint):
    with pytest.raises(mr.JobError, match=complaint):
        mr.Job(mr.batch(function), mr.Count()).run({"n": np.arange(200_000)})
