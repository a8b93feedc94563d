"""Seeded Arrow columns of every supported type, and DuckDB's answer to a query over them."""

import datetime
import math
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

WORDS = [
    "",
    "tea",
    "a",
    "a\0",
    "b\tc",
    "चाय",
    "é",
    "just twelve!",
    "longer than an inline view",
    "z",
]
EPOCH = datetime.datetime(1970, 1, 1)


def _integers(kind):
    bits = kind.bit_width
    low, high = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    if pa.types.is_unsigned_integer(kind):
        low, high = 0, 2**bits - 1
    return lambda rng: rng.choice([low, high, 0, 1, rng.randint(low, high), rng.randint(0, 99)])


def _decimals(digits, scale):
    return lambda rng: Decimal(f"{rng.randint(-(10**digits), 10**digits)}e-{scale}")


def _moments(unit):
    step = {"s": 10**6, "ms": 1000}.get(unit, 1)
    return lambda rng: (
        EPOCH + datetime.timedelta(microseconds=rng.randint(-(10**15), 3 * 10**15) // step * step)
    )


def _floats(rng):
    return rng.choice([0.0, -0.0, 0.5, rng.randint(-999, 999) / 8, rng.uniform(-1e3, 1e3)])


def _dates(rng):
    return _moments("s")(rng).date()


def _words(rng):
    return rng.choice(WORDS)


def _bytes(rng):
    return rng.randbytes(rng.choice([0, 1, 14]))


INTEGERS = [pa.type_for_alias(f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS = {
    **{kind: _integers(kind) for kind in INTEGERS},
    pa.float32(): _floats,
    pa.float64(): _floats,
    pa.decimal32(7, 2): _decimals(4, 2),
    pa.decimal64(18, 0): _decimals(17, 0),
    pa.decimal128(12, 3): _decimals(9, 3),
    pa.decimal128(34, 10): _decimals(30, 10),
}
MAKERS = {
    **NUMBERS,
    **dict.fromkeys([pa.string(), pa.large_string(), pa.string_view()], _words),
    **dict.fromkeys([pa.binary(), pa.large_binary(), pa.binary_view()], _bytes),
    pa.dictionary(pa.int8(), pa.string()): _words,
    pa.dictionary(pa.uint32(), pa.large_string()): _words,
    pa.dictionary(pa.int32(), pa.int64()): _integers(pa.int64()),
    pa.bool_(): lambda rng: rng.random() < 0.5,
    pa.date32(): _dates,
    pa.date64(): _dates,
    **{pa.timestamp(unit): _moments(unit) for unit in ("s", "ms", "us", "ns")},
    pa.timestamp("us", "Asia/Kolkata"): _moments("us"),
    pa.timestamp("ns", "UTC"): _moments("us"),
}

every_type = pytest.mark.parametrize("kind", MAKERS, ids=str)


def values_of(kind, rng, rows, distinct=40):
    pool = [None, *(MAKERS[kind](rng) for _ in range(distinct))]
    return [rng.choice([None, *[rng.choice(pool)] * 6]) for _ in range(rows)]


def ragged(values, kind, rng):
    """The values in uneven chunks, each a slice that starts off a byte's edge."""
    cuts = sorted([0, len(values), *rng.choices(range(len(values) + 1), k=3)])
    chunks = [values[start:stop] for start, stop in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007
    return pa.chunked_array([_array([None] * 3 + chunk, kind)[3:] for chunk in chunks], kind)


def _array(values, kind):
    if pa.types.is_dictionary(kind):  # pyarrow 25 cannot build all of them from a list.
        return pa.array(values, kind.value_type).dictionary_encode().cast(kind)
    return pa.array(values, kind)


_connection = duckdb.connect(config={"threads": 1})
_connection.sql("SET TimeZone = 'UTC'")


def sql(query, table):
    _connection.register("t", table)
    return _connection.sql(query).to_arrow_table()


def rows_of(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def assert_same_rows(ours, theirs):
    ours, theirs = (rows_of(t) if isinstance(t, pa.Table) else t for t in (ours, theirs))
    assert len(ours) == len(theirs)
    for own_row, their_row in zip(ours, theirs, strict=True):
        for own, their in zip(own_row, their_row, strict=True):
            if isinstance(own, float) and their is not None:
                assert math.isclose(own, their, rel_tol=1e-9, abs_tol=1e-9), (own_row, their_row)
            else:
                assert own == their, (own_row, their_row)
