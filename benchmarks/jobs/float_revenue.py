"""A sum of floats depends on their order, so the values must come in Hadoop's."""

import fastmr as mr


def mapper(offset, line):
    order_id, item, amount = line.split(",")
    if order_id != "order_id":
        yield item, int(amount)


def reducer(item, amounts):
    count, total = 0, 0.0
    for amount in amounts:
        count += 1
        total += amount
    yield item, (count, total)


job = mr.Job(mapper, reducer)
