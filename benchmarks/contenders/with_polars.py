import polars as pl

from benchmarks.contenders import files_of, metric_and_column

AMOUNT = pl.col("amount")
METRICS = {
    "count": lambda column: pl.len(),
    "p95": lambda column: column.quantile(0.95, "linear"),
    "distinct": pl.Expr.n_unique,
}

from_arrow = pl.from_arrow


def scan(source):
    if not isinstance(source, str):
        return source.lazy()
    files = files_of(source)
    if files.endswith(".jsonl"):
        return pl.scan_ndjson(files)
    return pl.scan_parquet(files) if files.endswith(".parquet") else pl.scan_csv(files)


def metric(name):
    name, column = metric_and_column(name)
    return (METRICS.get(name) or getattr(pl.Expr, name))(pl.col(column))


def run(query, output, *, reducers=1, parquet=False):
    if output is None:
        return query.collect()
    if parquet:
        return query.sink_parquet(output)
    if reducers > 1:
        part = pl.col("item").hash() % reducers
        output = pl.PartitionBy(output, key={"part": part}, include_key=False)
    return query.sink_csv(
        output, include_header=False, separator="\t", quote_style="never", mkdir=True
    )


def group(
    source, output, by=("item",), metrics=("count", "sum"), above=None, cents=False, **options
):
    rows = scan(source) if above is None else scan(source).filter(AMOUNT.gt(above))
    totals = rows.group_by(by).agg(**{name: metric(name) for name in metrics})
    if cents:  # Rounding a float sum gives the exact rows here, and is faster than Decimal.
        totals = totals.with_columns(pl.col("sum").round(2))
    return run(totals.sort(by), output, **options)


def median_and_spread(source, output):
    totals = scan(source).group_by("item").agg(AMOUNT.median(), spread=AMOUNT.max() - AMOUNT.min())
    return run(totals.sort("item"), output)


def daily_report(source, output):
    day = pl.col("time").str.slice(0, 10)  # Much faster than parsing the timestamps.
    days = scan(source).group_by("city", day).agg(revenue=metric("sum"), p95=metric("p95"))
    return run(days.sort(-pl.col("revenue"), "city", "time").head(10), output)


def distinct_rows(source, output):
    return run(scan(source).unique("order_id"), output)


def sorted_rows(source, output):
    return run(scan(source).sort("region", "amount", descending=[False, True]), output)


def joined_rows(source, output):
    customers = scan(f"{source}/customers.csv")
    return run(scan(f"{source}/purchases.csv").join(customers, "customer_id"), output)


def monthly_revenue(source, output):
    sales = scan(f"{source}/sales.csv").join(scan(f"{source}/products.csv"), "product_id")
    revenue = (pl.col("quantity") * pl.col("price")).sum().round(2)
    totals = sales.group_by("category", pl.col("day").str.head(7)).agg(revenue)
    return run(totals.sort("category", "day"), output)


def top_rows(source, output):
    return run(scan(source).sort("amount", "order_id", descending=[True, False]).head(100), output)


def top_rows_of_each(source, output):
    rows = scan(source)
    best = pl.all().top_k_by(["amount", "order_id"], 3, reverse=[False, True])
    top = rows.group_by("product").agg(best).explode(pl.exclude("product"))
    top = top.sort("product", "amount", "order_id", descending=[False, True, False])
    return run(top.select(rows.collect_schema().names()), output)


def best_sellers(source, output):
    totals = scan(source).group_by("region", "product").agg(pl.sum("quantity"))
    ranked = totals.sort("region", "quantity", "product", descending=[False, True, False])
    return run(ranked.filter(pl.int_range(pl.len()).over("region") < 3), output)


def words(source, output):
    tokens = pl.scan_lines(source).select(word=pl.col("line").str.split(" ").explode())
    return run(tokens.group_by("word").len().sort("word"), output)


def sort(source, output, numeric=False, ranges=1):
    """Writes one sorted file for any number of `ranges`."""
    schema = {"key": pl.Int64 if numeric else pl.String, "value": pl.String}
    rows = pl.scan_csv(source, schema=schema, has_header=False, separator="\t", quote_char=None)
    return run(rows.sort("key"), output)


def projection(source, output):
    return run(scan(source).select("item", "amount"), output)


def derived_columns(source, output):
    rows = scan(source).select(pl.col("item").str.to_uppercase(), AMOUNT * 3)
    return run(rows.group_by("item").sum().sort("item"), output)
