from mrjob.job import MRJob


class PartialCounts(MRJob):
    """The reducer counts what the combiner gave, so the combiner cannot be left out."""

    def mapper(self, _, line):
        for word in line.split():
            yield word, len(line)

    def combiner(self, word, lengths):
        yield word, sum(lengths)

    def reducer(self, word, lengths):
        lengths = list(lengths)
        yield word, [len(lengths), max(lengths)]


if __name__ == "__main__":
    PartialCounts.run()
