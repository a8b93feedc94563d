"""The count and the length of each word of a Hindi text, by its first letter."""

import fastmr as mr


def mapper(offset, line):
    for word in line.replace("।", " ").split():
        word = word.strip(",?!")
        if len(word) >= 2:
            yield (word[0], word), len(word)


def reducer(key, lengths):
    count = 0
    for length in lengths:  # noqa: B007
        count += 1
    yield key, (count, length)


job = mr.Job(mapper, reducer)
