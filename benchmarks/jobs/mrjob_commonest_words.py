import re

from mrjob.job import MRJob
from mrjob.step import MRStep

WORD = re.compile(r"[\w']+")


class CommonestWords(MRJob):
    """The commonest word of each length."""

    def steps(self):
        return [
            MRStep(mapper=self.words, combiner=self.add_up, reducer=self.by_length),
            MRStep(reducer=self.commonest),
        ]

    def words(self, _, line):
        for word in WORD.findall(line):
            yield word.lower(), 1

    def add_up(self, word, counts):
        yield word, sum(counts)

    def by_length(self, word, counts):
        yield len(word), (sum(counts), word)

    def commonest(self, length, counted):
        yield length, max(counted)


if __name__ == "__main__":
    CommonestWords.run()
