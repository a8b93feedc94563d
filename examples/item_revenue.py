"""Count and total the orders of each item.

    fastmr run examples/item_revenue.py data/canteen_orders.csv -r 3 -o out

Six items leave one of 3 parts empty, and most of 10 (-r 10). With -r 0 nothing is sorted or
reduced: the output is the mapper's.
"""

import fastmr as mr
from fastmr import java


def mapper(offset, line):
    fields = java.split(java.decode(line), ",")
    if len(fields) == 3 and fields[0] != "order_id":
        yield fields[1], java.parse_int(fields[2])


def reducer(item, amounts):
    amounts = list(amounts)
    yield item, (len(amounts), sum(amounts))


job = mr.Job(mapper, reducer, map_types=(mr.Text, mr.IntWritable))
