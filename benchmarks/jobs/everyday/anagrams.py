"""The sets of words that are made of the same letters."""

import fastmr as mr


def mapper(offset, line):
    for word in line.lower().split():
        if word.isalpha() and len(word) > 2:
            yield "".join(sorted(word)), word


def reducer(letters, words):
    distinct = sorted(set(words))
    if len(distinct) > 1:
        yield len(distinct), " ".join(distinct)


job = mr.Job(mapper, reducer)
