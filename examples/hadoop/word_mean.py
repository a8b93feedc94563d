"""Hadoop's `wordmean` example: the number of words, and their total length.

    fastmr run examples/hadoop/word_mean.py data/articles.tsv

Java counts UTF-16 units, so `len` would give another length for most emoji.
"""

import fastmr as mr
from fastmr import java


def mapper(offset, line):
    for word in java.tokenize(java.decode(line)):
        yield "length", java.length(word)
        yield "count", 1


job = mr.Job(mapper, mr.Sum(), combiner=mr.Sum())
