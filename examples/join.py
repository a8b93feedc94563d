"""Join two tables on their first column.

    fastmr run examples/join.py data/left_customers.tsv data/right_orders.tsv -r 2

The mapper tags each row with its side, which it tells from the name of the file.
"""

import os

import fastmr as mr
from fastmr import java

input_format = mr.KeyValueLines


class TagSide(mr.Mapper):
    def setup(self):
        name = os.path.basename(mr.current_task().input_path)
        self.tag = "L" if name.startswith("left") else "R"

    def map(self, key, row):
        yield key, self.tag + java.decode(row)


def reducer(key, tagged_rows):
    sides = {"L": [], "R": []}
    for tagged in tagged_rows:
        sides[tagged[0]].append(tagged[1:])
    if not (sides["L"] and sides["R"]):
        mr.current_task().increment("join", "unmatched_keys")
    for left in sides["L"]:
        for right in sides["R"]:
            yield key, (left, right)


job = mr.Job(TagSide, reducer)
