"""Requests and bytes for each hour and status of an access log."""

import fastmr as mr


def mapper(offset, line):
    try:
        parts = line.split()
        hour = parts[3][13:15]
        status = int(parts[8])
        size = 0 if parts[9] == "-" else int(parts[9])
    except (IndexError, ValueError):
        mr.current_task().increment("log", "malformed")
        return
    yield f"{hour}:00 {status}", size


def reducer(key, sizes):
    requests = total = 0
    for size in sizes:
        requests += 1
        total += size
    yield key, (requests, total)


job = mr.Job(mapper, reducer)
