import os

import pyarrow as pa
from datafusion import CsvReadOptions, SessionContext

from benchmarks.contenders import (
    best_sellers_query,
    files_of,
    group_query,
    revenue_query,
    top_of_each_query,
    top_query,
)

METRICS = {"median": "median(CAST({} AS DOUBLE))", "p95": "percentile_cont({}, 0.95)"}


def from_arrow(table):
    """A partition for each core, so that the scan is parallel."""
    batches, cores = table.to_batches(), os.cpu_count()
    return [batches[core::cores] for core in range(min(cores, len(batches)))]


def session(source):
    """A session in which `source` is the table `t`."""
    context = SessionContext()
    if not isinstance(source, str):
        context.register_record_batches("t", source)
    elif files_of(source).endswith(".parquet"):
        context.register_parquet("t", source)
    elif source.endswith(".jsonl"):
        context.register_json("t", source, file_extension=".jsonl")
    else:
        options = CsvReadOptions(
            file_extension="",
            file_compression_type="gzip" if source.endswith(".gz") else "",
        )
        context.register_csv("t", source, options=options)
    return context


def fields_session(source, **types):
    context = SessionContext()
    schema = pa.schema(types)
    options = CsvReadOptions(has_header=False, delimiter="\t", schema=schema, file_extension="")
    context.register_csv("t", source, options=options)
    return context


def run(context, query, output, *, reducers=1, parquet=False):
    if output is None:
        return context.sql(query).to_arrow_table()
    stored = "PARQUET" if parquet else "CSV OPTIONS (has_header false, delimiter '\t')"
    if reducers > 1:
        # Its SQL has no integer hash function, so the key's first letters choose the part.
        number = "ascii(item) * 676 + ascii(substr(item, 2)) * 26 + ascii(substr(item, 3))"
        query = f"SELECT *, CAST(({number}) % {reducers} AS TEXT) AS part FROM ({query})"
        stored += " PARTITIONED BY (part)"
    else:  # A name without a suffix would be taken for a folder.
        output += "/rows.out"
    return context.sql(f"COPY ({query}) TO '{output}' STORED AS {stored}").collect()


def group(source, output, reducers=1, parquet=False, **query):
    query = group_query("t", METRICS, **query)
    return run(session(source), query, output, reducers=reducers, parquet=parquet)


def daily_report(source, output):
    query = (
        "SELECT city, CAST(time AS DATE) AS day, sum(amount) AS revenue, "
        f"{METRICS['p95'].format('amount')} FROM t "
        "GROUP BY 1, 2 ORDER BY revenue DESC, city, day LIMIT 10"
    )
    return run(session(source), query, output)


def distinct_rows(source, output):
    return run(session(source), "SELECT DISTINCT * FROM t", output)


def sorted_rows(source, output):
    return run(session(source), "SELECT * FROM t ORDER BY region, amount DESC", output)


def joined_rows(source, output):
    context = session(f"{source}/purchases.csv")
    context.register_csv("customers", f"{source}/customers.csv")
    return run(context, "SELECT t.*, name, city FROM t JOIN customers USING (customer_id)", output)


def monthly_revenue(source, output):
    context = session(f"{source}/sales.csv")
    context.register_csv("products", f"{source}/products.csv")
    months = "date_trunc('month', day)", "to_char(month, '%Y-%m')"
    return run(context, revenue_query("t", "products", *months), output)


def top_rows(source, output):
    return run(session(source), top_query("t"), output)


def top_rows_of_each(source, output):
    return run(session(source), top_of_each_query("t"), output)


def best_sellers(source, output):
    return run(session(source), best_sellers_query("t"), output)


def words(source, output):
    tokens = "SELECT unnest(string_to_array(line, ' ')) AS word FROM t"
    query = f"SELECT word, count(*) FROM ({tokens}) GROUP BY word ORDER BY word"
    return run(fields_session(source, line=pa.string()), query, output)


def sort(source, output, numeric=False, ranges=1):
    """Writes one sorted file for any number of `ranges`."""
    key = pa.int64() if numeric else pa.string_view()
    context = fields_session(source, key=key, value=pa.string_view())
    return run(context, "SELECT * FROM t ORDER BY key", output)


def projection(source, output):
    return run(session(source), "SELECT item, amount FROM t", output)


def derived_columns(source, output):
    query = "SELECT upper(item), sum(amount * 3) FROM t GROUP BY 1 ORDER BY 1"
    return run(session(source), query, output)
