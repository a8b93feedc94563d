from mrjob.job import MRJob
from mrjob.step import MRStep


class Commands(MRJob):
    def steps(self):
        return [
            MRStep(mapper_cmd="cut -f 2", reducer=self.count),
            MRStep(mapper_cmd=["sed", "s/1/2/"], combiner_cmd="sort -u", reducer_cmd="cat"),
            MRStep(mapper=self.swap, reducer_cmd="uniq -c"),
        ]

    def count(self, _, lines):
        for line in lines:
            yield line, len(line)

    def swap(self, line, length):
        yield length, line


if __name__ == "__main__":
    Commands.run()
