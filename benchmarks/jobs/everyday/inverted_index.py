"""For each word, the documents that hold it and how often."""

import re
from collections import Counter

import fastmr as mr

input_format = mr.KeyValueLines


def mapper(document, text):
    words = re.sub(r"[^a-z\s]", "", text.lower()).split()
    for word, count in Counter(words).items():
        yield word, (document, count)


def reducer(word, postings):
    best = sorted(postings, key=lambda posting: (-posting[1], posting[0]))[:20]
    yield word, ",".join(f"{document}:{count}" for document, count in best)


job = mr.Job(mapper, reducer)
