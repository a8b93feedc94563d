"""The latency of each kind of event in each country, from JSON lines."""

import json

import fastmr as mr


def mapper(offset, line):
    try:
        event = json.loads(line)
    except json.JSONDecodeError:
        mr.current_task().increment("events", "unreadable")
        return
    if event.get("type") != "ping" and "ms" in event:
        yield (event["type"], event["user"]["country"]), event["ms"]


def reducer(key, latencies):
    ordered = sorted(latencies)
    summary = {"n": len(ordered), "median": ordered[len(ordered) // 2], "worst": ordered[-1]}
    yield key, json.dumps(summary)


job = mr.Job(mapper, reducer)
