"""Hadoop's `terasort` example: sort records of 100 bytes by their first 10, across all parts.

    fastmr run examples/hadoop/tera_sort.py IN -r 4 -o OUT

`TotalOrder()` would find even parts by itself. This takes TeraSort's own sample instead, so that
the parts begin at the same keys as Hadoop's.
"""

from pathlib import Path

import fastmr as mr
from fastmr import java

RECORD, KEY = 100, 10
SAMPLED_KEYS, SAMPLED_SPLITS = 100_000, 10


def input_format(paths):
    return mr.FixedLength(paths, RECORD, key_size=KEY)


def splits(folder, size):
    for path in sorted(Path(folder).glob("[!._]*")) or [Path(folder)]:
        start, end = 0, path.stat().st_size
        while start < end:
            stop = start + size if end - start > 1.1 * size else end
            yield path, start, stop
            start = stop


def first_keys(path, start, stop, count):
    first, last = (-(-edge // RECORD) * RECORD for edge in (start, stop))
    with path.open("rb") as file:
        file.seek(first)
        records = file.read(min(last - first, count * RECORD))
    return [records[at : at + KEY] for at in range(0, len(records), RECORD)]


def job(conf):
    count = conf.integer("mapreduce.job.reduces", 1)
    if count < 2:
        return mr.Job(output_format="raw")
    folder = conf["mapreduce.input.fileinputformat.inputdir"]
    found = list(splits(folder, conf.integer("dfs.blocksize", 128 << 20)))
    sampled = found[:: max(1, len(found) // SAMPLED_SPLITS)][:SAMPLED_SPLITS]
    each = SAMPLED_KEYS // len(sampled)
    keys = sorted(key for split in sampled for key in first_keys(*split, each))
    step = java.to_float(len(keys) / count)
    boundaries = [keys[int(java.to_float(step * part) + 0.5)] for part in range(1, count)]
    return mr.Job(partitioner=mr.TotalOrder(boundaries), output_format="raw")
