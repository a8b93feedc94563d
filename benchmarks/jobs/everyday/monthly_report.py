"""The mean order of each month and region, from the rows of a CSV and a lookup table."""

import fastmr as mr

input_format = mr.Csv

REGIONS = {"Delhi": "North", "Jaipur": "North", "Mumbai": "West", "Pune": "West", "Kochi": "South"}


def mapper(offset, row):
    year, month, _ = row["day"].split("-")
    region = REGIONS.get(row["city"], "Other")
    yield (f"{year}-Q{(int(month) - 1) // 3 + 1}", region), (float(row["price"]), 1)


def combiner(key, pairs):
    total, count = 0.0, 0
    for price, n in pairs:
        total += price
        count += n
    yield key, (total, count)


def reducer(key, pairs):
    total, count = 0.0, 0
    for price, n in pairs:
        total += price
        count += n
    yield key, "{:>10,.2f} from {} orders".format(total / count, count)  # noqa: UP032


job = mr.Job(mapper, reducer, combiner=combiner)
