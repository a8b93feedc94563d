"""The pairs of neighbouring words that occur at least five times."""

import string

import fastmr as mr


def mapper(offset, line):
    words = [word.strip(string.punctuation).lower() for word in line.split()]
    words = [word for word in words if word]
    for first, second in zip(words, words[1:], strict=False):  # noqa: RUF007
        yield first + " " + second, 1


def reducer(bigram, counts):
    total = sum(counts)
    if total >= 5:
        yield bigram, total


job = mr.Job(mapper, reducer)
