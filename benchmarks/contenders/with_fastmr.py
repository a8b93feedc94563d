"""fastmr's Python API. Results stay in memory."""

from functools import partial
from importlib import import_module

import fastmr as mr
from benchmarks.contenders import metric_and_column


def metric(name):
    name, column = metric_and_column(name)
    if name == "count":
        return mr.Count()
    if name == "p95":
        return mr.Quantile(column, 0.95)
    return getattr(mr, "CountDistinct" if name == "distinct" else name.title())(column)


def group(
    source,
    output,
    by=("item",),
    metrics=("count", "sum"),
    above=None,
    cents=False,
    reducers=1,
    **options,
):
    return mr.aggregate(
        source,
        by=list(by),
        metrics=[metric(name) for name in metrics],
        where=None if above is None else [("amount", ">", above)],
        num_reducers=reducers,
        **options,
    ).to_arrow()


def median_and_spread(source, output):
    from benchmarks.jobs.spread import spread

    job = mr.Job(mr.Columns(key="item", value="amount"), [mr.Median(), spread])
    return job.run(source).to_arrow()


def daily_report(source, output):
    by, metrics = ["city", mr.Day("time")], [metric("sum"), metric("p95")]
    return mr.aggregate(
        source, by=by, metrics=metrics, order_by="sum_amount desc", limit=10
    ).to_arrow()


def words(source, output):
    return mr.Job(mr.Words(), mr.Count()).run(source).to_arrow()


def sort(source, output, numeric=False, ranges=1):
    job = mr.Job(
        conf={"fastmr.sort.numeric": numeric},
        partitioner=mr.TotalOrder() if ranges > 1 else None,
        num_reducers=ranges,
    )
    return job.run(mr.KeyValueLines(source)).to_arrow()


def count_keys(source, output):
    given = (mr.SequenceFiles if source.endswith(".seq") else mr.KeyValueLines)(source)
    return mr.Job(None, mr.Count()).run(given).to_arrow()


def script(name, source, output):
    return import_module(f"benchmarks.jobs.{name}").job.run(source).to_arrow()


combined_words = partial(script, "combined_words")
derived_columns = partial(script, "derived_columns")
item_revenue = partial(script, "item_revenue")
projection = partial(script, "projection")
running_peak = partial(script, "running_peak")
spread = partial(script, "spread")
