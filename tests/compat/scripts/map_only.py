from mrjob.job import MRJob


class MapOnly(MRJob):
    def mapper(self, _, line):
        if not line:
            self.increment_counter("lines", "blank")
            return
        yield None, line

    def combiner(self, key, lines):
        yield "never", "run"


if __name__ == "__main__":
    MapOnly.run()
