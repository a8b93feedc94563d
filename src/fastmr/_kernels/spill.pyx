# The sort plan's buffer. Keys are numbered as they arrive, so that a record is an id and its
# values, and only distinct keys are ever hashed for a partition, compared or stored.
cimport cython
from libc.stdint cimport UINT32_MAX, int64_t, uint32_t
from libc.string cimport memcpy, memset

from fastmr._kernels.bits cimport copy_bytes, load_word, prefetch

cdef enum:
    # With under 1% of repeats among this many records, there are too many keys to gain from ids.
    TRIAL_RECORDS = 1 << 17


@cython.final
cdef class Spill:
    cdef _KeyTable table  # None once it has been given up; from then on, each key gets a new id
    cdef Column keys, ids
    cdef list values, spare_values
    cdef Column firsts    # once sorted: an id for each distinct key, in order
    cdef Column places    # once sorted: where each distinct key's records start

    def __init__(self, Spill spent=None):
        self.table, self.ids = _KeyTable(0), new_column(INDEX, 0)
        if spent is not None:  # Fresh pages cost more than all the copying that fills them.
            self.spare_values = spent.values or spent.spare_values
            spent.values = spent.spare_values = spent.places = None

    def __len__(self):
        return self.ids.length

    @property
    def key_count(self):
        return self.keys.length if self.table is None else self.table.count

    @property
    def nbytes(self):
        return (self.ids.nbytes + sum([value.nbytes for value in self.values or ()])
                + (self.keys.nbytes if self.table is None else self.table.nbytes()))

    def add(self, Column keys not None, values, int64_t start, int64_t stop):
        require_kind(keys, TEXT, BINARY)
        common_length((keys, *values))
        if not 0 <= start <= stop <= keys.length or self.ids.length + stop - start >= UINT32_MAX:
            raise IndexError(f"cannot add rows {start} to {stop}")
        if self.places is not None:
            raise ValueError("the spill is sorted")
        if self.values is None:
            self.values = [_emptied(spare, value.kind) for spare, value in zip(
                self.spare_values or [None] * len(values), values, strict=True)]
            self.spare_values = None
        self.values = [appended(held, value, start, stop - start)
                       for held, value in zip(self.values, values, strict=True)]
        cdef int64_t row
        self.ids.reserve(stop - start, 0)
        cdef uint32_t* ids = <uint32_t*>self.ids.data + self.ids.length
        with nogil:
            if self.table is None:
                for row in range(stop - start):
                    ids[row] = self.keys.length + row
                self.keys.extend(keys, start, stop - start)
            else:
                self.table.begin(keys)
                row = start
                while row < stop:
                    self.table.look_up(keys, row, min(STRIDE, stop - row), ids + row - start)
                    row += STRIDE
        self.ids.length += stop - start
        if self.ids.length >= TRIAL_RECORDS and self.key_count > 0.99 * self.ids.length:
            self.finish()

    def finish(self):
        if self.table is not None:
            self.keys, self.table = self.table.finish(), None
        return self.keys

    def sort(self, Column keys not None, KeyOrder order not None, bint as_hadoop):
        common_length((self.finish(), keys, order.rows))
        cdef int64_t groups = order.firsts.length - 1
        self.keys, self.firsts = keys, order.rows
        self.places = order.firsts
        if groups < keys.length:
            self.firsts = order.rows.take(order.firsts.slice(0, groups))
        if groups == self.ids.length:
            self.ids = order.rows
        else:
            self._place_records(order, groups, as_hadoop)
        cdef const uint32_t* places = <const uint32_t*>self.places.data
        cdef int64_t first, stop
        return [(partition, places[first], places[stop])
                for partition, first, stop in order.partitions]

    cdef _place_records(self, KeyOrder order, int64_t groups, bint as_hadoop):
        cdef int64_t i, group, count = self.ids.length
        cdef Column sorted_ids = self.ids if as_hadoop else filled_column(INDEX, count)
        cdef Buffer scratch = Buffer(4 * order.rows.length)
        self.places = filled_column(INDEX, groups + 1)
        cdef const uint32_t* rows = <const uint32_t*>order.rows.data
        cdef const uint32_t* firsts = <const uint32_t*>order.firsts.data
        cdef uint32_t* rank_of = <uint32_t*>scratch.data
        cdef uint32_t* ranks = <uint32_t*>self.ids.data
        cdef uint32_t* places = <uint32_t*>self.places.data
        cdef uint32_t* out = <uint32_t*>sorted_ids.data
        with nogil:
            for group in range(groups):
                for i in range(firsts[group], firsts[group + 1]):
                    rank_of[rows[i]] = group
            for i in range(count):
                prefetch(rank_of + ranks[min(i + 32, count - 1)])
                ranks[i] = rank_of[ranks[i]]
            memset(places, 0, 4 * (groups + 1))
            for i in range(count):
                prefetch(places + ranks[min(i + 32, count - 1)])
                places[ranks[i] + 1] += 1
            for group in range(groups):
                places[group + 1] += places[group]
            if as_hadoop:
                hadoop_order(ranks, count, places, groups, scratch, out)
            else:
                memcpy(rank_of, places, 4 * groups)
                _scatter_rows(ranks, count, rank_of, out)
        self.ids = sorted_ids

    def take(self, int64_t start, int64_t stop):
        if self.places is None or not 0 <= start < stop <= self.ids.length:
            raise IndexError(f"no sorted records from {start} to {stop}")
        cdef const uint32_t* places = <const uint32_t*>self.places.data
        cdef int64_t group, first = _group_at(places, self.places.length - 1, start)
        cdef int64_t groups = _group_at(places, self.places.length - 1, stop - 1) + 1 - first
        cdef Column column, keys = new_column(RAW, groups)
        cdef Column bounds = filled_column(INT64, groups + 1)
        cdef list values = []
        with nogil:
            keys.gather(self.keys, <const uint32_t*>self.firsts.data + first, groups)
            for group in range(groups + 1):
                (<int64_t*>bounds.data)[group] = (min(max(places[first + group], start), stop)
                                                  - start)
        for value in self.values:
            column = new_column(value.kind, stop - start)
            _gather_released(column, value, <const uint32_t*>self.ids.data + start, stop - start)
            values.append(column)
        return Batch(keys, bounds, values)


cdef Column _emptied(Column column, Kind kind):
    if column is None or column.kind != kind or column.room < 0:
        return None
    column.length = 0
    column.valid = NULL
    return column


cdef int _gather_released(Column column, Column source, const uint32_t* rows,
                          int64_t count) except -1:
    with nogil:
        return column.gather(source, rows, count)


cdef void _scatter_rows(const uint32_t* ranks, int64_t count, uint32_t* next_place,
                        uint32_t* out) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        prefetch(next_place + ranks[min(i + 32, count - 1)])
        prefetch(out + next_place[ranks[min(i + 16, count - 1)]])
        out[next_place[ranks[i]]] = i
        next_place[ranks[i]] += 1


cdef int64_t _group_at(const uint32_t* places, int64_t high, int64_t record) noexcept:
    cdef int64_t middle, low = 0
    while high - low > 1:
        middle = (low + high) // 2
        if places[middle] <= record:
            low = middle
        else:
            high = middle
    return low


def tag_keys(Column keys not None, Column partitions not None):
    require_kind(keys, TEXT, BINARY)
    require_kind(partitions, INDEX, INDEX)
    cdef int64_t row, size, at = 0, rows = common_length((keys, partitions))
    cdef Column tagged = new_column(RAW, rows)
    with nogil:
        tagged.reserve(rows, keys.value_bytes(0, rows) + 4 * rows)
        for row in range(rows):
            size = keys.ends[row] - keys.starts[row]
            copy_bytes(tagged.data + at, keys.data + keys.starts[row], size)
            memcpy(tagged.data + at + size, partitions.data + 4 * row, 4)
            at += size + 4
            tagged.ends[row] = at
    tagged.length = rows
    return tagged


def untag_keys(Column tagged not None):
    require_kind(tagged, TEXT, BINARY)
    cdef Column keys = spans_within(tagged, RAW, tagged.length)
    cdef Column partitions = filled_column(INDEX, tagged.length)
    cdef int64_t row
    for row in range(tagged.length):
        keys.starts[row] = tagged.starts[row]
        keys.ends[row] = max(tagged.ends[row] - 4, tagged.starts[row])
        (<uint32_t*>partitions.data)[row] = <uint32_t>load_word(tagged.data + keys.ends[row])
    return keys, partitions
