"""List the first three order ids that reach the reducer for each item.

    fastmr run examples/sample_orders.py data/canteen_orders.csv

They are not the file's first three: Hadoop's sort shuffles equal keys, always in the same way.
-D sample.size=N takes more. -D sample.copy=false shows what a Java reducer prints if it keeps the
values without copying them.
"""

from itertools import islice

import fastmr as mr
from fastmr import java


def mapper(offset, line):
    fields = java.split(java.decode(line), ",")
    if len(fields) == 3 and fields[0] != "order_id":
        yield fields[1], fields[0]


def job(conf):
    size = conf.integer("sample.size", 3)
    copy = conf.flag("sample.copy", True)

    def reducer(item, order_ids):
        sample = list(islice(order_ids, size))
        if not copy:
            # Hadoop reads every value into one object. fastmr's are safe to keep, so imitate it.
            sample = sample[-1:] * len(sample)
        yield item, f"[{', '.join(sample)}]"

    return mr.Job(mapper, reducer)
