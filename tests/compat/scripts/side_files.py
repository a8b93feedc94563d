import wordlists
from mrjob.job import MRJob


class SideFiles(MRJob):
    FILES = ["wordlists.py", "../common.txt#skip.txt"]  # noqa: RUF012

    def configure_args(self):
        super().configure_args()
        self.add_file_arg("--also")

    def mapper_init(self):
        self.skipped = wordlists.read("skip.txt") | wordlists.read(self.options.also)

    def mapper(self, _, line):
        for word in line.split():
            if word not in self.skipped:
                yield self.options.also, word

    def reducer(self, name, words):
        yield name, sorted(set(words))


if __name__ == "__main__":
    SideFiles.run()
