import os

from mrjob.job import MRJob


class WholeFiles(MRJob):
    def mapper_raw(self, path, uri):
        with open(path, "rb") as file:
            yield os.path.basename(uri), len(file.read().split())

    def reducer(self, name, counts):
        yield name, sum(counts)


if __name__ == "__main__":
    WholeFiles.run()
