from mrjob.job import MRJob

KEYS = [1, 1.0, 10, True, False, None, 0, -0.0, "1", "é\t😀", [1, 2], (1.0, 2), [], 2.5]
KEYS += [{"a": 1, "b": 2}, {"b": 2, "a": 1}, {1: (2,)}, float("nan"), 10**22, 1e22, "1.0 true"]


class OddKeys(MRJob):
    def mapper(self, _, line):
        yield KEYS[len(line) % len(KEYS)], KEYS[len(line.split()) % len(KEYS)]

    def reducer(self, key, values):
        yield repr(key), list(values)


if __name__ == "__main__":
    OddKeys.run()
