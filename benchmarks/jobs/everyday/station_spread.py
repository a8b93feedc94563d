"""The mean and the standard deviation of each station's temperatures, in Fahrenheit."""

import math

import fastmr as mr


def mapper(offset, record):
    if record[40:45] != "+9999":
        yield record[4:10], int(record[40:45]) / 10 * 9 / 5 + 32


def reducer(station, readings):
    readings = list(readings)
    mean = sum(readings) / len(readings)
    variance = sum((reading - mean) ** 2 for reading in readings) / len(readings)
    yield station, f"{mean:.3f}\t{math.sqrt(variance):.3f}"


job = mr.Job(mapper, reducer)
