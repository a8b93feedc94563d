"""fastmr's public names over `reference`, so that one definition of a job runs on both."""

import bisect
import dataclasses
import re
from decimal import Decimal

import reference
from reference import current_task as current_task

from fastmr import java

Text, BytesWritable, NullWritable = "text", "bytes", "null"
IntWritable, LongWritable, FloatWritable, DoubleWritable = "int", "long", "float", "double"
Count, Sum, Min, Max, Mean = (n.__str__ for n in ["count", "sum", "min", "max", "mean"])
Mapper = object


def stateless(step):
    return step


def Lines(paths):
    return lambda job: job.run(paths)


def KeyValueLines(paths):
    return lambda job: job.run(paths, pairs=True)


def Csv(paths, types=None):
    """A CSV with a header and no quotes: the mapper gets rows by name, or None for the header."""

    def rows(path, start, length):
        for offset, line in reference.split_lines(path, start, length):
            if offset == 0:
                yield offset, None
                continue
            row = dict(zip(headers[path], reference.as_text(line).split(","), strict=True))
            yield offset, row | {name: kind(row[name]) for name, kind in (types or {}).items()}

    headers = {
        path: reference.as_text(line).split(",")
        for path in paths
        for _, line in reference.split_lines(path, 0, 0)[:1]
    }
    return lambda job: job.run_tasks(
        [(split[0], list(rows(*split))) for split in job.splits(paths)]
    )


def Columns(key, value):
    def mapper(_, row):
        if row is not None:
            fields = tuple(row[name] for name in key)
            number = row[value]
            if isinstance(number, str):
                number = Decimal(number) if "." in number else int(number)
            yield fields if len(fields) > 1 else fields[0], number

    return mapper


def Words(split=None):
    def mapper(_, text):
        text = java.decode(text)
        words = java.split(text, split) if split else re.findall("[^ \t\n\r\f]+", text)
        return [(word, 1) for word in words]

    mapper.map_types = Text, IntWritable
    return mapper


def ByFields(*fields):
    return lambda key, _, count: reference.hash_partition(tuple(key[n] for n in fields), count)


def ByRanges(boundaries, key=0, value=None):
    def partitioner(record_key, record_value, count):
        side, position = (record_key, key) if value is None else (record_value, value)
        if isinstance(side, str | tuple):
            side = (side.split("\t") if isinstance(side, str) else side)[position]
        field = side if isinstance(boundaries[0], str) else Decimal(side)
        return bisect.bisect_right(boundaries, field) % count

    return partitioner


def TotalOrder(boundaries):
    edges = list(map(reference.sort_key, boundaries))
    return lambda key, _, count: bisect.bisect_right(edges, reference.sort_key(key))


class Job:
    def __init__(self, mapper=None, reducer=None, *, combiner=None, **options):
        steps = _mapper(mapper), _reducer(reducer), _reducer(combiner)
        options.setdefault("map_types", getattr(mapper, "map_types", (None, None)))
        self._job = reference.Job(*steps, **options)

    def replace(self, **changes):
        self._job = dataclasses.replace(self._job, **changes)
        return self

    def run(self, source):
        return source(self._job)


def _mapper(step):
    if not isinstance(step, type):
        return step

    def mapper(key, value):
        instance = step()
        instance.setup()
        return instance.map(key, value)

    return mapper


def _reducer(step):
    if isinstance(step, str | list):
        return reference.metrics(*([step] if isinstance(step, str) else step))
    return step
