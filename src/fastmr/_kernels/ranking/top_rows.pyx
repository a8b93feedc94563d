# Dropping, in a worker's loop, the rows that cannot be among the first of their group.
#
# Each group has a heap of the best keys that this thread has seen, with the worst of them on top.
# A row that does not beat the top is dropped. Most rows lose on their first column alone, which is
# compared as a double, so only the few others have their keys encoded.
cimport cython
from cpython.object cimport PyObject
from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT32_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr._core cimport (
    Buffer, Chunk, Column, KeyCodec, KeyField, Kind, Operator, new_column, require_width)
from fastmr._kernels.bits cimport key_prefix
from fastmr._kernels.number cimport Number, mantissa_of, tag_of

cdef enum:
    WORDS = 5
    CUT_SHORT = 8 * WORDS  # The size that a Prefix gives for any key that it cannot hold whole.
    TRIAL_ROWS = 1 << 16

cdef int64_t EXACT_IN_DOUBLE = 1LL << 53
cdef uint32_t NO_GROUP = <uint32_t>-1
cdef double[23] _TENS = [10.0 ** digits for digits in range(23)]

# A key's first bytes and then its size, as words that order as keys do, or else tie.
cdef struct Prefix:
    uint64_t words[WORDS]

cdef struct Entry:
    double rank  # Of its first column.
    Prefix key

cdef struct Group:
    double worst_rank  # Infinite until its heap is full.
    int64_t size
    Prefix name


cdef inline Prefix _prefix_of(Column keys, int64_t i) noexcept nogil:
    cdef Prefix prefix
    cdef int64_t word, size = keys.ends[i] - keys.starts[i]
    for word in range(WORDS):
        prefix.words[word] = 0 if size <= 8 * word else key_prefix(
            keys.data + keys.starts[i] + 8 * word, size - 8 * word)
    prefix.words[WORDS - 1] = prefix.words[WORDS - 1] >> 8 << 8 | min(size, <int64_t>CUT_SHORT)
    return prefix


cdef inline bint _is_whole(const Prefix* prefix) noexcept nogil:
    return <uint8_t>prefix.words[WORDS - 1] < CUT_SHORT


cdef inline int _compare_prefixes(const Prefix* a, const Prefix* b) noexcept nogil:
    cdef int word
    for word in range(WORDS):
        if a.words[word] != b.words[word]:
            return -1 if a.words[word] < b.words[word] else 1
    return 0


cdef inline double _rank_of(Column column, int64_t row) noexcept nogil:
    """A greater rank means a greater value. NaN says nothing."""
    cdef Number number
    cdef int64_t mantissa
    if column.valid and not column.valid[row]:
        return NAN
    if column.kind == Kind.NUMBER:
        number = (<Number*>column.data)[row]
        mantissa = <int64_t>mantissa_of(number)
        if not (1 <= tag_of(number) <= 23 and -EXACT_IN_DOUBLE <= mantissa_of(number)
                <= EXACT_IN_DOUBLE):
            return NAN
        return <double>mantissa / _TENS[tag_of(number) - 1]  # Both exact, so rounded only once.
    if column.width == 0:
        return <double><int64_t>(key_prefix(column.data + column.starts[row],
                                            column.ends[row] - column.starts[row]) >> 1)
    if column.kind >= Kind.FLOAT32:
        return (<double*>column.data)[row]
    return <double>(<int64_t*>column.data)[row]


cdef inline void _add_to_heap(Entry* heap, int64_t size, const Entry* entry) noexcept nogil:
    while size and _compare_prefixes(&heap[(size - 1) >> 1].key, &entry.key) < 0:
        heap[size] = heap[(size - 1) >> 1]
        size = (size - 1) >> 1
    heap[size] = entry[0]


cdef inline void _replace_top(Entry* heap, int64_t size, const Entry* entry) noexcept nogil:
    cdef int64_t at = 0, child = 1
    while child < size:
        child += child + 1 < size and _compare_prefixes(&heap[child].key, &heap[child + 1].key) < 0
        if _compare_prefixes(&heap[child].key, &entry.key) <= 0:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = entry[0]


@cython.final
cdef class TopRows(Operator):
    cdef KeyCodec group_codec, order_codec
    cdef int64_t limit, group_count, most_groups
    cdef Buffer slots, groups, heaps  # A slot holds a group's number plus 1.
    cdef uint64_t slot_mask
    cdef Column keys, rows, groups_of_rows
    cdef _Selection selection
    cdef int64_t seen, passed  # Rows, since it last asked whether dropping pays.
    cdef bint has_given_up

    def __init__(self, KeyCodec groups not None, KeyCodec order not None, int64_t limit,
                 int64_t memory):
        if limit < 1:
            raise ValueError(f"the limit must be at least 1, not {limit}")
        self.group_codec, self.order_codec = groups, order
        self.limit = min(limit, INT32_MAX)
        self.most_groups = memory // (self._heap_size() * sizeof(Entry) + sizeof(Group) + 16)
        self.has_given_up = self.most_groups == 0 or limit > self.limit
        self.slots, self.groups, self.heaps = Buffer(), Buffer(), Buffer()
        self.keys, self.selection = new_column(Kind.RAW, 0), _Selection()
        self.rows, self.groups_of_rows = new_column(Kind.INDEX, 0), new_column(Kind.INDEX, 0)
        self._resize_slots(16)

    cdef inline int64_t _heap_size(self) noexcept nogil:
        return self.limit if self.order_codec.count else 0

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        if self.has_given_up or not self._can_encode(chunk):
            return self.pass_on(chunk, chunk.columns, chunk.width, chunk.rows, NULL)
        self.rows.refill(chunk.rows)
        self._find_groups(chunk)
        cdef const uint32_t* rows = <const uint32_t*>self.rows.data
        cdef int64_t count = (self._admit(chunk, self._list_contenders(chunk))
                              if self.order_codec.count else self._list_earliest(chunk.rows))
        if self.group_count == self.most_groups:
            self.seen, self.passed = self.seen + chunk.rows, self.passed + count
        if self.seen > TRIAL_ROWS:  # Are most rows of groups that it has no room for?
            self.has_given_up = self.group_codec.count and 4 * self.passed > 3 * self.seen
            self.seen = self.passed = 0
        if count == 0 or count == chunk.rows:
            return self.pass_on(chunk, chunk.columns, chunk.width, count, NULL)
        cdef PyObject** columns = self.selection.resized(chunk.width)
        memcpy(columns, chunk.columns, sizeof(PyObject*) * chunk.width)
        self.selection.keep(chunk.width, rows, count)
        return self.pass_on(chunk, columns, chunk.width, count, rows)

    cdef int _can_encode(self, const Chunk* chunk) except -1 nogil:
        """A chunk with a very wide number has another kind of column."""
        cdef int64_t i, leading = self.group_codec.count
        cdef const KeyField* field
        cdef Kind kind
        require_width(chunk, leading + self.order_codec.count)
        for i in range(leading + self.order_codec.count):
            field = (self.group_codec.fields + i if i < leading
                     else self.order_codec.fields + (i - leading))
            kind = (<Column>chunk.columns[i]).kind
            if kind != field.kind and max(kind, field.kind) > Kind.RAW:
                return False
        return True

    cdef int _find_groups(self, const Chunk* chunk) except -1 nogil:
        self.groups_of_rows.refill(chunk.rows)
        cdef uint32_t* out = <uint32_t*>self.groups_of_rows.data
        cdef Prefix name
        cdef int64_t row
        if self.group_codec.count == 0:
            memset(&name, 0, sizeof(name))
            memset(out, self._group_named(&name), 4 * chunk.rows)  # Which is group 0.
            return 0
        cdef PyObject* names = chunk.columns[0]
        if not self.group_codec.is_key_already(chunk.columns):
            self.keys.clear()
            self.group_codec.encode_into(chunk.columns, chunk.rows, self.keys)
            names = <PyObject*>self.keys
        for row in range(chunk.rows):
            name = _prefix_of(<Column>names, row)
            out[row] = self._group_named(&name) if _is_whole(&name) else NO_GROUP
        return 0

    cdef inline uint32_t* _slot_for(self, const Prefix* name) noexcept nogil:
        cdef uint32_t* slots = <uint32_t*>self.slots.data
        cdef Group* groups = <Group*>self.groups.data
        cdef uint64_t at = 0
        cdef int word
        for word in range(WORDS):
            at += (name.words[word] ^ name.words[word] >> 32) * (0x9E3779B97F4A7C15ULL * (
                2 * word + 1))
        at = (at ^ at >> 29) * 0xBF58476D1CE4E5B9ULL >> 32 & self.slot_mask
        while slots[at] and _compare_prefixes(&groups[slots[at] - 1].name, name):
            at = at + 1 & self.slot_mask
        return slots + at

    cdef inline int64_t _group_named(self, const Prefix* name) except -2 nogil:
        cdef uint32_t* slot = self._slot_for(name)
        if slot[0] or self.group_count == self.most_groups:
            return <uint32_t>(slot[0] - 1)
        self.group_count += 1
        slot[0] = self.group_count
        self.groups.reserve(self.group_count * sizeof(Group))
        self.heaps.reserve(self.group_count * self._heap_size() * sizeof(Entry))
        cdef Group* group = <Group*>self.groups.data + (self.group_count - 1)
        group.worst_rank, group.size, group.name = INFINITY, 0, name[0]
        if 2 * <uint64_t>self.group_count > self.slot_mask:
            self._resize_slots(2 * (self.slot_mask + 1))
        return self.group_count - 1

    cdef int _resize_slots(self, int64_t count) except -1 nogil:
        cdef int64_t i
        self.slots.reserve(4 * count)
        memset(self.slots.data, 0, 4 * count)
        self.slot_mask = count - 1
        for i in range(self.group_count):
            self._slot_for(&(<Group*>self.groups.data)[i].name)[0] = i + 1
        return 0

    cdef int64_t _list_earliest(self, int64_t rows) noexcept nogil:
        cdef const uint32_t* numbers = <const uint32_t*>self.groups_of_rows.data
        cdef Group* groups = <Group*>self.groups.data
        cdef int64_t row, count = 0
        for row in range(rows):
            (<uint32_t*>self.rows.data)[count] = row
            if numbers[row] != NO_GROUP:
                groups[numbers[row]].size += 1
            count += numbers[row] == NO_GROUP or groups[numbers[row]].size <= self.limit
        return count

    cdef inline double _sign(self) noexcept nogil:
        return -1 if self.order_codec.fields.flip else 1

    cdef int64_t _list_contenders(self, const Chunk* chunk) noexcept nogil:
        cdef const uint32_t* numbers = <const uint32_t*>self.groups_of_rows.data
        cdef const Group* groups = <const Group*>self.groups.data
        cdef PyObject* column = chunk.columns[self.group_codec.count]
        cdef uint32_t* out = <uint32_t*>self.rows.data
        cdef double sign = self._sign()
        cdef int64_t row, count = 0
        for row in range(chunk.rows):
            if numbers[row] == NO_GROUP or not (
                    sign * _rank_of(<Column>column, row) > groups[numbers[row]].worst_rank):
                out[count] = row
                count += 1
        if self.group_codec.count == 0 and count > 2 * self.limit:
            return self._not_beaten_by_last(<Column>column, count)
        return count

    cdef int64_t _not_beaten_by_last(self, Column column, int64_t contenders) noexcept nogil:
        """In input that is sorted the other way, every row contends, but the last ones win."""
        cdef uint32_t* rows = <uint32_t*>self.rows.data
        cdef double rank, worst = -INFINITY, sign = self._sign()
        cdef int64_t i, count = 0
        for i in range(contenders - self.limit, contenders):
            rank = sign * _rank_of(column, rows[i])
            worst = max(worst, rank) if rank == rank else INFINITY
        for i in range(contenders):
            rows[count] = rows[i]
            count += not sign * _rank_of(column, rows[i]) > worst
        return count

    cdef int64_t _admit(self, const Chunk* chunk, int64_t contenders) except -1 nogil:
        """Put the contenders into the heaps, and list only those that are still there."""
        cdef const uint32_t* numbers = <const uint32_t*>self.groups_of_rows.data
        cdef PyObject** columns = chunk.columns + self.group_codec.count
        cdef uint32_t* rows = <uint32_t*>self.rows.data
        cdef int64_t i, count = 0
        cdef Entry entry
        self.keys.clear()
        self.order_codec.encode_rows(columns, rows, 0, contenders, self.keys)
        for i in range(contenders):
            if numbers[rows[i]] != NO_GROUP:
                entry.rank = self._sign() * _rank_of(<Column>columns[0], rows[i])
                entry.key = _prefix_of(self.keys, i)
                if not self._offer(numbers[rows[i]], &entry):
                    rows[i] = NO_GROUP
        for i in range(contenders):
            if rows[i] != NO_GROUP and not self._was_displaced(numbers[rows[i]], i):
                rows[count] = rows[i]
                count += 1
        return count

    cdef inline bint _offer(self, uint32_t number, const Entry* entry) noexcept nogil:
        """Return whether the row may be among the first."""
        cdef Group* group = <Group*>self.groups.data + number
        cdef Entry* heap = <Entry*>self.heaps.data + number * self.limit
        cdef int order
        if group.size < self.limit:
            _add_to_heap(heap, group.size, entry)
            group.size += 1
        else:
            order = _compare_prefixes(&entry.key, &heap.key)
            if order >= 0:
                return order == 0 and not _is_whole(&entry.key)
            _replace_top(heap, self.limit, entry)
        if group.size == self.limit:
            group.worst_rank = heap.rank
        return True

    cdef inline bint _was_displaced(self, uint32_t number, int64_t key) noexcept nogil:
        if number == NO_GROUP or (<Group*>self.groups.data)[number].size < self.limit:
            return False
        cdef Prefix prefix = _prefix_of(self.keys, key)
        return _compare_prefixes(&prefix, &(<Entry*>self.heaps.data)[number * self.limit].key) > 0
