from mrjob.job import MRJob


class EqualKeys(MRJob):
    def mapper(self, _, line):
        stars = int(line.split("\t")[2])
        yield stars if len(line) % 2 else stars / 2, 1

    def reducer(self, stars, ones):
        yield stars, sum(ones)


if __name__ == "__main__":
    EqualKeys.run()
