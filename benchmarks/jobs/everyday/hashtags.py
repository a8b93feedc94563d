"""The tags that are used together, from JSON lines."""

import json
from itertools import combinations

import fastmr as mr


def mapper(offset, line):
    if not line.endswith("}"):
        return
    tags = sorted({tag.lower() for tag in json.loads(line).get("tags", [])})
    for pair in combinations(tags, 2):
        yield pair, 1


def reducer(pair, ones):
    yield pair, sum(1 for _ in ones)


job = mr.Job(mapper, reducer)
