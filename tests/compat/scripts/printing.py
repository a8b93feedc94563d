from mrjob.job import MRJob


class Printing(MRJob):
    def mapper(self, _, line):
        yield len(line) % 4, 1

    def reducer(self, length, ones):
        print(f"{length}: {sum(ones)} lines")


if __name__ == "__main__":
    Printing.run()
