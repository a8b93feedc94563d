"""The five jobs by which fastmr's speed is judged."""

from benchmarks import inputs
from benchmarks.model import (
    DUCKDB,
    Speed,
    row,
)

TITLE = "The yardstick, as whole processes"


# fmt: off
ROWS = [
    row("canteen", "count and sum, 6 keys", inputs.CANTEEN, "group", Speed(4), rounds=15),
    row("orders", "count and sum, 6 keys", inputs.ORDERS, "group", Speed(4), memory=100),
    row("wide", "count and sum, 2 million keys", inputs.WIDE, "group", Speed(2.8),
        memory=DUCKDB.name),
    row("words", "word count, ten Zipf words a line", inputs.WORDS, "words", Speed(2.6)),
    row("sort", "sort 100-byte lines by a 10-byte key", inputs.SORT, "sort", Speed(2)),
    row("sort-ram", "the same sort, written to a RAM disk", inputs.SORT, "sort", Speed(2.6),
        ram_disk=True),
]
# fmt: on
