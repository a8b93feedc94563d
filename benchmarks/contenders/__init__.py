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


def revenue_query(sales, products, month, month_name):
    """Months are named only once they are grouped, and sums are rounded floats: both are faster."""
    totals = (
        f"SELECT category, {month} AS month, round(sum(quantity * price), 2) AS revenue "
        f"FROM {sales} s JOIN {products} p ON s.product_id = p.product_id GROUP BY 1, 2"
    )
    return f"SELECT category, {month_name} AS name, revenue FROM ({totals}) ORDER BY 1, 2"


def first_of_each_query(table, columns, group, order):
    """The SQL for the first three rows of each group."""
    place = f"row_number() OVER (PARTITION BY {group} ORDER BY {order}) AS place"
    ranked = f"SELECT *, {place} FROM {table}"
    return f"SELECT {columns} FROM ({ranked}) WHERE place <= 3 ORDER BY {group}, {order}"


def top_query(table):
    return f"SELECT * FROM {table} ORDER BY amount DESC, order_id LIMIT 100"


def top_of_each_query(table):
    columns = "order_id, day, region, product, quantity, amount"
    return first_of_each_query(table, columns, "product", "amount DESC, order_id")


def best_sellers_query(table):
    totals = f"(SELECT region, product, sum(quantity) AS sold FROM {table} GROUP BY 1, 2)"
    return first_of_each_query(totals, "region, product, sold", "region", "sold DESC, product")
