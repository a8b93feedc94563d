import os

from mrjob.job import MRJob


class Environment(MRJob):
    def mapper(self, _, line):
        yield os.path.basename(os.environ["map_input_file"]), os.environ["FLAVOUR"]

    def reducer(self, name, flavours):
        yield name, len("".join(flavours))


if __name__ == "__main__":
    Environment.run()
