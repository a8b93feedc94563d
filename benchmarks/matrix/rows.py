"""Commands that write whole rows: de-duplicating, sorting, and joining two large files."""

import numpy as np
import polars as pl

from benchmarks.inputs import Input, blocks, scramble, spell
from benchmarks.model import Speed, row

TITLE = "Whole rows from CSV to CSV, as whole processes"


def drawn(ids, salt, count):
    return (scramble(ids, salt) % count).astype(np.int64)


def resent_orders(block):
    """A fifth of the rows are copies of others, so it cannot matter which copy a tool keeps."""
    ids = np.where(block.integers(0, 5), block.ids, block.integers(0, block.ids + 1))
    return pl.DataFrame(
        {
            "order_id": ids + 1,
            "day": pl.Series(19_723 + ids * 366 // block.total).cast(pl.Date),
            "region": spell(np.arange(5), 4, 7).gather(drawn(ids, 1, 5)),
            "product": spell(np.arange(5000), 6, 24).gather(drawn(ids, 2, 5000)),
            "quantity": 1 + drawn(ids, 3, 19),
            "amount": (50 + drawn(ids, 4, 99_950)) / 100,
        }
    )


def customers(block):
    """Each comes once, in no order."""
    ids = block.ids * 1_000_003 % block.total
    return pl.DataFrame({"customer_id": ids, "name": spell(ids), "city": block.words(500, 5, 12)})


def purchases(block):
    """A tenth are by customers who are not listed."""
    return block.orders(block.words(5000), customer_id=block.integers(0, block.total * 10 // 9))


def two_files(path, rows):
    path.mkdir()
    blocks(purchases)(path / "purchases.csv", rows)
    blocks(customers)(path / "customers.csv", rows)


ORDERS = Input("resent-orders.csv", 20_000_000, blocks(resent_orders, float_precision=2))
TWO_FILES = Input("purchases-and-customers", 10_000_000, two_files)


def large_and_small(name, about, source, work, times, **settings):
    yield row(name, about, source, work, Speed(times), rounds=2, **settings)
    yield row(f"{name}.small", f"{about}, 20,000 rows", source.small(), work, Speed(1), **settings)


# fmt: off
ROWS = [
    *large_and_small("distinct", "the first row of each order", ORDERS, "distinct_rows", 2,
                     ordered=False),
    *large_and_small("sort", "sorted by a text and a number", ORDERS, "sorted_rows", 2,
                     ordered=False),
    *large_and_small("join", "two files joined", TWO_FILES, "joined_rows", 1.5, ordered=False),
    row("join.limited", "the same join within 256 MB", TWO_FILES, "joined_rows",
        options={"memory": "256MB"}, memory=256, rounds=1),
]
# fmt: on
