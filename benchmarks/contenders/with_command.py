"""fastmr's command line."""

import sys
from functools import partial
from pathlib import Path

from benchmarks.jobs import FOLDER, GREP_PATTERN, streaming_flags

PROGRAM = str(Path(sys.executable).with_name("fastmr"))
EXAMPLES = FOLDER.parents[1] / "examples"
METRICS = {
    "count": ["--count"],
    "p95": ["--quantile", "amount:0.95"],
    "distinct": ["--count-distinct", "amount"],
}


def fastmr(*words, **flags):
    """`skip_this=True` becomes `--skip-this`, and a flag that is None or False is left out."""
    argv = [PROGRAM, *words]
    for name, value in flags.items():
        if value is not None and value is not False:
            argv += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return argv


def metric_flags(names):
    return [word for name in names for word in METRICS.get(name, [f"--{name}", "amount"])]


def group(
    source,
    output,
    by=("item",),
    metrics=("count", "sum"),
    above=None,
    cents=False,
    parquet=False,
    **flags,
):
    return fastmr(
        "aggregate",
        source,
        *(f"--by={key}" for key in by),
        *metric_flags(metrics),
        where=None if above is None else f"amount>{above}",
        format=parquet and "parquet",
        output=output,
        **flags,
    )


def daily_report(source, output):
    words = ["--by", "city", "--day", "time", *metric_flags(["sum", "p95"])]
    return fastmr("aggregate", source, *words, order_by="sum_amount desc", limit=10, csv=output)


def distinct_rows(source, output):
    return fastmr("select", source, per="order_id", limit=1, csv=output)


def sorted_rows(source, output):
    return fastmr("select", source, "--order-by=region", order_by="amount desc", csv=output)


def joined_rows(source, output, memory=None):
    flags = {"join": f"{source}/customers.csv", "on": "customer_id", "memory": memory}
    return fastmr("select", f"{source}/purchases.csv", **flags, csv=output)


def monthly_revenue(source, output):
    join = {"join": f"{source}/products.csv", "on": "product_id", "let": "revenue=quantity*price"}
    report = {"by": "category", "month": "day", "sum": "revenue", "output": output}
    return fastmr("aggregate", f"{source}/sales.csv", **join, **report)


def top_rows(source, output, per=None, limit=100):
    order = "--order-by=amount desc", "--order-by=order_id"
    return fastmr("select", source, *order, per=per, limit=limit, csv=output)


def top_rows_of_each(source, output):
    return top_rows(source, output, "product", 3)


def best_sellers(source, output):
    top = {"order_by": "sum_quantity desc", "per": "region", "limit": 3, "csv": output}
    return fastmr("aggregate", source, "--by=region", by="product", sum="quantity", **top)


def words(source, output, **flags):
    return fastmr("wordcount", source, output=output, **flags)


def sort(source, output, numeric=False, ranges=1, memory=None):
    flags = {"numeric": numeric, "total_order": ranges > 1, "reducers": ranges, "memory": memory}
    return fastmr("sort", source, output=output, **flags)


def sweep(source, output):
    return fastmr("skew", source, by="item", reducers="1-256", json=True)


def check(source, output):
    return fastmr("check", str(FOLDER / "item_revenue.py"), source)


def streaming(source, output, job=""):
    return fastmr("streaming", *streaming_flags(source, output, job))


def example(name, source, output, *words, **flags):
    return fastmr("run", str(EXAMPLES / f"{name}.py"), source, *words, output=output, **flags)


def tera_sort(source, output):
    return example("hadoop/tera_sort", source, output, reducers=4)


def grep(source, output):
    return example("hadoop/grep", source, output, f"-Dmapreduce.mapper.regex={GREP_PATTERN}")


def tf_idf(source, output, **flags):
    return example("tf_idf", source, output, "-Ddocuments=2300000", **flags)


def script(name, source, output, **flags):
    return fastmr("run", str(FOLDER / f"{name}.py"), source, output=output, **flags)


def everyday(source, output, job, **flags):
    return script(f"everyday/{job}", source, output, **flags)


combined_words = partial(script, "combined_words")
derived_columns = partial(script, "derived_columns")
float_revenue = partial(script, "float_revenue")
item_revenue = partial(script, "item_revenue")
projection = partial(script, "projection")
running_peak = partial(script, "running_peak")
spread = partial(script, "spread")
