"""Loops over the runs of many partitions at once. Their contracts are in _runs.pyi."""

cimport cython
from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint32_t
from libcpp.algorithm cimport lower_bound, stable_sort
from libcpp.vector cimport vector

from fastmr._core cimport Column, Kind, new_column
from fastmr._kernels.bits cimport compare_bytes
from fastmr._kernels.merge_heap cimport (
    Place, heap_add, heap_replace_top, heap_take_last, place_prefix, vacate)
from fastmr._kernels.vint cimport prefixed

from fastmr._core import Batch, of_one_kind


cdef struct Run:  # Some neighbouring keys of a pile.
    int64_t partition
    int64_t hadoop_size
    uint32_t start
    uint32_t stop
    const uint8_t* data  # Of the pile's keys, during a merge.
    const int64_t* offsets


def add_run_sizes(const int64_t[::1] partitions, const int64_t[::1] starts, int64_t record_size,
                  int64_t first, int64_t[::1] sizes, int64_t[::1] counts):
    cdef int64_t i, at
    if starts.shape[0] != partitions.shape[0] + 1 or sizes.shape[0] != counts.shape[0]:
        raise ValueError("expected a start for each partition, and then the end")
    for i in range(partitions.shape[0]):
        at = partitions[i] - first
        if 0 <= at < sizes.shape[0]:
            sizes[at] += (starts[i + 1] - starts[i]) * record_size
            counts[at] += 1


def add_hadoop_sizes(Column key_sizes not None, Column bounds not None, Column value_sizes not None,
                     const int64_t[::1] starts, int64_t[::1] sizes):
    cdef const int64_t* edges = <const int64_t*>bounds.data
    if (key_sizes.kind != Kind.INDEX or value_sizes.kind != Kind.INDEX or bounds.kind != Kind.INT64
            or bounds.length != key_sizes.length + 1 or starts.shape[0] != sizes.shape[0] + 1
            or value_sizes.length != edges[key_sizes.length]):
        raise ValueError("expected the sizes of a batch's keys and values")
    if starts[0] or starts[sizes.shape[0]] != value_sizes.length:
        raise IndexError("the runs do not hold just the batch's records")
    cdef int64_t key, row, key_size, size, run = 0
    for key in range(key_sizes.length):
        while edges[key] >= starts[run + 1]:
            run += 1
        key_size, size = prefixed((<uint32_t*>key_sizes.data)[key]), 0
        for row in range(edges[key], edges[key + 1]):
            size += key_size + prefixed((<uint32_t*>value_sizes.data)[row])
        sizes[run] += size


cdef bint _enters_earlier(const Run& a, const Run& b) noexcept nogil:
    if a.partition != b.partition:
        return a.partition < b.partition
    return a.hadoop_size < b.hadoop_size


cdef inline Place _place_of(Run* run) noexcept nogil:
    cdef const int64_t* offsets = run.offsets + run.start
    return Place(place_prefix(run.data + offsets[0], offsets[1] - offsets[0]), run)


cdef inline int _compare(const Run* run, uint32_t a, uint32_t b) noexcept nogil:
    """Any two keys of the run's pile."""
    return compare_bytes(run.data + run.offsets[a], run.offsets[a + 1] - run.offsets[a],
                         run.data + run.offsets[b], run.offsets[b + 1] - run.offsets[b])


cdef bint _precedes(const void* first, const void* second, bint stable) noexcept nogil:
    cdef uint32_t a = (<const Run*>first).start, b = (<const Run*>second).start
    cdef int order = _compare(<const Run*>first, a, b)
    return order < 0 or (order == 0 and stable and a < b)


@cython.final
cdef class RunPile:
    cdef Column keys, bounds
    cdef list values
    cdef vector[Run] runs
    cdef uint32_t ended  # The keys that belong to a run so far.

    def __cinit__(self):
        self.keys, self.bounds = new_column(Kind.RAW, 0), new_column(Kind.INT64, 1)
        self.bounds.push_integer(0)

    def extend(self, batch, int64_t start, int64_t stop):
        cdef Column source, target, bounds = (<object>batch).bounds
        cdef int64_t* edges = <int64_t*>bounds.data
        cdef int64_t i, first = lower_bound(edges, edges + bounds.length, start) - edges
        cdef int64_t last = lower_bound(edges, edges + bounds.length, stop) - edges
        cdef int64_t held = (<int64_t*>self.bounds.data)[self.keys.length]
        if not first <= last < bounds.length or edges[first] != start or edges[last] != stop:
            raise IndexError(f"records {start} to {stop} are not those of whole keys")
        if held + stop - start >= UINT32_MAX:
            raise OverflowError("too many records for one pile")
        if self.values is None:
            self.values = [new_column(source.kind, 0) for source in batch.values]
        if len(self.values) != len(batch.values):
            raise ValueError(f"expected {len(self.values)} value columns")
        for i, source in enumerate(batch.values):
            target = self.values[i]
            if target.kind == source.kind:
                target.extend(source, start, stop - start)
                continue
            columns = of_one_kind([target, source.slice(start, stop)])
            if columns[0] is not target:
                self.values[i] = target = new_column((<Column>columns[0]).kind, 0)
                target.extend(columns[0], 0, len(columns[0]))
            target.extend(columns[1], 0, stop - start)
        self.keys.extend(batch.keys, first, last - first)
        for i in range(first + 1, last + 1):
            self.bounds.push_integer(held + edges[i] - start)

    def batch(self):
        return Batch(self.keys, self.bounds, self.values or ())

    def end_runs(self, const int64_t[::1] partitions, const int64_t[::1] starts,
                 const int64_t[::1] hadoop_sizes):
        cdef const int64_t* edges = <const int64_t*>self.bounds.data
        cdef int64_t i, count = partitions.shape[0], base = edges[self.ended] - starts[0]
        cdef uint32_t start
        if starts.shape[0] != count + 1 or hadoop_sizes.shape[0] != count:
            raise ValueError("expected a start for each partition, and then the end")
        for i in range(count):
            start = self.ended
            while self.ended < self.keys.length and edges[self.ended] < base + starts[i + 1]:
                self.ended += 1
            if start == self.ended or edges[self.ended] != base + starts[i + 1]:
                raise ValueError(f"the run of partition {partitions[i]} is not in the pile")
            self.runs.push_back(Run(partitions[i], hadoop_sizes[i], start, self.ended, NULL, NULL))

    def merge(self, int64_t first, bint stable, int64_t[::1] key_starts):
        cdef int64_t records = (<int64_t*>self.bounds.data)[self.ended]
        cdef Column keys = new_column(Kind.INDEX, self.ended)
        cdef Column rows = new_column(Kind.INDEX, records)
        cdef Column bounds = new_column(Kind.INT64, self.ended + 1)
        cdef vector[Place] heap
        cdef size_t run = 0
        cdef int64_t at, size
        heap.resize(2 * self.runs.size())
        for at in range(<int64_t>heap.size()):
            vacate(heap.data(), at)
        with nogil:
            stable_sort(self.runs.begin(), self.runs.end(), _enters_earlier)
            for at in range(key_starts.shape[0]):
                key_starts[at] = keys.length
                size = 0
                while run < self.runs.size() and self.runs[run].partition == first + at:
                    self.runs[run].data, self.runs[run].offsets = self.keys.data, self.keys.starts
                    heap_add(heap.data(), size, _place_of(&self.runs[run]), _precedes, stable)
                    run, size = run + 1, size + 1
                self._drain(heap.data(), size, stable, keys, bounds, rows)
            bounds.push_integer(rows.length)
        if run < self.runs.size() or key_starts[key_starts.shape[0] - 1] < keys.length:
            raise ValueError("a run lies outside the range of partitions")
        values = [column.take(rows) for column in self.values or ()]
        return Batch(self.keys.take(keys).packed(), bounds, [column.packed() for column in values])

    cdef int _drain(self, Place* heap, int64_t size, bint stable, Column keys, Column bounds,
                    Column rows) except -1 nogil:
        """Take one partition's keys in order, and leave the heap vacant."""
        cdef const int64_t* edges = <const int64_t*>self.bounds.data
        cdef uint32_t* distinct = <uint32_t*>keys.data
        cdef int64_t row, first = keys.length
        cdef Run* top
        cdef Place last
        while size:
            top = <Run*>heap[0].source
            if keys.length == first or _compare(top, distinct[keys.length - 1], top.start):
                distinct[keys.length] = top.start
                keys.length += 1
                bounds.push_integer(rows.length)
            for row in range(edges[top.start], edges[top.start + 1]):
                (<uint32_t*>rows.data)[rows.length] = row
                rows.length += 1
            top.start += 1
            if top.start < top.stop:
                heap_replace_top(heap, size, _place_of(top), _precedes, stable)
            else:
                size -= 1
                last = heap_take_last(heap, size)
                if size:
                    heap_replace_top(heap, size, last, _precedes, stable)
        return 0
