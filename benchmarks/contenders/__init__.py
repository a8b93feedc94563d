"""One module for each tool, with one function for each kind of work that the tool can do.

Every function takes `(source, output, **options)`. A library's does the work: it writes
tab-separated rows to `output`, or returns a table when that is None. A program's returns the
command line. Each module imports only its own tool, because start-up is timed.
"""

import os

SQL_METRICS = {
    "count": "count(*)",
    "sum": "sum({})",
    "min": "min({})",
    "max": "max({})",
    "mean": "avg({})",
    "std": "stddev_samp({})",
    "distinct": "count(DISTINCT {})",
}


def metric_and_column(name):
    """A metric is named as in `sum:quantity`. Its column is `amount` unless another is given."""
    metric, _, column = name.partition(":")
    return metric, column or "amount"


def files_of(source):
    """A file's path, or a pattern for the files of a folder."""
    if not os.path.isdir(source):
        return source
    with os.scandir(source) as entries:
        return f"{source}/*{os.path.splitext(next(entries).name)[1]}"


def group_query(table, dialect, by=("item",), metrics=("count", "sum"), above=None, cents=False):
    """The SQL for `group`. `dialect` has the metrics that a tool spells in its own way."""
    keys, spellings = ", ".join(by), SQL_METRICS | dialect
    columns = [spellings[name].format(column) for name, column in map(metric_and_column, metrics)]
    if cents:  # Rounding a float sum gives the exact rows here, and is faster than DECIMAL.
        columns = [f"round({column}, 2)" for column in columns]
    where = "" if above is None else f"WHERE amount > {above}"
    return (
        f"SELECT {keys}, {', '.join(columns)} FROM {table} {where} GROUP BY {keys} ORDER BY {keys}"
    )
