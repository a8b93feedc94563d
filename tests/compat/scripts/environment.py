import os

from mrjob.job import MRJob


class Environment(MRJob):
    def mapper(self, _, line):
        path = os.environ["map_input_file"]  # noqa: SIM112
        yield os.path.basename(path), os.environ["FLAVOUR"]

    def reducer(self, name, flavours):
        yield name, len("".join(flavours))


if __name__ == "__main__":
    Environment.run()
