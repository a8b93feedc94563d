"""Give the reducer each player's games in order, best score first.

    fastmr run examples/secondary_sort.py data/scores.tsv -r 2 -D secondary.limit=3

The score goes into the key so that the sort orders it, while partitioning and grouping look at the
name alone. A row has the name, the best score, the games read, and the last score read.
"""

from itertools import islice

import fastmr as mr
from fastmr import java


def mapper(offset, line):
    name, score, game = java.decode(line).split("\t")[:3]
    yield (name, java.parse_int(score)), game


def job(conf):
    limit = conf.integer("secondary.limit", 2**31)

    def reducer(key, games):
        name, best = key
        # games.key moves with the iterator: it is the key of the record last read.
        listed = ",".join(f"{games.key[1]}:{game}" for game in islice(games, limit))
        yield name, (best, listed, games.key[1])

    return mr.Job(
        mapper,
        reducer,
        partitioner=mr.ByFields(0),
        group_fields=[0],
        descending=[1],
        map_types=((mr.Text, mr.IntWritable), mr.Text),
    )
