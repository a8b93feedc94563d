"""The mean rating of each genre and decade, from CSV lines with quoted titles."""

import csv
import re

import fastmr as mr


def mapper(offset, line):
    movie_id, title, genres, rating = next(csv.reader([line]))
    if movie_id == "movie_id":
        return
    year = re.search(r"\((\d{4})\)\s*$", title)
    decade = year.group(1)[:3] + "0s" if year else "unknown"
    for genre in genres.split("|"):
        yield (genre, decade), float(rating)


def reducer(key, ratings):
    count, total = 0, 0
    for rating in ratings:
        count += 1
        total += rating
    yield key, round(total / count, 3)


job = mr.Job(mapper, reducer)
