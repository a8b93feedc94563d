from mrjob.job import MRJob


class Unencodable(MRJob):
    def mapper(self, _, line):
        yield line, {len(line)}

    def reducer(self, line, lengths):
        yield line, 1


if __name__ == "__main__":
    Unencodable.run()
