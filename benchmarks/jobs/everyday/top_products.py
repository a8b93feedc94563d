"""The three products that earn the most in each city."""

import fastmr as mr


def mapper(offset, line):
    if line.startswith("order_id"):
        return
    fields = line.rstrip().split(",")
    city, product = fields[3], fields[4]
    yield city, (product, int(fields[5]) * float(fields[6]))


def reducer(city, sales):
    revenue = {}
    for product, amount in sales:
        revenue[product] = revenue.get(product, 0) + amount
    ranked = sorted(revenue.items(), key=lambda item: item[1], reverse=True)
    for rank, (product, total) in enumerate(ranked[:3], 1):
        yield city, "%d. %s (%.2f)" % (rank, product, total)  # noqa: UP031


job = mr.Job(mapper, reducer)
