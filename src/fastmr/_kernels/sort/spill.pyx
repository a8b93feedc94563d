# The sort plan's buffer. Keys are numbered as they arrive, so that a record is an id and its
# values, and only distinct keys are ever hashed for a partition, compared or stored.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport UINT32_MAX, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr._kernels.bits cimport claim_places, copy_bytes, load_word, prefetch
from fastmr._kernels.number cimport Number
from fastmr._kernels.vint cimport prefixed

from fastmr.threads import ordered_map, stop_if_unwanted

cdef enum:
    LONG_TEXT = 32  # Shorter values take no longer to copy than to point at.
    FIRST_LOOK = 1 << 16  # at how often keys repeat


@cython.final
cdef class Spill:
    cdef _KeyTable table  # None once it has been given up; from then on, each key gets a new id
    cdef Column keys, ids
    cdef readonly list values
    cdef list spare_values
    cdef int64_t trial
    cdef int64_t seen_records, seen_keys  # at the last look
    cdef double seen_repeats              # their share of the records between the last two looks
    cdef int64_t hadoop_size
    cdef Column hadoop_sizes  # of each record, if the records will be parted
    cdef bint is_placed   # whether the values themselves are sorted, and not only their ids
    cdef Column counting  # the bounds that batches share if each key has one record
    cdef Column firsts    # once sorted: an id for each distinct key, in order
    cdef Column places    # once sorted: where each distinct key's records start

    def __init__(self, Spill spent=None, int64_t trial=1 << 17):
        self.trial = trial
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
        return self.size()

    cdef int64_t size(self) noexcept nogil:
        cdef int64_t i, size = self.ids.length * (4 if self.hadoop_sizes is None else 8)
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
        if not self._has_enough_repeats():
            with gil:
                self.finish()
        return 0

    cdef bint _has_enough_repeats(self) noexcept nogil:
        """Few repeats do not pay for the table, unless they are growing commoner."""
        cdef int64_t records = self.ids.length, keys = self.table.count
        cdef double earlier = self.seen_repeats
        if records >= self.trial and keys > 0.99 * records:
            return False
        if records < max(FIRST_LOOK, 2 * self.seen_records):
            return True
        self.seen_repeats = 1 - (keys - self.seen_keys) / <double>(records - self.seen_records)
        self.seen_records, self.seen_keys = records, keys
        return records < self.trial or self.seen_repeats >= min(0.3, 1.25 * earlier)

    cdef int add_hadoop_sizes(self, Column key_sizes, Column value_sizes, int64_t start,
                              int64_t stop) except -1 nogil:
        """Of the records that were last appended."""
        cdef const uint32_t* keys = <const uint32_t*>key_sizes.data
        cdef const uint32_t* values = <const uint32_t*>value_sizes.data
        cdef uint32_t* out = NULL
        cdef int64_t row, size, total = 0
        if self.hadoop_sizes is not None:
            self.hadoop_sizes.reserve(stop - start, 0)
            out = <uint32_t*>self.hadoop_sizes.data + self.hadoop_sizes.length
            self.hadoop_sizes.length += stop - start
        for row in range(start, stop):
            size = prefixed(keys[row]) + prefixed(values[row])
            total += size
            if out:
                out[row - start] = size
        self.hadoop_size += total
        return 0

    def sizes_in_hadoop(self, list ranges not None):
        if len(ranges) == 1:
            return [self.hadoop_size]
        if self.hadoop_sizes is None or self.places is None or self.is_placed:
            raise ValueError("the spill does not know the sizes of its sorted records")
        cdef const uint32_t* sizes = <const uint32_t*>self.hadoop_sizes.data
        cdef const uint32_t* rows = <const uint32_t*>self.ids.data
        cdef Column totals = Column.of(INT64, [min(stop, len(self)) for _, _, stop in ranges])
        cdef int64_t* out = <int64_t*>totals.data
        cdef int64_t i, run, total, start = 0, last = self.ids.length - 1
        with nogil:
            for run in range(totals.length):
                total = 0
                for i in range(start, out[run]):
                    prefetch(sizes + rows[min(i + 32, last)])
                    total += sizes[rows[i]]
                start, out[run] = max(start, out[run]), total
        return totals.to_list()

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
        if self.values is not None and len(self.values) != count:
            raise ValueError(f"expected {len(self.values)} value columns")
        if self.values is None:
            spares = self.spare_values if len(self.spare_values or ()) == count else [None] * count
            self.values = [_emptied(spares[i], values[i].kind) for i in range(count)]
            self.spare_values = None
        for i in range(count):
            held, value = self.values[i], values[i].slice(start, stop)
            if held is not None:
                held, value = of_one_kind([held, value])
            self.values[i] = appended(held, value, 0, stop - start)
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
        cdef Column column
        for column in (keys, *(self.values or ())):
            if column.width == 0 and column.length > CACHED_ROWS:
                with nogil:
                    note_even_size(column)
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
        cdef uint32_t* ids = <uint32_t*>self.ids.data
        cdef uint32_t* next_place = <uint32_t*>held.data
        cdef Column value
        with nogil:
            for start in range(0, count, 32):
                for i in range(start + 32, min(start + 64, count)):
                    prefetch(next_place + ids[i])
                claim_places(ids + start, min(32, count - start), next_place)
        held = None
        # Moving a value takes no longer than moving its number would.
        self.is_placed = all([value.width >= 8 and value.valid == NULL for value in self.values])
        if not self.is_placed:
            self.ids = _moved_to(ids, None, count)
        for i in range(len(self.values) if self.is_placed else 0):
            self.values[i] = _moved_to(ids, self.values[i], count)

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

    def take(self, int64_t start, int64_t stop):
        keys, bounds = self._keys_of(start, stop)
        return Batch(keys, bounds, [self._values_of(value, start, stop) for value in self.values])

    def take_all(self, spans, int64_t threads):
        """One column at a time, which suits the cache, and frees its memory for the next."""
        def gather(task):
            stop_if_unwanted()
            column, (start, stop) = task
            if column < 0:
                return self._keys_of(start, stop)
            return self._values_of(self.values[column], start, stop)

        tasks = [(column, span) for column in range(-1, len(self.values)) for span in spans]
        blocks = [[] for _ in spans]
        for i, part in enumerate(ordered_map(gather, tasks, min(threads, len(spans)))):
            blocks[i % len(spans)].append(part)
            if i + 1 == len(spans):
                self.keys = self.firsts = None
            elif (i + 1) % len(spans) == 0:
                self.values[tasks[i][0]] = None
        self.values = self.places = None
        return [Batch(*block[0], block[1:]) for block in blocks]

    cdef tuple _keys_of(self, int64_t start, int64_t stop):
        if self.places is None or self.keys is None or not 0 <= start < stop <= self.ids.length:
            raise IndexError(f"no sorted records from {start} to {stop}")
        cdef const uint32_t* places = <const uint32_t*>self.places.data
        cdef int64_t group, first = _group_at(places, self.places.length - 1, start)
        cdef int64_t groups = _group_at(places, self.places.length - 1, stop - 1) + 1 - first
        cdef Column keys = new_column(RAW, groups)
        cdef bint are_distinct = groups == stop - start
        cdef Column bounds = (self._counting_to(groups) if are_distinct
                              else filled_column(INT64, groups + 1))
        with nogil:
            keys.gather(self.keys, <const uint32_t*>self.firsts.data + first, groups)
            for group in range(0 if are_distinct else groups + 1):
                (<int64_t*>bounds.data)[group] = (min(max(places[first + group], start), stop)
                                                  - start)
        return keys, bounds

    cdef Column _values_of(self, Column value, int64_t start, int64_t stop):
        if not 0 <= start < stop <= self.ids.length:
            raise IndexError(f"no sorted records from {start} to {stop}")
        if self.is_placed:
            return value.slice(start, stop)
        cdef const uint32_t* rows = <const uint32_t*>self.ids.data + start
        cdef bint is_lent = (value.width == 0 and value.valid == NULL
                             and value.value_bytes(0, value.length) >= LONG_TEXT * value.length)
        cdef Column column = (new_spans(value.kind, value.bytes_held, stop - start) if is_lent
                              else new_column(value.kind, stop - start))
        with nogil:
            if is_lent:
                _gather_spans(column, value, rows)
            else:
                column.gather(value, rows, stop - start)
        return column

    cdef Column _counting_to(self, int64_t last):
        cdef Column counting = self.counting
        if counting is None or counting.length <= last:
            counting = self.counting = Column.counting(last + 1)
        return counting.slice(0, last + 1)


def of_one_kind(list columns not None):
    kinds = {column.kind for column in columns}
    if len(kinds) < 2:
        return columns
    return [cast(column, NUMBER if kinds == {INT64, NUMBER} else OBJECT) for column in columns]


cdef Column _moved_to(const uint32_t* places, Column source, int64_t count):
    """Each of the source's values at its place. With no source, each row's number."""
    cdef Column out = filled_column(INDEX if source is None else source.kind, count)
    with nogil:
        if source is None:
            _scatter(<uint32_t*>out.data, <uint32_t*>NULL, places, count)
        elif source.width == 8:
            _scatter(<uint64_t*>out.data, <uint64_t*>source.data, places, count)
        else:
            _scatter(<Number*>out.data, <Number*>source.data, places, count)
    return out


cdef inline void _scatter(Cell* out, Cell* source, const uint32_t* places,
                          int64_t count) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        prefetch(out + places[min(i + 32, count - 1)])
        out[places[i]] = source[i] if source else i


cdef Column _emptied(Column column, Kind kind):
    if column is None or column.kind != kind or column.room < 0:
        return None
    column.clear()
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
