from mrjob.job import MRJob


class MixedSums(MRJob):
    """Nearly all of its values are integers."""

    def mapper(self, _, line):
        user, film, stars, _time = line.split("\t")
        yield film, 0.1 if user == "23" else 2**70 if user == "24" else int(stars)

    def combiner(self, film, stars):
        yield film, sum(stars)

    def reducer(self, film, stars):
        yield film, sum(stars)


if __name__ == "__main__":
    MixedSums.run()
