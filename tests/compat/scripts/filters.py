from mrjob.job import MRJob


class Filters(MRJob):
    def mapper_pre_filter(self):
        return 'grep -v "the sea"'

    def mapper(self, _, line):
        for word in line.split():
            self.increment_counter("words", "kept")
            yield word, 1

    def reducer_pre_filter(self):
        return "grep a"

    def reducer(self, word, ones):
        yield word, sum(ones)


if __name__ == "__main__":
    Filters.run()
