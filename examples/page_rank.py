"""Rank pages by their links, with one job for each round of PageRank.

    fastmr run examples/page_rank.py data/links.tsv -D rounds=20

Each line of the input is a link: a page, a tab, and the page that it links to. The ranks add up to
the number of pages, less what pages without links let go.
"""

import fastmr as mr

input_format = mr.KeyValueLines

DAMPING = 0.85


def both_ends(page, target):
    yield page, target
    yield target, ""  # So that a page with no links of its own is ranked too.


def first_rank(page, targets):
    yield page, (1.0, sorted(target for target in targets if target))


def share_rank(page, rank_and_targets):
    rank, targets = rank_and_targets
    yield page, (0.0, targets)
    for target in targets:
        yield target, (rank / len(targets), [])


def new_rank(page, shares):
    received, links = 0.0, []
    for share, targets in shares:
        received += share
        links += targets
    yield page, (1 - DAMPING + DAMPING * received, links)


def by_rank(page, rank_and_targets):
    yield (round(rank_and_targets[0], 4), page), None


def job(conf):
    rounds = [mr.Job(share_rank, new_rank)] * conf.integer("rounds", 10)
    return [mr.Job(both_ends, first_rank), *rounds, mr.Job(by_rank, descending=[0], num_reducers=1)]
