from mrjob.job import MRJob

LINES = []


class ClassState(MRJob):
    """On Hadoop each task is a process, and starts with nothing that another has changed."""

    longest = 0

    def mapper(self, _, line):
        LINES.append(line)
        ClassState.longest = max(ClassState.longest, len(line))
        yield len(LINES) % 3, ClassState.longest

    def combiner(self, key, values):
        yield key, [len(LINES), ClassState.longest, sum(values)]

    def reducer(self, key, values):
        yield key, [len(LINES), ClassState.longest, *values]


if __name__ == "__main__":
    ClassState.run()
