"""A secondary sort: how often did each item's amount set a new record, in time order?"""

import fastmr as mr


def mapper(offset, line):
    order_id, item, amount, _, _, time = line.split(",")
    if order_id != "order_id":
        amount = int(amount)
        yield (item, time, amount), amount


def reducer(key, amounts):
    peaks = highest = 0
    for amount in amounts:
        if amount > highest:
            peaks, highest = peaks + 1, amount
    yield key[0], peaks


job = mr.Job(mapper, reducer, group_fields=[0], partitioner=mr.ByFields(0))
