import math
from itertools import combinations

from mrjob.job import MRJob
from mrjob.step import MRStep


class Similarities(MRJob):
    def configure_args(self):
        super().configure_args()
        self.add_file_arg("--items")
        self.add_passthru_arg("--least", type=int, default=10)

    def load_titles(self):
        self.titles = {}
        with open("films.txt", encoding="ascii", errors="ignore") as films:
            for line in films:
                number, title = line.rstrip("\n").split("|")
                self.titles[int(number)] = title

    def steps(self):
        return [
            MRStep(mapper=self.by_user, reducer=self.gathered),
            MRStep(mapper=self.paired, reducer=self.compared),
            MRStep(mapper_init=self.load_titles, mapper=self.titled, reducer=self.listed),
        ]

    def by_user(self, _, line):
        user, film, stars, _time = line.split("\t")
        yield user, (film, float(stars))

    def gathered(self, user, ratings):
        yield user, [(film, stars) for film, stars in ratings]

    def paired(self, user, ratings):
        for first, second in combinations(ratings, 2):
            yield (first[0], second[0]), (first[1], second[1])
            yield (second[0], first[0]), (second[1], first[1])

    def compared(self, films, pairs):
        count = xx = yy = xy = 0
        for x, y in pairs:
            count, xx, yy, xy = count + 1, xx + x * x, yy + y * y, xy + x * y
        if count > self.options.least:
            yield films, (xy / math.sqrt(xx * yy), count)

    def titled(self, films, result):
        yield (self.titles[int(films[0])], result[0]), (self.titles[int(films[1])], result[1])

    def listed(self, key, others):
        for other, count in others:
            yield key[0], (other, key[1], count)


if __name__ == "__main__":
    Similarities.run()
