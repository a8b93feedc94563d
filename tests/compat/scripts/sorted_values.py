from mrjob.job import MRJob
from mrjob.step import MRStep


class SortedValues(MRJob):
    SORT_VALUES = True

    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--combine", action="store_true")

    def steps(self):
        combiner = self.distinct if self.options.combine else None
        return [
            MRStep(mapper=self.followers, combiner=combiner, reducer=self.first_few),
            MRStep(reducer=self.all_of_them),
        ]

    def followers(self, _, line):
        words = line.split()
        for position, word in enumerate(words[1:]):
            yield words[position], (word, position * 7)

    def distinct(self, word, followers):
        yield from ((word, pair) for pair in sorted(set(map(tuple, followers)), reverse=True))

    def first_few(self, word, followers):
        for rank, follower in enumerate(followers):
            yield len(word), [follower, word]
            if rank == 2:
                break

    def all_of_them(self, length, pairs):
        yield length, list(pairs)


if __name__ == "__main__":
    SortedValues.run()
