"""Reports: revenue from a computed column and a small join, and the top rows."""

import numpy as np
import polars as pl

from benchmarks.inputs import Input, blocks, spell
from benchmarks.matrix.rows import ORDERS, drawn, large_and_small

TITLE = "Reports from CSV, as whole processes"
PRODUCTS = 5000


def sales(block):
    return pl.DataFrame(
        {
            "order_id": block.ids + 1,
            "day": pl.Series(19_723 + block.ids * 366 // block.total).cast(pl.Date),
            "store": block.words(200, 5, 12),
            "product_id": block.integers(0, PRODUCTS),
            "quantity": block.integers(1, 20),
        }
    )


def sales_and_products(path, rows):
    path.mkdir()
    blocks(sales)(path / "sales.csv", rows)
    ids = np.arange(PRODUCTS)
    products = {
        "product_id": ids,
        "product": spell(ids, 6, 24),
        "category": spell(np.arange(40), 4, 12).gather(drawn(ids, 1, 40)),
        "price": (50 + drawn(ids, 2, 99_950)) / 100,
    }
    pl.DataFrame(products).write_csv(path / "products.csv", float_precision=2)


SALES = Input("sales-and-products", 20_000_000, sales_and_products)

# fmt: off
ROWS = [
    *large_and_small("revenue", "quantity times price, by category and month", SALES,
                     "monthly_revenue", 2.5),
    *large_and_small("top", "the 100 largest orders", ORDERS, "top_rows", 2),
    *large_and_small("top-per", "the 3 largest orders of each of 5,000 products", ORDERS,
                     "top_rows_of_each", 2),
    *large_and_small("best-sellers", "the 3 products that sell most in each region", ORDERS,
                     "best_sellers", 2),
]
# fmt: on
