from mrjob.job import MRJob
from mrjob.protocol import RawValueProtocol


class Node:
    def __init__(self, name, links=(), distance=9999, colour="WHITE"):
        self.name, self.links, self.distance, self.colour = name, list(links), distance, colour

    @classmethod
    def parse(cls, line):
        name, links, distance, colour = line.split("|")
        return cls(name, filter(None, links.split(",")), int(distance), colour.strip())

    def line(self):
        return f"{self.name}|{','.join(self.links)}|{self.distance}|{self.colour}"


class Search(MRJob):
    INPUT_PROTOCOL = OUTPUT_PROTOCOL = RawValueProtocol

    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--target")

    def mapper(self, _, line):
        node = Node.parse(line)
        if node.colour == "GRAY":
            for name in node.links:
                if name == self.options.target:
                    self.increment_counter("Search", f"{name}, at {node.distance + 1}")
                yield name, Node(name, (), node.distance + 1, "GRAY").line()
            node.colour = "BLACK"
        yield node.name, node.line()

    def reducer(self, name, lines):
        nodes = [Node.parse(line) for line in lines]
        colour = min(node.colour for node in nodes)
        links = [link for node in nodes for link in node.links]
        yield name, Node(name, links, min(node.distance for node in nodes), colour).line()


if __name__ == "__main__":
    Search.run()
