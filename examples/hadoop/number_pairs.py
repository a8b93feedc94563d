"""Hadoop's `secondarysort` example: lines of two integers, sorted by both and grouped by the first.

fastmr run examples/hadoop/number_pairs.py IN -r 2
"""

import fastmr as mr
from fastmr import java


def mapper(offset, line):
    words = java.tokenize(java.decode(line))
    if words:
        second = java.parse_int(words[1]) if len(words) > 1 else 0
        yield (java.parse_int(words[0]), second), second


def partitioner(key, value, num_reducers):
    return abs(java.to_int(key[0] * 127)) % num_reducers


def reducer(key, seconds):
    yield "-" * 48, None
    for second in seconds:
        yield key[0], second


job = mr.Job(mapper, reducer, partitioner=partitioner, group_fields=[0])
