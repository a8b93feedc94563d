"""Figures for each group of a table's rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from fastmr.errors import JobError
from fastmr.formats.output import FormatName
from fastmr.job import Job
from fastmr.plan.stage import Sequel, Stage
from fastmr.queries.join import Joins, joined
from fastmr.records.types import Declared
from fastmr.result import Result
from fastmr.runtime.execute import Output
from fastmr.steps import choose
from fastmr.steps.base import IdentityReducer
from fastmr.steps.columns.mappers import Columns, Keys
from fastmr.steps.columns.view import Where
from fastmr.steps.metrics.basic import Count, Metric

if TYPE_CHECKING:
    from fastmr.steps.order_by import OrderBy


def aggregate(
    input: Any,
    output: Output = None,
    *,
    by: Keys | None = None,
    metrics: Metric | Sequence[Metric] | None = None,
    join: Joins = None,
    let: Mapping[str, str] | None = None,
    where: Where | None = None,
    filter: str | Sequence[str] | None = None,
    having: str | Sequence[str] | None = None,
    order_by: str | Sequence[str] | None = None,
    per: str | Sequence[str] | None = None,
    limit: int | None = None,
    num_reducers: int = 1,
    output_format: FormatName = "text",
    **run_options: Any,
) -> Result:
    """Group rows `by` some columns, and work out `metrics` (a count, by default) for each group.

    With no `by`, the result is one row of totals. `let`, `where` and `filter` are as for `Columns`.
    `having` is an expression like `filter`, over the columns of the result.

    Rows come in key order within each part, unless `order_by` names columns of the result, as in
    `"sum_amount desc"`. `limit` keeps the first rows or, with `per`, the first for each value of
    those columns.

    >>> from fastmr import Sum
    >>> result = aggregate("data/canteen_orders.csv", by="item", metrics=[Count(), Sum("amount")])
    >>> next(iter(result))
    ('chai', (50170, 752550))
    """
    job = aggregation(
        by,
        metrics,
        let=let,
        where=where,
        filter=filter,
        having=having,
        order_by=order_by,
        per=per,
        limit=limit,
        num_reducers=num_reducers,
        output_format=output_format,
    )
    return job.run(joined(input, join), output, **run_options)


def aggregation(
    by: Keys | None,
    metrics: Metric | Sequence[Metric] | None,
    *,
    having: str | Sequence[str] | None = None,
    order_by: str | Sequence[str] | None = None,
    per: str | Sequence[str] | None = None,
    limit: int | None = None,
    num_reducers: int = 1,
    output_format: FormatName = "text",
    **view: Any,
) -> Job:
    """The job that `aggregate` runs. `view` is `let`, `where` and `filter`."""
    listed = choose.metrics(Count() if metrics is None else metrics, "metrics")
    steps: tuple[Any, Any]
    if by is None or by in ((), []):
        from fastmr.steps.totals import AllRows, Totals

        steps = AllRows((), **view), Totals(listed, Declared())
    else:
        steps = Columns(by, **view), listed
    job = Job(*steps, num_reducers=num_reducers, output_format=output_format)
    if not (having or order_by or per) and limit is None:
        return job
    from fastmr.steps.order_by import OrderBy

    knows_names = all(metric.knows_its_fields for metric in listed)
    return _OrderedJob(job, OrderBy(having, order_by, per, limit, knows_names))


class _OrderedJob(Job):
    """A job whose rows a second stage then filters, orders, or cuts short."""

    __slots__ = ("_order",)  # So that `vars` holds the constructor's arguments alone.

    def __init__(self, job: Job, order: OrderBy) -> None:
        super().__init__(**vars(job))
        self._order = order
        if order.only_filters and not self.num_reducers:
            raise JobError("having needs groups, but the job has 0 reducers", "leave out -r 0")
        if not order.only_filters and self.num_reducers != 1:
            raise JobError(
                f"order_by and limit give one part, but the job has {self.num_reducers} reducers",
                "leave out -r (num_reducers=); one reducer still uses every core",
            )

    def replace(self, **changes: Any) -> Job:
        return _OrderedJob(super().replace(**changes), self._order)

    def finished(self, stage: Stage) -> Stage:
        order, sequel = self._order, Sequel("order")
        if order.only_filters:  # Each row stays in its part.
            parts = {"num_reducers": stage.num_reducers, "partitioner": stage.partitioner}
            return stage.then(order, sequel=sequel, **parts)
        reducer = IdentityReducer()
        if order.limit is not None:
            from fastmr.steps.first_rows import FirstRows

            reducer = FirstRows(order.limit, len(order.per))
        return stage.then(order, reducer=reducer, sequel=sequel)
