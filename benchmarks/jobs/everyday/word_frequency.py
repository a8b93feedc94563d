"""Word count without case, punctuation or stop words."""

import re

import fastmr as mr

WORD = re.compile(r"[\w']+")
STOP_WORDS = {"the", "a", "an", "and", "of", "to", "in", "is", "it", "that"}


def mapper(offset, line):
    for word in WORD.findall(line):
        word = word.lower()
        if word not in STOP_WORDS:
            yield word, 1


def add(word, counts):
    yield word, sum(counts)


job = mr.Job(mapper, add, combiner=add)
