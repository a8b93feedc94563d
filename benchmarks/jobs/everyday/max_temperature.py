"""The highest temperature of each year, from fixed-width weather records."""

import fastmr as mr

MISSING = 9999


def mapper(offset, record):
    year, temperature, quality = record[15:19], int(record[40:45]), record[45]
    if temperature != MISSING and quality in "01459":
        yield year, temperature


def reducer(year, temperatures):
    yield year, max(temperatures) / 10


job = mr.Job(mapper, reducer)
