"""The letter trigrams of a text, counted in the mapper."""

from collections import Counter

import fastmr as mr

N = 3


class Trigrams(mr.Mapper):
    def setup(self):
        self.seen = Counter()

    def map(self, offset, line):
        text = "".join(c for c in line.lower() if c.isalpha() or c == " ")
        self.seen.update(text[i : i + N] for i in range(len(text) - N + 1))

    def cleanup(self):
        for trigram, count in self.seen.items():  # noqa: UP028
            yield trigram, count


def reducer(trigram, counts):
    yield trigram, sum(counts)


job = mr.Job(Trigrams, reducer)
