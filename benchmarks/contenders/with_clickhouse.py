"""ClickHouse, as its makers' embedded `chdb`."""

import chdb

from benchmarks.contenders import (
    best_sellers_query,
    files_of,
    group_query,
    revenue_query,
    top_of_each_query,
    top_query,
)

METRICS = {
    "median": "quantileExactInclusive(0.5)({})",
    "p95": "quantileExactInclusive(0.95)({})",
    "distinct": "uniqExact({})",
}
FORMATS = {"parquet": "Parquet", "jsonl": "JSONEachRow"}
# Columns that cannot be null are faster, and no input here has a missing value.
SETTINGS = (
    "SETTINGS schema_inference_make_columns_nullable = 0, "
    "input_format_csv_try_infer_numbers_from_strings = 1"
)


def table_of(source):
    if not isinstance(source, str):
        return "Python(source)"
    files = files_of(source)
    return f"file('{files}', {FORMATS.get(files.rpartition('.')[2], 'CSVWithNames')})"


def run(query, output, *, source=None, reducers=1, parquet=False):
    if output is None:
        tables = None if source is None or isinstance(source, str) else {"source": source}
        return chdb.query(f"{query} {SETTINGS}", "ArrowTable", tables=tables)
    target = f"file('{output}', {'Parquet' if parquet else 'TSVRaw'})"
    if reducers > 1:
        target = (
            f"file('{output}/{{_partition_id}}', TSVRaw) PARTITION BY cityHash64(item) % {reducers}"
        )
    return chdb.query(f"INSERT INTO FUNCTION {target} {query} {SETTINGS}")


def group(source, output, reducers=1, parquet=False, **query):
    query = group_query(table_of(source), METRICS, **query)
    return run(query, output, source=source, reducers=reducers, parquet=parquet)


def daily_report(source, output):
    query = (
        "SELECT city, toDate(time) AS day, sum(amount) AS revenue, "
        f"{METRICS['p95'].format('amount')} FROM {table_of(source)} "
        "GROUP BY city, day ORDER BY revenue DESC, city, day LIMIT 10"
    )
    return run(query, output)


def distinct_rows(source, output):
    return run(f"SELECT DISTINCT ON (order_id) * FROM {table_of(source)}", output)


def sorted_rows(source, output):
    return run(f"SELECT * FROM {table_of(source)} ORDER BY region, amount DESC", output)


def joined_rows(source, output):
    left, right = (table_of(f"{source}/{name}.csv") for name in ("purchases", "customers"))
    return run(f"SELECT p.*, name, city FROM {left} p JOIN {right} c USING (customer_id)", output)


def monthly_revenue(source, output):
    tables = (table_of(f"{source}/{name}.csv") for name in ("sales", "products"))
    months = "toStartOfMonth(day)", "formatDateTime(month, '%Y-%m')"
    return run(revenue_query(*tables, *months), output)


def top_rows(source, output):
    return run(top_query(table_of(source)), output)


def top_rows_of_each(source, output):
    return run(top_of_each_query(table_of(source)), output)


def best_sellers(source, output):
    return run(best_sellers_query(table_of(source)), output)


def words(source, output):
    query = (
        "SELECT arrayJoin(splitByChar(' ', line)) AS word, count() "
        f"FROM file('{source}', LineAsString) GROUP BY word ORDER BY word"
    )
    return run(query, output)


def sort(source, output, numeric=False, ranges=1):
    """Writes one sorted file for any number of `ranges`."""
    columns = f"key {'Int64' if numeric else 'String'}, value String"
    return run(f"SELECT * FROM file('{source}', TSVRaw, '{columns}') ORDER BY key", output)


def projection(source, output):
    return run(f"SELECT item, amount FROM {table_of(source)}", output)


def derived_columns(source, output):
    query = f"SELECT upper(item), sum(amount * 3) FROM {table_of(source)} GROUP BY 1 ORDER BY 1"
    return run(query, output)
