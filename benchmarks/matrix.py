"""Every benchmark and its target."""

from dataclasses import replace

from benchmarks import inputs
from benchmarks.model import (
    COMMAND,
    DASK,
    DUCKDB,
    GNU_SORT,
    HADOOP,
    LIBRARY,
    LOOP,
    PANDAS,
    PIPELINE,
    POLARS,
    PYSPARK,
    Row,
    Speed,
)


def row(name, about, source, work, *speeds, **settings):
    return Row(name, about, source, work, speeds, **settings)


def call(*arguments, **settings):
    return row(*arguments, ours=LIBRARY, **settings)


def heavy(*arguments, **settings):
    return row(*arguments, heavy=True, rounds=1, **settings)


def over(times, *peers):
    return Speed(times, peers)


def feature(name, about, source, work="group", speed=None, *, api=True, settings=None, **options):
    """Up to four rows: the command line and the API, each on a large and a small input."""
    speed = speed or Speed(2)
    large = row(
        name, about, source, work, speed, options=options, **{"rounds": 2} | (settings or {})
    )
    small = replace(large, source=source.small(), rounds=2)
    yield replace(large, name=f"{name}.cli.large")
    yield replace(small, name=f"{name}.cli.small")
    if api:
        libraries = Speed(speed.times, tuple(peer for peer in speed.peers if not peer.program))
        as_calls = {"ours": LIBRARY, "speeds": (libraries,)}
        yield replace(large, name=f"{name}.api.large", **as_calls)
        yield replace(small, name=f"{name}.api.small", rounds=3, **as_calls)


ONE_WORKER = COMMAND.but("one worker", workers=1)
AGGREGATE = COMMAND.but("one aggregate", work="group")
UNLIMITED = COMMAND.but("no limit", memory=None)
LOCAL = LIBRARY.but("no cluster", cluster=None)
PANDAS_NUMBA = PANDAS.but("pandas with Numba", engine="numba")
SORTERS = over(2, DUCKDB, POLARS, GNU_SORT)
LOOPING = over(1, LOOP)
MEDIAN = {"metrics": ["median"]}
LIMITED = {"options": {"memory": "512MB"}, "memory": 512}
UNORDERED = {"ordered": False}
ROUNDED = {"rounded": True}

# fmt: off
SECTIONS = {
    "yardstick": [
        row("canteen", "count and sum, 6 keys", inputs.CANTEEN, "group", Speed(3), rounds=7),
        row("orders", "count and sum, 6 keys", inputs.ORDERS, "group",
            Speed(3), over(1.7, ONE_WORKER), memory=100),
        row("wide", "count and sum, 2 million keys", inputs.WIDE, "group",
            Speed(2.5), memory=DUCKDB.name),
        row("words", "word count, ten Zipf words a line", inputs.WORDS, "words", Speed(2.5)),
        row("sort", "sort 100-byte lines by a 10-byte key", inputs.SORT, "sort", Speed(2.5)),
    ],
    "scripts": [
        row("python.canteen", "Python mapper and reducer", inputs.CANTEEN, "item_revenue",
            over(8, HADOOP)),
        row("python.orders", "Python mapper and reducer", inputs.ORDERS, "item_revenue",
            over(1.3, LOOP), rounds=1),
        heavy("python.cluster-tools", "Python mapper and reducer", inputs.ORDERS, "item_revenue",
              over(2.8, HADOOP), over(3.8, PYSPARK)),
        row("streaming.canteen", "streaming scripts", inputs.CANTEEN, "streaming", over(5, HADOOP)),
        row("streaming.3m", "streaming scripts", inputs.ORDERS_3M, "streaming",
            over(1, PIPELINE), rounds=2),
        heavy("streaming.orders", "streaming scripts", inputs.ORDERS, "streaming",
              over(2, HADOOP), over(1, PIPELINE)),
    ],
    "tables": [
        call("numeric", "numeric reducer on a table, 1 million keys", inputs.MILLION_KEYS, "spread",
             over(12, PANDAS), over(6, PANDAS_NUMBA), in_memory=True, rounds=2),
        call("median.few", "median from CSV, 6 keys", inputs.ORDERS_20M, "group",
             Speed(2), options=MEDIAN, rounds=2),
        call("median.many", "median from CSV, 2 million keys", inputs.WIDE, "group",
             Speed(3), options=MEDIAN, rounds=2),
        call("arrow.few", "count and sum of a table, 6 keys", inputs.ORDERS_20M, "group",
             Speed(2.5), in_memory=True, rounds=7),
        call("arrow.many", "count and sum of a table, 2 million keys", inputs.WIDE, "group",
             Speed(2), in_memory=True, rounds=2),
        call("parquet.few", "count and sum from Parquet, 6 keys", inputs.ORDERS_PARQUET, "group",
             Speed(1), rounds=7),
        call("parquet.many", "count and sum from Parquet, 2 million keys", inputs.WIDE_PARQUET,
             "group", Speed(2), rounds=2),
        call("one-call", "count and sum of a tiny table", inputs.THOUSAND_ROWS, "group",
             Speed(1), in_memory=True, rounds=200),
    ],
    "lab": [
        row("sweep.orders", "loads for 1 to 256 reducers, 6 keys", inputs.ORDERS, "sweep",
            over(1 / 1.2, AGGREGATE)),
        row("sweep.wide", "loads for 1 to 256 reducers, 2 million keys", inputs.WIDE, "sweep",
            over(1 / 1.3, AGGREGATE)),
    ],
    "cluster": [
        call("wide", "count and sum, 2 million keys", inputs.WIDE, "group",
             over(6, DASK), over(1 / 1.5, LOCAL), options={"cluster": True}, rounds=1),
    ],
    "memory": [
        heavy("sort", "sort, with values that are mostly padding", inputs.HUGE_SORT, "sort",
              over(2, DUCKDB), over(3, GNU_SORT), over(None, UNLIMITED),
              over(1 / 15, COMMAND.but("a tenth of the input", source=inputs.SORT)), **LIMITED),
        heavy("noise", "sort, with values of random letters", inputs.HUGE_NOISE, "sort",
              over(2, DUCKDB), over(3, GNU_SORT), **LIMITED),
        heavy("half", "count and sum, 25 million keys", inputs.HUGE_HALF, "group",
              over(4, DUCKDB), **LIMITED),
        heavy("full", "count and sum, 50 million keys", inputs.HUGE, "group", over(None, UNLIMITED),
              over(1 / 15, COMMAND.but("a tenth of the input", source=inputs.HUGE_TENTH)),
              **LIMITED),
        heavy("one-key", "Python reducer over one key", inputs.ONE_KEY, "item_revenue",
              over(None, LOOP.but(LOOP.name, memory=None)), **LIMITED),
    ],
    "features": [
        *feature("quoted", "quoted commas, quotes and line breaks", inputs.QUOTED),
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
        *feature("many-files", "files of 1,000 rows", inputs.MANY_FILES),
        *feature("reducers-1000", "1,000 reducers", inputs.PLAIN,
                 settings=UNORDERED, reducers=1000),
        *feature("reducers-0", "0 reducers", inputs.PLAIN, "projection"),
        *feature("parquet-out", "Parquet output", inputs.SORTED, api=False, parquet=True),
        *feature("where", "a filter", inputs.PLAIN, above=500),
        *feature("min-max-mean", "min, max and mean", inputs.PLAIN,
                 settings=ROUNDED, metrics=["min", "max", "mean"]),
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
                 LOOPING, settings={"rounds": 1}),
        *feature("secondary-sort", "Python secondary sort", inputs.FEWER_VISITS, "running_peak",
                 LOOPING),
    ],
}
# fmt: on
