"""Write the titles of some articles to one part and their distinct words to another.

    fastmr run examples/articles_and_words.py data/articles.tsv -o out

A partitioner may look at the value as well as the key.
"""

import fastmr as mr
from fastmr import java

TITLES, WORDS = 0, 1

input_format = mr.KeyValueLines


def mapper(title, body):
    yield title, TITLES
    for word in java.split(body, r"\W+"):
        yield word, WORDS


def partitioner(key, kind, num_reducers):
    return kind


def combiner(key, kinds):
    yield key, next(kinds)


def reducer(key, kinds):
    yield key, None


job = mr.Job(
    mapper,
    reducer,
    combiner=combiner,
    partitioner=partitioner,
    num_reducers=2,
    map_types=(mr.Text, mr.IntWritable),
)
