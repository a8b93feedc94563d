from mrjob.job import MRJob
from mrjob.step import MRStep


class Descending(MRJob):
    def steps(self):
        numerically = {
            "mapred.output.key.comparator.class": (
                "org.apache.hadoop.mapred.lib.KeyFieldBasedComparator"
            ),
            "mapred.text.key.comparator.options": "-k1,1nr",
            "mapred.reduce.tasks": 1,
        }
        return [
            MRStep(mapper=self.words, reducer=self.count, jobconf={"mapred.reduce.tasks": 4}),
            MRStep(reducer=self.ranked, jobconf=numerically),
        ]

    def words(self, _, line):
        return [(word, 1) for word in line.split()]

    def count(self, word, ones):
        yield sum(ones), word

    def ranked(self, count, words):
        yield count, list(words)


if __name__ == "__main__":
    Descending.run()
