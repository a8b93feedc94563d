"""Some of a table's rows and columns, in some order."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from fastmr.conf import Conf
from fastmr.errors import JobError
from fastmr.formats.output import FormatName
from fastmr.formats.source import ColumnRef
from fastmr.job import Job, Runnable
from fastmr.plan.stage import Sequel, Stage, StageInput
from fastmr.queries.join import Joins, joined
from fastmr.records.schema import Ordering
from fastmr.result import Result
from fastmr.runtime.execute import LAZY_OUTPUT, Output
from fastmr.steps.columns.view import View, Where
from fastmr.steps.rows.choosing import ByKeys, Choice, InInputOrder
from fastmr.steps.rows.packed import ByPosition, Unpacking

# The one part has the same name, whether or not a shuffle was needed to make it.
_PLAIN_NAMES = {"mapred.mapper.new-api": "false"}


def select(
    input: Any,
    output: Output = None,
    *,
    columns: ColumnRef | Sequence[ColumnRef] | None = None,
    join: Joins = None,
    let: Mapping[str, str] | None = None,
    where: Where | None = None,
    filter: str | Sequence[str] | None = None,
    order_by: str | Sequence[str] | None = None,
    per: str | Sequence[str] | None = None,
    limit: int | None = None,
    partition_by: str | Sequence[str] | None = None,
    output_format: FormatName = "text",
    **run_options: Any,
) -> Result:
    """Take some `columns` (all, by default) of the rows that pass, with their cells unchanged.

    Rows keep the input's order, unless `order_by` names columns, as in `"price desc"`. `limit`
    keeps the first rows: overall, or for each value of the `per` columns. `partition_by` makes a
    folder in the output for each value. Each of the result's pairs is None and a row.

    >>> orders = select("data/canteen_orders.csv", columns="item", per="item", limit=1)
    >>> len(orders)
    6
    """
    job = Selection(
        View(let=let, where=where, filter=filter),
        columns=columns,
        order_by=order_by,
        per=per,
        limit=limit,
        partition_by=partition_by,
        output_format=output_format,
    )
    return job.run(joined(input, join), output, **run_options)


class Selection(Runnable):
    """The job that `select` runs."""

    def __init__(
        self,
        view: View,
        *,
        columns: ColumnRef | Sequence[ColumnRef] | None = None,
        order_by: str | Sequence[str] | None = None,
        per: str | Sequence[str] | None = None,
        limit: int | None = None,
        partition_by: str | Sequence[str] | None = None,
        output_format: FormatName = "text",
        conf: Mapping[str, object] | None = None,
    ) -> None:
        chosen = None if columns is None else _listed(columns, "columns", (str, int))
        groups, self._folders = _listed(per, "per"), _listed(partition_by, "partition_by")
        if chosen == []:
            raise JobError("columns names no column", "leave it out to have all of them")
        if limit is not None and (not hasattr(limit, "__index__") or limit < 0):
            raise JobError(f"limit must be a whole number from 0 up, not {limit!r:.60}")
        if groups and limit is None:
            raise JobError(
                "per needs a limit, which says how many rows each group keeps",
                "add --limit 1 (limit=1) for the first row of each",
            )
        order = []
        if order_by is not None:
            from fastmr.records.ordering import sort_key

            order = [sort_key(text) for text in _listed(order_by, "order_by")]
        limit = None if limit is None else min(int(limit), 1 << 62)
        self._choice = Choice(view, chosen, groups, order, limit)
        self._format = output_format
        self._conf = Conf(conf).updated(_PLAIN_NAMES)

    def with_inputs(self, input: Any, **run_options: Any) -> Iterator[tuple[Job, Any]]:
        return iter(())  # It has no Python steps to explain.

    def last_stage(self, input: Any) -> Stage:
        if self._folders:
            return self._into_folders(input)
        return self._stage(self._choice, input)

    def _stage(self, choice: Choice, input: Any) -> Stage:
        if choice.order:
            return self._sorting(choice, input, Unpacking(_chooser(choice)))
        return Stage(
            (StageInput(input, InInputOrder(choice)),),
            num_reducers=0,
            output_format=self._format,
            conf=self._conf,
            fallback=partial(self._in_two_sorts, choice),
        )

    def _sorting(self, choice: Choice, input: Any, reducer: Any, numbered: bool = False) -> Stage:
        places = enumerate(choice.order, len(choice.groups))
        return Stage(
            (StageInput(input, ByKeys(choice, numbered)),),
            reducer,
            ordering=Ordering(tuple(place for place, (_, descending) in places if descending)),
            value_order="input",
            output_format=self._format,
            conf=self._conf,
        )

    def _in_two_sorts(self, choice: Choice, input: Any) -> Stage:
        """Each group's first rows, if the groups are too many to remember: by group, and back."""
        first = self._sorting(choice, input, _chooser(choice), numbered=True)
        return first.then(ByPosition(), reducer=Unpacking(), sequel=Sequel("order"))

    def _into_folders(self, input: Any) -> Stage:
        from fastmr.steps.rows.by_value import ByValue

        choice, folders, sequel = self._choice, self._folders, None
        # Readers of Parquet take these from the folders' names, and some refuse to have both.
        left_out = folders if self._format == "parquet" else ()
        if choice.limit is not None:  # The rows must be chosen before they are dealt out.
            wanted = choice.columns and [
                *choice.columns,
                *(f for f in folders if f not in choice.columns),
            ]
            input, sequel = self._stage(choice._replace(columns=wanted), input), Sequel("order")
            choice = Choice(View(), choice.columns and range(len(choice.columns)))
        stage = self._sorting(choice._replace(groups=folders, left_out=left_out), input, ByValue())
        return stage._replace(
            ordering=stage.ordering._replace(group_fields=len(folders)),
            conf=stage.conf.updated({LAZY_OUTPUT: "true"}),
            sequel=sequel,
            may_write_named=True,
        )


def _chooser(choice: Choice) -> Any:
    if choice.limit is None:
        return None
    from fastmr.steps.first_rows import FirstRows

    return FirstRows(choice.limit, len(choice.groups))


def _listed(given: Any, option: str, types: Any = str) -> list[Any]:
    listed = list(given) if isinstance(given, (list, tuple)) else [] if given is None else [given]
    if not all(isinstance(name, types) for name in listed):
        raise JobError(f"{option} must name columns, not {given!r:.60}", "give a name, or a list")
    return listed
