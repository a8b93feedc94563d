"""How many different hosts asked for each page."""

import fastmr as mr


def mapper(offset, line):
    host, _, rest = line.partition(" ")
    start = rest.find('"')
    if start < 0:
        return
    request = rest[start + 1 : rest.index('"', start + 1)].split(" ")
    if len(request) == 3 and not request[1].endswith((".png", ".css", ".js")):
        yield request[1].split("?", 1)[0], host


def reducer(page, hosts):
    yield page, len(set(hosts))


job = mr.Job(mapper, reducer)
