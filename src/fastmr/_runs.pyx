"""Loops over the runs of many partitions at once. Their contracts are in _runs.pyi."""

cimport cython
from libc.stdint cimport UINT32_MAX, int64_t, uint32_t, uint64_t
from libcpp.algorithm cimport lower_bound, stable_sort, upper_bound
from libcpp.vector cimport vector

from fastmr._core cimport Column, Kind, new_column
from fastmr._kernels.bits cimport compare_bytes, key_prefix, likely

from fastmr._core import Batch, cast


cdef struct Run:  # Some neighbouring keys of a pile.
    int64_t partition
    int64_t hadoop_size
    uint32_t start
    uint32_t stop

cdef struct Head:  # A run's next key, in the heap.
    uint64_t prefix
    uint32_t key
    uint32_t stop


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


cdef inline int64_t _with_length(int64_t size) noexcept nogil:
    if likely(size < 128):
        return size + 1
    return size + 2 + (size >= 1 << 8) + (size >= 1 << 16) + (size >= 1 << 24)


def add_hadoop_sizes(Column key_sizes not None, Column bounds not None, Column value_sizes not None,
                     int64_t first_record, const int64_t[::1] starts, int64_t[::1] sizes):
    cdef const int64_t* edges = <const int64_t*>bounds.data
    if (key_sizes.kind != Kind.INDEX or value_sizes.kind != Kind.INDEX or bounds.kind != Kind.INT64
            or bounds.length != key_sizes.length + 1 or starts.shape[0] != sizes.shape[0] + 1
            or value_sizes.length != edges[key_sizes.length]):
        raise ValueError("expected the sizes of a batch's keys and values")
    if not starts[0] <= first_record <= starts[sizes.shape[0]] - value_sizes.length:
        raise IndexError(f"no run holds the records from {first_record}")
    cdef int64_t* first = <int64_t*>&starts[0]
    cdef int64_t key, row, key_size, size
    cdef int64_t run = upper_bound(first, first + sizes.shape[0], first_record) - first - 1
    for key in range(key_sizes.length):
        while first_record + edges[key] >= starts[run + 1]:
            run += 1
        key_size, size = _with_length((<uint32_t*>key_sizes.data)[key]), 0
        for row in range(edges[key], edges[key + 1]):
            size += key_size + _with_length((<uint32_t*>value_sizes.data)[row])
        sizes[run] += size


cdef bint _enters_earlier(const Run& a, const Run& b) noexcept nogil:
    if a.partition != b.partition:
        return a.partition < b.partition
    return a.hadoop_size < b.hadoop_size


@cython.final
cdef class RunPile:
    cdef Column keys, bounds
    cdef list values
    cdef vector[Run] runs
    cdef uint32_t ended  # The keys that belong to a run so far.
    cdef bint stable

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
            if target.kind != Kind.OBJECT:  # A number was too wide for a cell.
                self.values[i] = new_column(Kind.OBJECT, 0)
                (<Column>self.values[i]).extend(cast(target, Kind.OBJECT), 0, target.length)
            source = cast(source.slice(start, stop), Kind.OBJECT)
            (<Column>self.values[i]).extend(source, 0, stop - start)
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
            self.runs.push_back(Run(partitions[i], hadoop_sizes[i], start, self.ended))

    def merge(self, int64_t first, bint stable, int64_t[::1] key_starts):
        cdef int64_t records = (<int64_t*>self.bounds.data)[self.ended]
        cdef Column keys = new_column(Kind.INDEX, self.ended)
        cdef Column rows = new_column(Kind.INDEX, records)
        cdef Column bounds = new_column(Kind.INT64, self.ended + 1)
        cdef vector[Head] heap
        cdef size_t run = 0
        cdef int64_t at
        self.stable = stable
        with nogil:
            stable_sort(self.runs.begin(), self.runs.end(), _enters_earlier)
            for at in range(key_starts.shape[0]):
                key_starts[at] = keys.length
                while run < self.runs.size() and self.runs[run].partition == first + at:
                    self._push(heap, self._head(self.runs[run].start, self.runs[run].stop))
                    run += 1
                self._drain(heap, keys, bounds, rows)
            bounds.push_integer(rows.length)
        if run < self.runs.size() or key_starts[key_starts.shape[0] - 1] < keys.length:
            raise ValueError("a run lies outside the range of partitions")
        values = [column.take(rows) for column in self.values or ()]
        return Batch(self.keys.take(keys).packed(), bounds, [column.packed() for column in values])

    cdef inline Head _head(self, uint32_t key, uint32_t stop) noexcept nogil:
        cdef const int64_t* offsets = self.keys.starts + key
        return Head(key_prefix(self.keys.data + offsets[0], offsets[1] - offsets[0]), key, stop)

    cdef inline int _compare(self, uint32_t a, uint32_t b) noexcept nogil:
        cdef const int64_t* offsets = self.keys.starts
        return compare_bytes(self.keys.data + offsets[a], offsets[a + 1] - offsets[a],
                             self.keys.data + offsets[b], offsets[b + 1] - offsets[b])

    cdef inline bint _precedes(self, Head a, Head b) noexcept nogil:
        if a.prefix != b.prefix:
            return a.prefix < b.prefix
        cdef int order = self._compare(a.key, b.key)
        return order < 0 or (order == 0 and self.stable and a.key < b.key)

    cdef void _push(self, vector[Head]& heap, Head head) noexcept nogil:
        cdef size_t at = heap.size()
        heap.push_back(head)
        while at and self._precedes(head, heap[(at - 1) // 2]):
            heap[at], at = heap[(at - 1) // 2], (at - 1) // 2
        heap[at] = head

    cdef int _drain(self, vector[Head]& heap, Column keys, Column bounds,
                    Column rows) except -1 nogil:
        """Take one partition's keys in order. As in `Merge`, nothing moves on a tie."""
        cdef const int64_t* edges = <const int64_t*>self.bounds.data
        cdef uint32_t* distinct = <uint32_t*>keys.data
        cdef int64_t row, first = keys.length
        cdef size_t at, child
        cdef Head top
        while not heap.empty():
            top = heap[0]
            if keys.length == first or self._compare(distinct[keys.length - 1], top.key):
                distinct[keys.length] = top.key
                keys.length += 1
                bounds.push_integer(rows.length)
            for row in range(edges[top.key], edges[top.key + 1]):
                (<uint32_t*>rows.data)[rows.length] = row
                rows.length += 1
            if top.key + 1 < top.stop:
                top = self._head(top.key + 1, top.stop)
            else:
                top = heap.back()
                heap.pop_back()
            at, child = 0, 1
            while child < heap.size():
                if child + 1 < heap.size():
                    child += self._precedes(heap[child + 1], heap[child])
                if not self._precedes(heap[child], top):
                    break
                heap[at], at, child = heap[child], child, 2 * child + 1
            if not heap.empty():
                heap[at] = top
        return 0
