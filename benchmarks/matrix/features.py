"""Each feature through the command line and the API, on a large and a small input."""

from dataclasses import replace

from benchmarks import inputs
from benchmarks.model import (
    CLICKHOUSE,
    DUCKDB,
    GNU_SORT,
    LIBRARY,
    LOOP,
    PEERS,
    POLARS,
    Speed,
    over,
    row,
)

TITLE = "Every feature, through both interfaces"
FORMS = {
    "cli.large": "Command, large",
    "cli.small": "Command, small",
    "api.large": "API, large",
    "api.small": "API, small",
}
SORTERS = over(2, *PEERS, GNU_SORT)
LOOPING = over(1, LOOP)
ROUNDED = {"rounded": True}
UNORDERED = {"ordered": False}


def feature(name, about, source, work="group", speed=None, *, api=True, settings=None, **options):
    """Up to four rows: the command line and the API, each on a large and a small input."""
    speed = speed or Speed(2)
    large = row(name, about, source, work, speed, options=options, **settings or {})
    small = replace(large, source=source.small())
    yield replace(large, name=f"{name}.cli.large")
    yield replace(small, name=f"{name}.cli.small")
    if api:
        libraries = Speed(speed.times, tuple(peer for peer in speed.peers if not peer.program))
        as_calls = {"ours": LIBRARY, "speeds": (libraries,)}
        yield replace(large, name=f"{name}.api.large", **as_calls)
        yield replace(small, name=f"{name}.api.small", rounds=5, **as_calls)


# fmt: off
ROWS = [
    # DataFusion fails to infer the columns of this file.
    *feature("quoted", "quoted commas, quotes and line breaks", inputs.QUOTED,
             speed=over(2, DUCKDB, POLARS, CLICKHOUSE)),
    *feature("all-quoted", "all fields quoted", inputs.ALL_QUOTED),
    *feature("columns-20", "20 columns", inputs.COLUMNS_20),
    *feature("columns-100", "100 columns", inputs.COLUMNS_100),
    *feature("decimals", "decimal amounts", inputs.DECIMALS, cents=True),
    *feature("long-keys", "40-byte keys", inputs.LONG_KEYS),
    *feature("devanagari", "Devanagari keys", inputs.HINDI),
    *feature("urls", "URLs as keys", inputs.URLS),
    *feature("two-keys", "two key columns", inputs.VISITS, by=["city", "item"]),
    *feature("tuple-keys", "a text and an integer key", inputs.VISITS, by=["city", "shop"]),
    *feature("integer-keys", "integer keys", inputs.INTEGER_KEYS, settings=UNORDERED),
    *feature("hot-key", "one key in 90% of the rows", inputs.HOT_KEY),
    *feature("distinct", "all keys distinct", inputs.DISTINCT),
    *feature("sorted", "sorted input", inputs.SORTED),
    *feature("gzip", "gzip input", inputs.GZIP),
    *feature("json-lines", "JSON Lines with a nested object", inputs.JSON_LINES,
             settings={"rounds": 2}),
    *feature("many-files", "files of 1,000 rows", inputs.MANY_FILES),
    *feature("reducers-1000", "1,000 reducers", inputs.PLAIN,
             settings=UNORDERED, reducers=1000),
    *feature("reducers-0", "0 reducers", inputs.PLAIN, "projection", settings=UNORDERED),
    *feature("parquet-out", "Parquet output", inputs.SORTED, api=False, parquet=True),
    *feature("where", "a filter", inputs.PLAIN, above=500),
    *feature("min-max-mean", "min, max and mean", inputs.PLAIN,
             metrics=["min", "max", "mean"]),
    *feature("statistics", "std, quantile and count distinct", inputs.VISITS,
             settings=ROUNDED, metrics=["std", "p95", "distinct"]),
    *feature("report", "top ten cities and days", inputs.VISITS, "daily_report",
             settings=ROUNDED),
    *feature("wordcount", "word count", inputs.PROSE, "words"),
    *feature("numeric-sort", "numeric sort", inputs.NUMBERS, "sort", SORTERS, numeric=True),
    *feature("total-order", "sort into 8 ranges", inputs.RECORDS, "sort", SORTERS, ranges=8),
    *feature("batch", "batch mapper", inputs.PLAIN, "derived_columns", Speed(1)),
    *feature("combiner", "Python word count with a combiner", inputs.PROSE, "combined_words",
             LOOPING),
    *feature("million-keys", "Python reducer, 2 values a key", inputs.MANY_KEYS, "item_revenue",
             LOOPING, settings={"rounds": 2}),
    *feature("secondary-sort", "Python secondary sort", inputs.FEWER_VISITS, "running_peak",
             LOOPING),
]
# fmt: on
