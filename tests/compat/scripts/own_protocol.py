from mrjob.job import MRJob


class Commas:
    def read(self, line):
        key, value = line.decode().split("\t", 1)
        return key, value.split("\t")

    def write(self, key, value):
        return ",".join(map(str, [key, *value])).encode()


class OwnProtocol(MRJob):
    INPUT_PROTOCOL = OUTPUT_PROTOCOL = Commas

    def mapper(self, user, fields):
        yield fields[0], int(user)

    def reducer(self, film, users):
        yield film, users


if __name__ == "__main__":
    OwnProtocol.run()
