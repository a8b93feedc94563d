"""Hadoop's `join` example: join two inputs by key, and write `key<TAB>[left,right]`.

    fastmr run examples/hadoop/join.py left=data/left_customers.tsv right=data/right_orders.tsv

`-D join.op=outer` keeps keys that only one side has. Hadoop joins sorted files on the map side and
then shuffles the result. Here the first job joins, so the inputs need not be sorted, and the second
one is that shuffle.
"""

import fastmr as mr

input_format = mr.KeyValueLines


def left(key, row):
    yield key, (0, row)


def right(key, row):
    yield key, (1, row)


def job(conf):
    missing = [""] if conf.get("join.op") == "outer" else []

    def joined(key, tagged_rows):
        lefts, rights = [], []
        for side, row in tagged_rows:
            (rights if side else lefts).append(row)
        for one in lefts or missing:
            for other in rights or missing:
                yield key, f"[{one},{other}]"

    mappers = {"left": left, "right": right}
    return [mr.Job(mappers, joined, value_order="input", num_reducers=1), mr.Job()]
