"""Arrow's arrays and Parquet's pages, as fastmr decodes them, against pyarrow's own reading."""

import datetime
import random
from decimal import Decimal

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastmr as mr
from fastmr import _columnar
from fastmr.thresholds import THRESHOLDS

ROWS = 1500
EPOCH = datetime.datetime(2020, 1, 1)
DRAWS = {
    pa.string(): lambda r: "é" * r.choice([0, 1, 6, 7, 40]) + r.choice(["", "x", "yz"]),
    pa.binary(): lambda r: r.randbytes(r.randrange(30)),
    pa.int8(): lambda r: r.randrange(-128, 128),
    pa.int16(): lambda r: r.randrange(-(2**15), 2**15),
    pa.int32(): lambda r: r.choice([7] * 60 + [-(2**31)]),  # Long runs of one code.
    pa.int64(): lambda r: r.randrange(-(2**63), 2**63),
    pa.uint8(): lambda r: r.randrange(256),
    pa.uint16(): lambda r: r.randrange(2**16),
    pa.uint32(): lambda r: r.randrange(2**32),
    pa.uint64(): lambda r: r.randrange(2**64),
    pa.float32(): lambda r: r.randrange(-999, 999) / 8,
    pa.float64(): lambda r: r.uniform(-1e9, 1e9),
    pa.bool_(): lambda r: r.random() < 0.5,
    pa.date32(): lambda r: datetime.date.fromordinal(r.randrange(700_000, 740_000)),
    pa.timestamp("us"): lambda r: EPOCH + datetime.timedelta(microseconds=r.randrange(10**14)),
    pa.timestamp("ms"): lambda r: EPOCH + datetime.timedelta(seconds=r.randrange(10**8)),
    pa.decimal128(7, 2): lambda r: Decimal(r.randrange(-(10**7) + 1, 10**7)).scaleb(-2),
    pa.decimal128(17, 3): lambda r: Decimal(r.randrange(-(10**16), 10**16)).scaleb(-3),
    pa.decimal128(27, 4): lambda r: Decimal(r.randrange(-(10**26), 10**26)).scaleb(-4),
}


def sample(missing, rows=ROWS):
    r = random.Random(rows)
    return pa.table(
        {
            f"c{i}": pa.array([None if r.random() < missing else draw(r) for _ in range(rows)], of)
            for i, (of, draw) in enumerate(DRAWS.items())
        }
    )


TABLES = {missing: sample(missing) for missing in (0, 0.3, 1)}


@pytest.fixture(autouse=True)
def small_chunks_and_pieces(monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "table_chunk_rows", 93)
    monkeypatch.setattr(THRESHOLDS, "table_piece_rows", 211)


def read(source, names):
    job = mr.Job(mr.Columns(key=names[0], value=names[1:]), num_reducers=0)
    return [list(row.values()) for row in job.run(source, workers=2).to_arrow().to_pylist()]


def assert_same_rows(source, table):
    assert read(source, table.schema.names) == [list(row.values()) for row in table.to_pylist()]


@pytest.mark.parametrize("missing", TABLES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_dictionary": False, "compression": "zstd", "store_decimal_as_integer": True},
        {"data_page_version": "2.0", "compression": "gzip", "write_page_checksum": True},
        {"dictionary_pagesize_limit": 300, "compression": "none", "row_group_size": 700},
        {"compression": "lz4", "row_group_size": 700},
        {"use_dictionary": False, "column_encoding": {"c0": "DELTA_BYTE_ARRAY"}},
    ],
    ids=str,
)
def test_parquet_pages_hold_what_pyarrow_wrote(tmp_path, missing, options):
    path = tmp_path / "t.parquet"
    native = [f"c{i}" for i in range(len(DRAWS)) if i not in (9, 12, 15)]  # So that groups are cut.
    pq.write_table(TABLES[missing], path, data_page_size=200, write_batch_size=170, **options)
    assert_same_rows(path, TABLES[missing])
    assert_same_rows(path, TABLES[missing].select(native))


def test_codes_of_every_width_are_unpacked_alike_by_every_instruction_set(tmp_path, monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "table_piece_rows", 20_011)
    numbers = np.random.default_rng(5).permutation(70_000)
    table = pa.table({f"c{bits}": numbers % 2**bits for bits in range(1, 18)})
    pq.write_table(table, tmp_path / "t.parquet")
    job = mr.Job(mr.Columns(key="c1", value=table.schema.names[1:]), num_reducers=0)
    for form in range(3):  # The widest comes last, and stays.
        _columnar.use_form(form)
        assert job.run(tmp_path / "t.parquet").to_arrow().equals(table)


def test_required_columns_have_no_levels(tmp_path):
    table = TABLES[0].cast(pa.schema(field.with_nullable(False) for field in TABLES[0].schema))
    pq.write_table(table, tmp_path / "t.parquet")
    assert_same_rows(tmp_path / "t.parquet", table)


@pytest.mark.parametrize(
    "options",
    [
        {"coerce_timestamps": "ms"},
        {"coerce_timestamps": "us"},
        {"version": "1.0"},
        {"use_deprecated_int96_timestamps": True},
        {"compression": "brotli", "store_schema": False},
    ],
    ids=str,
)
def test_values_stored_in_another_type_than_the_tables_keep_their_meaning(tmp_path, options):
    moments = [EPOCH, None, EPOCH + datetime.timedelta(days=400, seconds=1)]
    columns = {
        f"{unit} {zone}": pa.array(moments, pa.timestamp(unit, zone))
        for unit in ("s", "us", "ns")
        for zone in (None, "Asia/Kolkata")
    }
    columns |= {"a.b": pa.array([1, 2**32 - 1, None], pa.uint32()), "a": [{"c": 1}, None, {"c": 2}]}
    table = pa.table(columns)
    with pq.ParquetWriter(tmp_path / "t.parquet", table.schema, **options) as writer:
        for part in table[:0], table, table[:0]:
            writer.write_table(part)
    assert_same_rows(tmp_path / "t.parquet", pq.read_table(tmp_path / "t.parquet"))


@pytest.mark.parametrize("missing", TABLES)
def test_other_writers_files_are_read_as_pyarrow_reads_them(tmp_path, missing):
    table = TABLES[missing]
    pl.from_arrow(table).write_parquet(tmp_path / "polars.parquet", data_page_size=500)
    duckdb.connect().from_arrow(table).write_parquet(str(tmp_path / "duckdb.parquet"))
    for path in tmp_path.iterdir():
        assert_same_rows(path, pq.read_table(path))


@pytest.mark.parametrize("compression", ["none", "snappy"])
def test_damage_anywhere_in_a_file_is_survived(tmp_path, compression):
    path, r, refusals = tmp_path / "t.parquet", random.Random(1), 0
    table = sample(0.2, 60).select(["c0", "c4", "c11", "c16"])
    options = {"use_dictionary": ["c0", "c4"], "write_statistics": False, "store_schema": False}
    pq.write_table(table, path, compression=compression, **options)
    whole = path.read_bytes()
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[r.randrange(len(whole))] = r.choice([0, 255, r.randrange(256)])
        path.write_bytes(damaged)
        try:
            mr.Job(mr.Columns(key="c0", value=["c4", "c11", "c16"]), num_reducers=0).run(path)
        except mr.InputError:
            refusals += 1
    assert refusals > 30


def test_a_wrong_checksum_is_noticed(tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"k": ["chai"]}), path, compression="none", write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(b"chai", b"chaa", 1))
    with pytest.raises(mr.InputError, match=r't\.parquet.*column "k".*checksum'):
        mr.aggregate(path, by="k")


@pytest.mark.parametrize("missing", TABLES)
def test_arrays_are_read_from_any_offset_and_in_any_layout(missing):
    table = TABLES[missing]
    text = table["c0"]
    layouts = {
        "large": text.cast(pa.large_string()),
        "views": text.cast(pa.string_view()),
        "coded": text.dictionary_encode(),
        "missing entry": text.dictionary_encode("encode"),
        "coded numbers": table["c3"].dictionary_encode(),
        "coded decimals": table["c16"].dictionary_encode(),
        "narrow codes": text.dictionary_encode().cast(pa.dictionary(pa.uint8(), pa.string())),
    }
    for name, column in layouts.items():
        table = table.append_column(name, column)
    table = pa.concat_tables([table[3:10], table[:0], table[501:], table[77:78]])
    assert_same_rows(table, table)


def test_a_shuffled_polars_frame_is_read_in_place():
    frame = pl.from_arrow(TABLES[0.3].select(["c0", "c1", "c5"])).sample(
        3000, with_replacement=True, seed=1
    )
    frame = frame.with_columns(category=pl.col("c0").cast(pl.Categorical))
    assert read(frame, frame.columns) == [list(row) for row in frame.rows()]


def test_a_code_outside_its_dictionary_is_refused():
    codes = pa.DictionaryArray.from_arrays([0, 2], ["a", "b"], safe=False)
    with pytest.raises(mr.InputError, match='column "k" cannot be read: a code lies outside'):
        mr.aggregate(pa.table({"k": codes}), by="k")
