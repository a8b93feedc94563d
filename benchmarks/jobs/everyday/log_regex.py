"""The error rate of each section of a site, from an access log parsed by a regex."""

import re

import fastmr as mr

ENTRY = re.compile(
    r'(?P<host>\S+) \S+ \S+ \[(?P<time>[^\]]+)\] "(?P<method>GET|POST|PUT|HEAD) (?P<path>\S+) '
    r'HTTP/\d\.\d" (?P<status>\d{3}) (?P<size>\d+|-)'
)


def mapper(offset, line):
    match = ENTRY.match(line)
    if not match:
        return
    section = match.group("path").split("?")[0].split("/")[1] or "home"
    yield (section, match["method"]), int(int(match.group("status")) >= 400)


def reducer(key, failures):
    failures = list(failures)
    yield key, f"{sum(failures) / len(failures):.2%}"


job = mr.Job(mapper, reducer)
