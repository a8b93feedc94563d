from mrjob import protocol
from mrjob.job import MRJob


class Protocols(MRJob):
    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--inner", default="JSON")
        self.add_passthru_arg("--outer", default="JSON")

    def internal_protocol(self):
        return getattr(protocol, f"{self.options.inner}Protocol")()

    def output_protocol(self):
        return getattr(protocol, f"{self.options.outer}Protocol")()

    def mapper(self, _, line):
        yield line[:1], line[1:9]

    def reducer(self, letter, rests):
        text = "\n".join(map(str, rests))
        yield (b"-", text.encode()) if "Bytes" in self.options.outer else (letter, text)


if __name__ == "__main__":
    Protocols.run()
