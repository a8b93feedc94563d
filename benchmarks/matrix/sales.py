"""Everyday queries on one sales table, from CSV, from Parquet and from a Polars frame."""

from benchmarks import inputs
from benchmarks.model import Speed, call

TITLE = "Everyday queries on a sales table, as calls in one process"
FORMS = {"csv": "CSV", "parquet": "Parquet", "polars": "Polars frame"}
MEDIAN_TARGET = 2


def query(name, about, by, metrics, **options):
    def form(suffix, source, **settings):
        settings["options"] = {"by": by.split(), "metrics": metrics.split(), **options}
        settings["rounded"] = "p95" in metrics  # DataFusion interpolates to six digits.
        return call(f"{name}.{suffix}", about, source, "group", Speed(1.1), rounds=5, **settings)

    yield form("csv", inputs.SALES, ordered="_id" not in by)  # Its keys are text.
    yield form("parquet", inputs.SALES_PARQUET)
    yield form("polars", inputs.SALES, in_memory="polars")


# fmt: off
ROWS = [
    *query("region", "count and sum, 5 text keys", "region", "count sum:quantity"),
    *query("product", "sum and mean of prices, 5,000 text keys", "product", "sum mean"),
    *query("customer", "count and sum of prices, 300,000 text keys", "customer", "count sum"),
    *query("store", "sum, min and max, 200 integer keys", "store_id", "sum:quantity min max"),
    *query("customer-id", "count and sum, 300,000 integer keys", "customer_id",
           "count sum:quantity"),
    *query("two-texts", "sum of prices, two text keys", "region product", "sum"),
    *query("text-and-integer", "mean, a text and an integer key", "product store_id",
           "mean:quantity"),
    *query("filter", "count and sum of a fifth of the rows", "product", "count sum:quantity",
           above=800),
    *query("extremes", "the first date and the last text", "store_id", "min:day max:product"),
    *query("std", "standard deviation, 5,000 text keys", "product", "std"),
    *query("quantiles", "median and 95th percentile, 200 integer keys", "store_id", "median p95"),
    *query("distinct", "distinct customers, 5 text keys", "region", "distinct:customer_id"),
]
# fmt: on
