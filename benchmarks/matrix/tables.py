"""Calls of the library on large tables, and on a tiny one."""

from benchmarks import inputs
from benchmarks.model import (
    PANDAS,
    POLARS,
    Speed,
    call,
    over,
)

TITLE = "The library, as calls in one process"
PANDAS_NUMBA = PANDAS.but("pandas with Numba", engine="numba")
MEDIAN = {"metrics": ["median"]}

# fmt: off
ROWS = [
    call("numeric", "numeric reducer on a table, 100,000 keys", inputs.TWENTY_A_KEY, "spread",
         over(12, PANDAS), over(6, PANDAS_NUMBA), in_memory="arrow", rounds=2),
    call("median-and-numeric", "a median beside a numeric reducer from CSV, 2 million keys",
         inputs.WIDE, "median_and_spread", over(3, POLARS), rounds=2),
    call("median.few", "median from CSV, 6 keys", inputs.ORDERS_10M, "group",
         Speed(2), options=MEDIAN, rounds=2),
    call("median.many", "median from CSV, 500,000 keys", inputs.WIDE_5M, "group",
         Speed(3), options=MEDIAN, rounds=2),
    call("arrow.few", "count and sum of a table, 6 keys", inputs.ORDERS_10M, "group",
         Speed(2.5), in_memory="arrow", rounds=3),
    call("arrow.many", "count and sum of a table, 500,000 keys", inputs.WIDE_5M, "group",
         Speed(2), in_memory="arrow", rounds=2),
    call("parquet.few", "count and sum from Parquet, 6 keys", inputs.ORDERS_PARQUET, "group",
         Speed(2), rounds=3),
    call("parquet.many", "count and sum from Parquet, 500,000 keys", inputs.WIDE_PARQUET,
         "group", Speed(2), rounds=2),
    call("parquet.files", "count and sum from 300 Parquet files", inputs.PARQUET_FILES, "group",
         Speed(2)),
    call("one-call", "count and sum of a tiny table", inputs.THOUSAND_ROWS, "group",
         Speed(1), in_memory="arrow", rounds=100),
]
# fmt: on
