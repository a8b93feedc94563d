"""Hadoop's `grep` example: count what a pattern matches, and list the most frequent first.

    fastmr run examples/hadoop/grep.py data/articles.tsv -D 'mapreduce.mapper.regex=r[a-z]+'

The second job has one reducer and no reduce step, so matches that tie come in Hadoop's value order.
"""

import re

import fastmr as mr
from fastmr import java


def inverted(match, count):
    yield count, match


def job(conf):
    pattern = re.compile(conf["mapreduce.mapper.regex"], re.ASCII)
    group = conf.integer("mapreduce.mapper.regexmapper..group", 0)

    def matches(offset, line):
        for match in pattern.finditer(java.decode(line)):
            yield match.group(group), 1

    return [mr.Job(matches, mr.Sum()), mr.Job(inverted, descending=True, num_reducers=1)]
