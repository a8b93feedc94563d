from mrjob.job import MRJob


class Averages(MRJob):
    def mapper(self, _, line):
        user, _film, stars, time = line.split("\t")
        yield int(user) % 7, float(stars) / (1 + int(time) % 9)

    def reducer(self, group, scores):
        total = count = 0
        for score in scores:
            total += score
            count += 1
        yield group, total / count


if __name__ == "__main__":
    Averages.run()
