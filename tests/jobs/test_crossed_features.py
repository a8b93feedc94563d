"""Any input with any mapper, partitioner and reducer, in any memory, on any workers.

Every draw comes down to the same thing, amounts by city or by (city, shop), so that one plain
definition tells what it must write. $FASTMR_SEEDS is FIRST:STOP, for a longer search.
"""

import gzip
import os
import random
from collections import Counter

import model
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from outcomes import Written, assert_same

import fastmr as mr

SEEDS = range(*map(int, os.environ.get("FASTMR_SEEDS", "0:80").split(":")))
NAMES = ["city", "shop", "amount"]
CITIES = ["Agra", "Brno", "Zürich", "delhi", "पुणे", "a city whose name is over sixteen bytes"]
TEXT_INPUTS = ["lines", "gzip", "key-value lines", "csv"]
TABLES = ["csv", "parquet", "arrow", "pandas", "polars", "numpy"]


def stored(kind, rows, real, folder):
    """The input, and a function from a mapper's two arguments to (city, shop, amount)."""
    number, path = float if real else int, folder / "input"
    table = pa.table(
        [[row[n] for row in rows] for n in range(3)],
        pa.schema(zip(NAMES, ["string", "string", "double" if real else "int64"], strict=True)),
    )

    def from_line(_, line):
        city, shop, amount = line.split("\t")
        return city, shop, number(amount)

    def from_row(_, row):
        return row["city"], row["shop"], number(row["amount"])

    def from_pair(city, rest):
        return city, *rest

    text = "".join("\t".join(map(str, row)) + "\n" for row in rows).encode()
    pairs = [(city, tuple(rest)) for city, *rest in rows]
    match kind:
        case "lines":
            path.write_bytes(text)
            return path, from_line
        case "gzip":
            path.with_suffix(".gz").write_bytes(gzip.compress(text))
            return path.with_suffix(".gz"), from_line
        case "key-value lines":
            path.write_bytes(text)
            return mr.KeyValueLines(path), lambda city, rest: from_line(0, f"{city}\t{rest}")
        case "csv":
            path.write_bytes(b"city,shop,amount\n" + text.replace(b"\t", b","))
            return mr.Csv(path, types={"amount": number}), from_row
        case "parquet":
            pq.write_table(table, path, row_group_size=64)
            return mr.Parquet(path), from_row
        case "arrow":
            return pa.Table.from_batches(table.to_batches(50), table.schema), from_row
        case "pandas":
            return table.to_pandas(), from_row
        case "polars":
            return pytest.importorskip("polars").from_arrow(table), from_row
        case "numpy":
            types = {"city": str, "shop": str, "amount": number}
            return {
                name: np.array(table[name].to_pylist(), types[name]) for name in NAMES
            }, from_row
        case "pairs":
            return iter(pairs), from_pair
        case "result":
            return mr.Job(num_reducers=0).run(pairs), from_pair


def mapper_of(kind, read, by):
    def function(key, value):
        city, shop, amount = read(key, value)
        yield (city, shop) if len(by) == 2 else city, amount

    class Delayed(mr.Mapper):
        def setup(self):
            self.held = []

        def map(self, key, value):
            self.held += function(key, value)

        def cleanup(self):
            return self.held

    def columns(batch):
        return tuple(map(batch.column, by)) if len(by) == 2 else batch["city"], batch["amount"]

    match kind:
        case "function":
            return function
        case "stateless":
            return mr.stateless(function)
        case "class":
            return Delayed
        case "columns":
            return mr.Columns(by, "amount")
        case "batch":
            return mr.batch(columns)


def partitioner_of(kind, api, by, count):
    match kind:
        case "function":
            return lambda key, amount, count: int(amount) % count
        case "fields" if len(by) == 2:
            return api.ByFields(1)
        case "key ranges":
            return api.ByRanges(["B", "d"])
        case "value ranges":
            return api.ByRanges([0.5, 30], value=0)
        case "total order" if count > 1:
            return api.TotalOrder([(c, "") if len(by) == 2 else c for c in "BZdp"[: count - 1]])
    return None


def reducer_of(kind, api):
    def listing(key, amounts):
        yield key, tuple(amounts)

    def first(key, amounts):
        yield key, next(amounts)

    def difference(key, amounts):
        amounts = list(amounts)
        yield key, amounts[-1] - amounts[0]

    match kind:
        case "function":
            return listing
        case "first":
            return first
        case "count":
            return api.Count()
        case "sum":
            return api.Sum()
        case "metrics":
            return [api.Count(), api.Sum(), api.Min(), api.Max(), api.Mean()]
        case "numeric":
            return compiled_difference if api is mr else difference
    return None


@mr.numeric
def compiled_difference(amounts):
    return amounts[-1] - amounts[0]


@pytest.mark.parametrize("seed", SEEDS)
def test_features_combine(seed, tmp_path, ship_tasks):
    dice = random.Random(seed)
    pick = dice.choice
    real, by, count = pick([False, True]), NAMES[: pick([1, 2])], pick([0, 1, 2, 3, 3, 5])
    amounts = [dice.randint(-99, 999) for _ in range(pick([0, 1, 30, 300, 300]))]
    rows = [(pick(CITIES), f"s{dice.randrange(3)}", n / 10 if real else n) for n in amounts]
    kind = pick([*TEXT_INPUTS, *TABLES, "pairs", "result"])
    mapper = pick(
        ["function", "stateless", "class"] + ["columns", "columns", "batch"] * (kind in TABLES)
    )
    partitioner = pick(["hash", "function", "fields", "key ranges", "value ranges", "total order"])
    reducer = pick(["identity", "function", "first", "count", "sum", "metrics", "numeric"])
    combiner = pick([None, None, None, "sum", "first"])
    options = {
        "num_reducers": count,
        "descending": pick([(), (), (len(by) - 1,)]) if partitioner != "total order" else (),
        "value_order": pick(["hadoop", "hadoop", "input"]),
        "conf": {"mapreduce.task.io.sort.mb": "1"},
    }
    if kind in TEXT_INPUTS:
        options["conf"]["mapreduce.input.fileinputformat.split.maxsize"] = pick(["1500", "99999"])
    if len(by) == 2 and reducer in ("identity", "function", "first"):
        options["group_fields"] = pick([None, (0,)])
    # Starting processes for Python steps is what takes time here.
    is_native = mapper == "columns" and "function" not in (partitioner, reducer)
    workers = pick([1, 2, 7]) if is_native or seed % 50 == 0 else 1
    run = {
        "workers": workers,
        "memory": pick([None, "256MB", "1GB"]),
        "plan": pick(["auto", "sort"]),
    }
    about = (kind, len(rows), real, by, mapper, partitioner, reducer, combiner, options, run)

    def job(api, mapper, **changes):
        return api.Job(
            mapper,
            reducer_of(reducer, api),
            combiner=reducer_of(combiner, api),
            partitioner=partitioner_of(partitioner, api, by, count),
            **options | changes,
        )

    source, read = stored(kind, rows, real, tmp_path)
    plain = mapper_of("function", read, by)
    if kind == "csv":
        skipping_header = job(model, lambda at, row: row and plain(at, row))
        expected = skipping_header.run(model.Csv([tmp_path / "input"]))
    elif kind in TEXT_INPUTS:
        as_lines = model.KeyValueLines if kind == "key-value lines" else model.Lines
        expected = job(model, plain).run(as_lines(list(tmp_path.glob("input*"))))
    else:
        in_order = job(model, mapper_of("function", lambda _, row: row, by), value_order="input")
        expected = in_order.run(lambda job: job.run_tasks([(None, list(enumerate(rows)))]))

    if pick([False, True]):
        ship_tasks()
    result = job(mr, mapper_of(mapper, read, by)).run(source, tmp_path / "out", **run)
    written = Written.to(tmp_path / "out", result.counters)
    assert_same(written, Written.of(expected.files, expected.counters), about)


@pytest.mark.parametrize("output_format", ["text", "csv", "jsonl", "parquet", "sequence"])
def test_a_compiled_pipeline_with_named_outputs_and_a_broadcast(output_format, tmp_path):
    dice, rates = random.Random(output_format), mr.broadcast({"Agra": {"s0": 2}, "Brno": {"s1": 3}})
    amounts = ["free", str(2**70), *map(str, range(40))]
    rows = [(dice.choice(CITIES), f"s{dice.randrange(2)}", amount) for amount in amounts]
    source = tmp_path / "input.gz"
    source.write_bytes(gzip.compress("".join("\t".join(row) + "\n" for row in rows).encode()))

    def priced(offset, line):
        city, shop, amount = line.split("\t")
        if not amount.isdigit():
            mr.current_task().write("rejects", city, amount)
        elif city in rates.value:
            yield (city, shop), int(amount) % 1000 * rates.value[city].get(shop, 1)
        else:
            yield (city, shop), int(amount) % 1000

    def total(key, amounts):
        yield key[0], sum(amounts)

    def spread(city, totals):
        totals = list(totals)
        yield city, (len(totals), sum(totals))

    pipeline = mr.Pipeline(
        mr.Job(priced, total, num_reducers=3),
        mr.Job(None, spread, num_reducers=9, output_format=output_format),
    )
    expected = {}
    for city, shop, amount in rows[1:]:
        shops = expected.setdefault(city, Counter())
        shops[shop] += int(amount) % 1000 * rates.value.get(city, {}).get(shop, 1)
    expected = {city: (len(shops), shops.total()) for city, shops in expected.items()}
    written = []
    for compile in (False, True):
        out = tmp_path / str(compile)
        result = pipeline.run(source, out, compile=compile, workers=1, memory="512MB")
        assert dict(result) == expected
        assert list(result.named["rejects"]) == [(rows[0][0], "free")]
        written.append({path.name: path.read_bytes() for path in out.iterdir()})
    assert written[0] == written[1]
    if output_format in ("parquet", "sequence"):
        assert dict(mr.Job().run(mr.load(out))) == expected


@pytest.mark.parametrize("left", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("right", ["csv", "jsonl", "parquet"])
def test_a_report_over_earlier_outputs(left, right, tmp_path):
    dice = random.Random(left + right)
    rows = [
        {"city": dice.choice([*CITIES, None]), "amount": dice.choice([None, -3, 5, 40])}
        for _ in range(99)
    ]
    rates = {"Agra": 2, "Zürich": 3, "पुणे": 5}
    mr.select(pa.Table.from_pylist(rows), tmp_path / "rows", output_format=left)
    mr.select(
        {"city": [*rates], "rate": [*rates.values()]}, tmp_path / "rates", output_format=right
    )
    expected = Counter()
    for city, amount in map(dict.values, rows):
        expected[rates.get(city)] += (amount or 1) * rates.get(city, 1) * (amount != -3)
    result = mr.aggregate(
        tmp_path / "rows",
        join=mr.Join(tmp_path / "rates", on="city", how="left"),
        let={"factor": "rate + 0", "due": "(amount or 1) * (rate or 1)"},
        filter="amount is None or amount > 0",
        by="factor",
        metrics=mr.Sum("due"),
        num_reducers=dice.choice([1, 30]),
    )
    assert dict(result) == expected
