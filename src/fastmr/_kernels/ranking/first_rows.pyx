# The first records of each group of a sorted batch.
from libc.stdint cimport int64_t, uint32_t

from fastmr._core cimport Column, Kind, new_column
from fastmr._kernels.bits cimport same_bytes


cdef inline bint _repeats(Column names, int64_t i) noexcept nogil:
    return same_bytes(names.data + names.starts[i], names.ends[i] - names.starts[i],
                      names.data + names.starts[i - 1], names.ends[i - 1] - names.starts[i - 1])


def first_rows(Column names not None, Column bounds not None, int64_t limit):
    if names.width or bounds.kind != Kind.INT64 or bounds.length != names.length + 1:
        raise ValueError("expected encoded names, and one more bound than names")
    cdef const int64_t* starts = <const int64_t*>bounds.data
    cdef int64_t most = starts[names.length] - starts[0]
    cdef Column rows = new_column(Kind.INDEX, most), keys = new_column(Kind.INDEX, most)
    cdef int64_t key, row, count = 0, taken = 0, in_first = -1
    with nogil:
        for key in range(names.length):
            if key and not _repeats(names, key):
                in_first, taken = taken if in_first < 0 else in_first, 0
            for row in range(starts[key], starts[key] + min(starts[key + 1] - starts[key],
                                                            limit - taken)):
                (<uint32_t*>rows.data)[count], (<uint32_t*>keys.data)[count] = row, key
                count, taken = count + 1, taken + 1
    rows.length = keys.length = count
    return rows, keys, taken if in_first < 0 else in_first, taken
