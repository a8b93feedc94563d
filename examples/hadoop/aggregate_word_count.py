"""Hadoop's `aggregatewordcount` example: a word count on the aggregate package.

    fastmr run examples/hadoop/aggregate_word_count.py data/articles.tsv -r 2

That package puts the kind of aggregate in front of each key. The prefix is hashed with the word,
so it decides which part a word is in.
"""

import fastmr as mr
from fastmr import java

PREFIX = "LongValueSum:"


def mapper(offset, line):
    for word in java.tokenize(java.decode(line)):
        yield PREFIX + word, 1


def reducer(key, counts):
    yield key.removeprefix(PREFIX), sum(counts)


job = mr.Job(mapper, reducer)
