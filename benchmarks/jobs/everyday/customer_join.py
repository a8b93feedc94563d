"""A reduce-side join of customers and their orders, which share one file."""

import fastmr as mr


def mapper(offset, line):
    fields = line.split("|")
    if fields[0] == "C":
        yield int(fields[1]), ("customer", fields[2])
    elif fields[0] == "O":
        yield int(fields[2]), ("order", fields[3])


def reducer(customer_id, records):
    name = None
    amounts = []
    for kind, value in records:
        if kind == "customer":
            name = value.title()
        else:
            amounts.append(float(value))
    if name is not None and amounts:
        yield name, (len(amounts), round(sum(amounts), 2), max(amounts))


job = mr.Job(mapper, reducer)
