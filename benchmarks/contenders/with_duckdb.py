import duckdb

from benchmarks.contenders import (
    best_sellers_query,
    files_of,
    group_query,
    revenue_query,
    top_of_each_query,
    top_query,
)

METRICS = {"median": "median({})", "p95": "quantile_cont({}, 0.95)"}


def table_of(source):
    return f"'{files_of(source)}'" if isinstance(source, str) else "source"


def fields_of(source, **types):
    return (
        f"read_csv('{source}', columns={types}, auto_detect=false, header=false, "
        "delim='\t', quote='', escape='')"
    )


def run(query, output, *, source=None, memory=None, reducers=1, parquet=False):
    connection = duckdb.connect() if memory else duckdb.default_connection()
    if memory:
        connection.execute(f"SET memory_limit='{memory}'; SET temp_directory='{output}.spill'")
    if output is None:
        return connection.sql(query).to_arrow_table()  # Finds `source` among the locals.
    options = "FORMAT parquet" if parquet else "FORMAT csv, HEADER false, DELIMITER '\t', QUOTE ''"
    if reducers > 1:
        query = f"SELECT *, hash(item) % {reducers} AS part FROM ({query})"
        options += ", PARTITION_BY part"
    return connection.execute(f"COPY ({query}) TO '{output}' ({options})")


def group(source, output, memory=None, reducers=1, parquet=False, **query):
    query = group_query(table_of(source), METRICS, **query)
    return run(query, output, source=source, memory=memory, reducers=reducers, parquet=parquet)


def daily_report(source, output):
    query = (
        f"SELECT city, time::DATE AS day, sum(amount) AS revenue, quantile_cont(amount, 0.95) "
        f"FROM '{source}' GROUP BY ALL ORDER BY revenue DESC, city, day LIMIT 10"
    )
    return run(query, output)


def distinct_rows(source, output):
    return run(f"SELECT DISTINCT ON (order_id) * FROM '{source}'", output)


def sorted_rows(source, output):
    return run(f"FROM '{source}' ORDER BY region, amount DESC", output)


def joined_rows(source, output):
    tables = f"'{source}/purchases.csv' JOIN '{source}/customers.csv'"
    return run(f"FROM {tables} USING (customer_id)", output)


def monthly_revenue(source, output):
    tables = (f"'{source}/{name}.csv'" for name in ("sales", "products"))
    return run(
        revenue_query(*tables, "date_trunc('month', day)", "strftime(month, '%Y-%m')"), output
    )


def top_rows(source, output):
    return run(top_query(table_of(source)), output)


def top_rows_of_each(source, output):
    return run(top_of_each_query(table_of(source)), output)


def best_sellers(source, output):
    return run(best_sellers_query(table_of(source)), output)


def words(source, output):
    tokens = f"SELECT unnest(string_split(line, ' ')) AS word FROM {fields_of(source, line='TEXT')}"
    return run(f"SELECT word, count(*) FROM ({tokens}) GROUP BY word ORDER BY word", output)


def sort(source, output, numeric=False, ranges=1, memory=None):
    """Writes one sorted file for any number of `ranges`."""
    fields = fields_of(source, key="BIGINT" if numeric else "TEXT", value="TEXT")
    return run(f"FROM {fields} ORDER BY key", output, memory=memory)


def projection(source, output):
    return run(f"SELECT item, amount FROM '{source}'", output)


def derived_columns(source, output):
    query = f"SELECT upper(item), sum(amount * 3) FROM '{source}' GROUP BY 1 ORDER BY 1"
    return run(query, output)
