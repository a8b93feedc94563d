# The sort plan's buffer. Keys are numbered as they arrive, so that a record is an id and its
# values, and only distinct keys are ever hashed for a partition, compared or stored.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport UINT32_MAX, int64_t, uint32_t
from libc.string cimport memcpy, memset

from fastmr._kernels.bits cimport claim_places, copy_bytes, load_word, prefetch

cdef enum:
    LONG_TEXT = 32  # Shorter values take no longer to copy than to point at.


@cython.final
cdef class Spill:
    cdef _KeyTable table  # None once it has been given up; from then on, each key gets a new id
    cdef Column keys, ids
    cdef list values, spare_values
    cdef int64_t trial
    cdef bint is_lent     # whether batches that are kept point into its values
    cdef Column firsts    # once sorted: an id for each distinct key, in order
    cdef Column places    # once sorted: where each distinct key's records start

    def __init__(self, Spill spent=None, int64_t trial=1 << 17):
        self.trial = trial
        self.table, self.ids = _KeyTable(0), new_column(INDEX, 0)
        if spent is not None:  # Fresh pages cost more than all the copying that fills them.
            self.spare_values = None if spent.is_lent else spent.values or spent.spare_values
            spent.values = spent.spare_values = spent.places = None

    def __len__(self):
        return self.ids.length

    @property
    def key_count(self):
        return self.keys.length if self.table is None else self.table.count

    @property
    def nbytes(self):
        return self.size()

    cdef int64_t size(self) noexcept nogil:
        cdef int64_t i, size = self.ids.length * 4
        for i in range(0 if self.values is None else list_size(self.values)):
            size += column_size(<Column>tuple_items(self.values)[i])
        return size + (column_size(self.keys) if self.table is None else self.table.nbytes())

    def add(self, Column keys not None, values, int64_t start, int64_t stop):
        cdef tuple given = tuple(values)
        cdef PyObject** columns = tuple_items(given)
        cdef int64_t count = len(given)
        require_kind(keys, TEXT, BINARY)
        common_length((keys, *given))
        with nogil:
            self.append(keys, columns, count, start, stop)

    cdef int append(self, Column keys, PyObject** values, int64_t count, int64_t start,
                    int64_t stop) except -1 nogil:
        cdef int64_t i, row
        if (not 0 <= start <= stop <= keys.length or self.places is not None
                or self.ids.length + stop - start >= UINT32_MAX):
            with gil:
                if self.places is not None:
                    raise ValueError("the spill is sorted")
                raise IndexError(f"cannot add rows {start} to {stop}")
        if self._holds_kinds_of(values, count):
            for i in range(count):
                (<Column>tuple_items(self.values)[i]).extend(<Column>values[i], start, stop - start)
        else:
            with gil:
                self._append_unlike(values, count, start, stop)
        self.ids.reserve(stop - start, 0)
        cdef uint32_t* ids = <uint32_t*>self.ids.data + self.ids.length
        self.ids.length += stop - start
        if self.table is None:
            for row in range(stop - start):
                ids[row] = self.keys.length + row
            return self.keys.extend(keys, start, stop - start)
        self.table.begin(keys)
        self.table.look_up(keys, start, stop, ids)
        if self.ids.length >= self.trial and self.table.count > 0.99 * self.ids.length:
            with gil:
                self.finish()
        return 0

    cdef bint _holds_kinds_of(self, PyObject** values, int64_t count) noexcept nogil:
        cdef int64_t i
        if self.values is None or list_size(self.values) != count:
            return False
        for i in range(count):
            if (<Column>tuple_items(self.values)[i]).kind != (<Column>values[i]).kind:
                return False
        return True

    cdef int _append_unlike(self, PyObject** columns, int64_t count, int64_t start,
                            int64_t stop) except -1:
        cdef int64_t i
        cdef list values = [<Column>columns[i] for i in range(count)]
        if self.values is None:
            spares = self.spare_values if len(self.spare_values or ()) == count else [None] * count
            self.values = [_emptied(spares[i], values[i].kind) for i in range(count)]
            self.spare_values = None
        self.values = [appended(held, value, start, stop - start)
                       for held, value in zip(self.values, values, strict=True)]
        return 0

    def finish(self):
        if self.table is not None:
            self.keys, self.table = self.table.finish(), None
        return self.keys

    def sort(self, Column keys not None, KeyOrder order not None, bint as_hadoop,
             int64_t threads=1):
        common_length((self.finish(), keys, order.rows))
        cdef int64_t groups = order.firsts.length - 1
        self.keys, self.firsts = keys, order.rows
        self.places = order.firsts
        if groups < keys.length:
            self.firsts = order.rows.take(order.firsts.slice(0, groups))
        if groups == self.ids.length:
            self.ids = order.rows
        elif as_hadoop:
            self._place_as_hadoop(order, groups, threads)
        else:
            self._place_in_order(order, groups)
        cdef const uint32_t* places = <const uint32_t*>self.places.data
        cdef int64_t first, stop
        return [(partition, places[first], places[stop])
                for partition, first, stop in order.partitions]

    cdef Buffer _find_places(self, KeyOrder order, int64_t groups, bint ranks_wanted):
        """Set `places`. Return, for each id, its key's rank or else where its records start."""
        cdef int64_t i, group, count = self.ids.length, keys = order.rows.length
        cdef Buffer held = Buffer(4 * keys)
        self.places = filled_column(INDEX, groups + 1)
        cdef const uint32_t* rows = <const uint32_t*>order.rows.data
        cdef const uint32_t* firsts = <const uint32_t*>order.firsts.data
        cdef const uint32_t* ids = <const uint32_t*>self.ids.data
        cdef uint32_t* by_id = <uint32_t*>held.data
        cdef uint32_t* places = <uint32_t*>self.places.data
        cdef uint32_t records, place = 0
        with nogil:
            memset(by_id, 0, held.size)
            for i in range(count):
                prefetch(by_id + ids[min(i + 32, count - 1)])
                by_id[ids[i]] += 1
            for group in range(groups):
                places[group] = place
                for i in range(firsts[group], firsts[group + 1]):
                    prefetch(by_id + rows[min(i + 32, keys - 1)])
                    records, by_id[rows[i]] = by_id[rows[i]], group if ranks_wanted else place
                    place += records
            places[groups] = place
        return held

    cdef _place_in_order(self, KeyOrder order, int64_t groups):
        cdef Buffer held = self._find_places(order, groups, False)
        cdef int64_t i, start, count = self.ids.length
        cdef Column records = filled_column(INDEX, count)
        cdef uint32_t* ids = <uint32_t*>self.ids.data
        cdef uint32_t* next_place = <uint32_t*>held.data
        cdef uint32_t* out = <uint32_t*>records.data
        with nogil:
            for start in range(0, count, 32):
                for i in range(start + 32, min(start + 64, count)):
                    prefetch(next_place + ids[i])
                claim_places(ids + start, min(32, count - start), next_place)
            for i in range(count):
                prefetch(out + ids[min(i + 32, count - 1)])
                out[ids[i]] = i
        self.ids = records

    cdef _place_as_hadoop(self, KeyOrder order, int64_t groups, int64_t threads):
        cdef Buffer ranks = self._find_places(order, groups, True)
        cdef const uint32_t* rank_of = <const uint32_t*>ranks.data
        cdef uint32_t* ids = <uint32_t*>self.ids.data
        cdef int64_t i, count = self.ids.length
        with nogil:
            for i in range(count):
                prefetch(rank_of + ids[min(i + 32, count - 1)])
                ids[i] = rank_of[ids[i]]
        ranks = None
        hadoop_order(ids, count, <const uint32_t*>self.places.data, groups, ids, threads)

    def take(self, int64_t start, int64_t stop, bint kept=False):
        if self.places is None or not 0 <= start < stop <= self.ids.length:
            raise IndexError(f"no sorted records from {start} to {stop}")
        cdef const uint32_t* places = <const uint32_t*>self.places.data
        cdef int64_t group, first = _group_at(places, self.places.length - 1, start)
        cdef int64_t groups = _group_at(places, self.places.length - 1, stop - 1) + 1 - first
        cdef const uint32_t* rows = <const uint32_t*>self.ids.data + start
        cdef bint is_lent
        cdef Column column, value, keys = new_column(RAW, groups)
        cdef Column bounds = filled_column(INT64, groups + 1)
        cdef list values = []
        with nogil:
            keys.gather(self.keys, <const uint32_t*>self.firsts.data + first, groups)
            for group in range(groups + 1):
                (<int64_t*>bounds.data)[group] = (min(max(places[first + group], start), stop)
                                                  - start)
        for value in self.values:
            is_lent = (value.width == 0 and value.valid == NULL
                       and value.value_bytes(0, value.length) >= LONG_TEXT * value.length)
            self.is_lent |= is_lent and kept
            column = (spans_within(value, value.kind, stop - start) if is_lent
                      else new_column(value.kind, stop - start))
            with nogil:
                if is_lent:
                    _gather_spans(column, value, rows)
                else:
                    column.gather(value, rows, stop - start)
            values.append(column)
        return Batch(keys, bounds, values)


cdef Column _emptied(Column column, Kind kind):
    if column is None or column.kind != kind or column.room < 0:
        return None
    column.length = 0
    column.valid = NULL
    return column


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
