from mrjob.job import MRJob


class ReducerOnly(MRJob):
    def reducer(self, key, lines):
        yield key, list(lines)


if __name__ == "__main__":
    ReducerOnly.run()
