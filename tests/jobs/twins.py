"""The jobs of tests/cases/README.md and the Java twins, written with the public API.

Most are the examples themselves. Each definition takes `mr`, which is fastmr or its `model`.
"""

import runpy
import sys
import zlib
from decimal import Decimal
from functools import partial
from pathlib import Path

from fastmr import java
from fastmr.conf import Conf

EXAMPLES = Path(__file__).parents[2] / "examples"
PARSERS = {
    "int": java.parse_int,
    "long": java.parse_long,
    "float": java.parse_float,
    "double": java.parse_double,
    "bytes": bytes.fromhex,
    "null": lambda text: None,
}
CASTS = {"int": java.to_int, "long": java.to_long, "float": java.to_float, "double": float}


def define(mr, name, reducers, conf, paths):
    """The job, and its input."""
    script = EXAMPLES / f"{name}.py"
    definition = partial(example, script) if script.exists() else globals()[name]
    job, input_format = definition(mr, Conf(conf))
    return job.replace(num_reducers=reducers, conf=conf), input_format(paths)


def example(script, mr, conf):
    real, sys.modules["fastmr"] = sys.modules["fastmr"], mr
    try:
        names = runpy.run_path(script)
    finally:
        sys.modules["fastmr"] = real
    job = names["job"]
    return job if isinstance(job, mr.Job) else job(conf), names.get("input_format", mr.Lines)


def writable(mr, name):
    return getattr(mr, f"{name.title()}Writable")


def offsets(mr, conf):
    return mr.Job(), mr.Lines


def identity_sort(mr, conf):
    return mr.Job(), mr.KeyValueLines


def token_count(mr, conf):
    return mr.Job(mr.Words(), mr.Sum(), combiner=mr.Sum()), mr.Lines


def listing(conf):
    def whole(key, values):
        yield key, ",".join(values)

    def digest(key, values):
        values = list(values)
        data = ",".join(values).encode(errors="surrogateescape")
        yield key, f"{len(values)} {len(data)} {zlib.crc32(data):08x}"

    return digest if conf.flag("list.digest", False) else whole


def list_values(mr, conf):
    endings = [(str(i % 3), f".{i}") for i in range(conf.integer("list.fanout", 0))]

    def fan_out(key, value):
        for digit, serial in endings:
            yield key + digit, value + serial

    rekeys = conf.flag("list.rekey", False)  # Which leaves a spill out of order.

    def bracket(key, values):
        values = list(values)
        yield str(len(values) % 3) if rekeys else key, f"({','.join(values)})"

    combiner = bracket if conf.flag("list.combine", False) else None
    return mr.Job(fan_out if endings else None, listing(conf), combiner=combiner), mr.KeyValueLines


def typed_keys(mr, conf):
    parse = PARSERS[conf["key.type"]]

    def mapper(key, value):
        yield parse(key), value

    types = writable(mr, conf["key.type"]), mr.Text
    return mr.Job(mapper, listing(conf), map_types=types, output_types=types), mr.KeyValueLines


def number_sum(mr, conf):
    parse, cast = PARSERS[conf["sum.type"]], CASTS[conf["sum.type"]]

    def mapper(key, value):
        yield key, parse(value)

    def add(key, values):
        total = cast(0)
        for value in values:
            total = cast(total + value)
        yield key, total

    combiner = add if conf.flag("sum.combine", False) else None
    types = mr.Text, writable(mr, conf["sum.type"])
    job = mr.Job(mapper, add, combiner=combiner, map_types=types, output_types=types)
    return job, mr.KeyValueLines


def measured(mr, conf, mapper):
    def metric(name):
        return getattr(mr, name.title())()

    combiner = metric(conf["metrics.combiner"]) if "metrics.combiner" in conf else None
    reducer = list(map(metric, conf["metrics"].split(",")))
    return mr.Job(mapper, reducer, combiner=combiner)


def word_metrics(mr, conf):
    pieces = conf.flag("words.pieces", False)
    mapper = mr.Words(split=r"\W+") if pieces else mr.Words()
    return measured(mr, conf, mapper), mr.KeyValueLines if pieces else mr.Lines


def column_metrics(mr, conf):
    names = ["first", "value", "second"]
    mapper = mr.Columns([names[int(n)] for n in conf["columns.key"].split(",")], "value")
    kind = {"long": int, "decimal": Decimal, "double": float}[conf["value.type"]]
    # A column that no metric reads would stay text.
    types = {"value": kind} if kind is float or conf["metrics"] == "count" else None
    return measured(mr, conf, mapper), partial(mr.Csv, types=types)
