from mrjob.job import MRJob


class Hooks(MRJob):
    seen = []  # noqa: RUF012

    def mapper_init(self):
        self.words = 0
        yield "mappers", 1

    def mapper(self, _, line):
        self.words += len(line.split())
        self.seen.append(line)
        yield len(line) % 5, 1

    def mapper_final(self):
        yield "words", self.words
        yield "lines", len(self.seen)

    def combiner_init(self):
        self.calls = len(self.seen) + hasattr(self, "words")

    def combiner(self, key, counts):
        self.calls += 1
        yield key, sum(counts) * 1000 + self.calls

    def reducer_init(self):
        self.keys = []
        yield "first", len(self.seen)

    def reducer(self, key, counts):
        self.keys.append(key)
        yield key, sorted(counts)

    def reducer_final(self):
        self.increment_counter("tasks", "reducers")
        self.set_status("done")
        return [("last", self.keys)]


if __name__ == "__main__":
    Hooks.run()
