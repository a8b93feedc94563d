"""Sort by an integer key, so that the parts, read one after another, are in order.

    fastmr run examples/int_sort.py data/uniform_integers.tsv -r 4 -o out
    fastmr run examples/int_sort.py data/uneven_integers.tsv -r 4 -D sort.sample=true -o out

Equal ranges suit keys spread evenly from 0 to 2**31, but put uneven keys all in one part. Then let
fastmr sample the input for boundaries, or give your own: -D sort.boundaries=9,30,64.
"""

import fastmr as mr
from fastmr import java

input_format = mr.KeyValueLines


def mapper(key, value):
    yield java.parse_int(key), value


def equal_ranges(key, value, num_reducers):
    return key * num_reducers // 2**31


def job(conf):
    if "sort.boundaries" in conf:
        partitioner = mr.TotalOrder([int(key) for key in conf["sort.boundaries"].split(",")])
    elif conf.flag("sort.sample", False):
        partitioner = mr.TotalOrder()
    else:
        partitioner = equal_ranges
    return mr.Job(mapper, partitioner=partitioner, map_types=(mr.IntWritable, mr.Text))
