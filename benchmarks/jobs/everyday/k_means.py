"""One round of k-means: move each centre to the mean of the points nearest to it."""

import math

import fastmr as mr

CENTRES = [(10.0, 10.0), (30.0, 70.0), (50.0, 40.0), (80.0, 20.0), (85.0, 85.0)]


def distance(a, b):
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2)


def mapper(offset, line):
    x, y = (float(field) for field in line.split(","))
    nearest = min(range(len(CENTRES)), key=lambda i: distance((x, y), CENTRES[i]))
    yield nearest, (x, y)


def reducer(centre, points):
    n = sum_x = sum_y = 0
    for x, y in points:
        n, sum_x, sum_y = n + 1, sum_x + x, sum_y + y
    yield centre, str(sum_x / n) + "," + str(sum_y / n)


job = mr.Job(mapper, reducer)
