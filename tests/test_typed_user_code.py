"""A user's program, fully annotated. `mypy --strict` checks this file along with the source."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any, assert_type

import numpy as np
import polars as pl
from numpy.typing import NDArray

import fastmr as mr

ORDERS = {"item": ["tea", "tea"], "amount": [10.0, 30.0], "time": ["2024-03-01", "2024-03-01"]}


@mr.numeric(compile=False)
def spread(amounts: NDArray[np.float64]) -> float:
    return float(amounts.max() - amounts.min())


@mr.batch
def pairs(rows: Any) -> tuple[Any, Any]:
    return rows["item"], rows["amount"]


def mapper(number: int, row: dict[str, Any]) -> Iterator[tuple[str, float]]:
    yield row["item"], row["amount"]


def reducer(item: str, amounts: mr.Values[float]) -> Iterator[tuple[str, float]]:
    yield item, sum(amounts)


class Total(mr.Reducer):
    def reduce(self, item: str, amounts: mr.Values[float]) -> Iterator[tuple[str, float]]:
        yield item, sum(amounts)


def test_a_report_is_typed(tmp_path: Path) -> None:
    result = mr.aggregate(
        ORDERS,
        by=["item", mr.Day("time")],
        metrics=[mr.Count(), mr.Max("amount"), spread.of("amount", name="range", order_by="time")],
        where=[("amount", ">", 5), ("item", "in", ["tea"])],
        order_by=["range desc"],
        limit=10,
        workers=1,
    )
    assert assert_type(result.to_polars(), pl.DataFrame).rows() == [
        ("tea", date(2024, 3, 1), 2, 30.0, 20.0)
    ]
    assert assert_type(result.counters["REDUCE_OUTPUT_RECORDS"], int) == 1
    assert assert_type(spread(np.array([1.0, 3.0])), float) == 2
    result.to_csv(tmp_path / "report.csv")


def test_every_kind_of_step_is_typed() -> None:
    for job in (
        mr.Job(mr.Columns("item", "amount"), [mr.Sum()]),
        mr.Job(pairs, reducer, partitioner=mr.TotalOrder(), num_reducers=2),
        mr.Job(mapper, Total, combiner=mr.Sum(), map_types=(mr.Text, float)),
    ):
        assert list(job.run(ORDERS)) == [("tea", 40.0)]
