"""One round of PageRank over lines of a page, its rank and its links."""

import fastmr as mr

DAMPING = 0.85


def mapper(offset, line):
    page, rank, links = line.split("\t")
    yield page, "links:" + links
    targets = links.split(",") if links else []
    for target in targets:
        yield target, str(float(rank) / len(targets))


def reducer(page, values):
    links, rank = "", 0.0
    for value in values:
        if value.startswith("links:"):
            links = value.removeprefix("links:")
        else:
            rank += float(value)
    yield page, (f"{1 - DAMPING + DAMPING * rank:.6f}", links)


job = mr.Job(mapper, reducer)
