from mrjob.job import MRJob
from mrjob.step import MRStep


class Histogram(MRJob):
    def steps(self):
        return [MRStep(mapper=self.by_film, reducer=self.count), MRStep(reducer=self.listed)]

    def by_film(self, _, line):
        _user, film, _stars, _time = line.split("\t")
        yield film, 1

    def count(self, film, ones):
        yield str(sum(ones)).zfill(5), film

    def listed(self, count, films):
        for film in films:
            yield film, count


if __name__ == "__main__":
    Histogram.run()
