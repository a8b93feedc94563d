"""The links that two linked pages have in common."""

import fastmr as mr


def mapper(offset, line):
    page, _, links = line.split("\t")
    for other in filter(None, links.split(",")):
        yield (min(page, other), max(page, other)), links


def reducer(pair, link_lists):
    sets = [set(links.split(",")) for links in link_lists]
    if len(sets) == 2:
        yield pair, ",".join(sorted(sets[0] & sets[1]))


job = mr.Job(mapper, reducer)
