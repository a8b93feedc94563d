# One thread's way into a fold.
#
# Rows are folded into a table of the lane's own, which stays small enough for the cache. A table
# that meets many repeats may grow further: its common keys stay in the cache anyway. Once it is
# full it is frozen, and only the rows whose keys it lacks are dealt into parcels. When that is most
# of them, its states are dealt too, and it starts again. If it met few repeats, it is left aside
# for a while, and the rows are dealt as they are.
#
# Where the order of values matters, the table is never taken up again. If several lanes share such
# a fold, each only numbers its keys and holds the rows, until its turn comes to fold them.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport INT64_MAX, int64_t, uint32_t
from libc.string cimport memcpy

from fastmr._core cimport (
    Buffer, Chunk, Column, KeyCodec, Kind, Operator, new_column, require_width)

cdef enum:
    ROWS_AT_ONCE = 1 << 14
    TRIAL_KEYS = 1 << 15  # From this many on, a table must show that its keys repeat.
    WORTHWHILE_REPEATS = 3  # Rows for each key, at which a full table has paid its way.
    FIRST_PAUSE = 1 << 21  # Rows.


cpdef enum Order:
    FREE
    ALONE
    IN_TURN


@cython.final
cdef class Lane(Operator):
    cdef readonly FoldTable table
    cdef _Numbering numbering
    cdef _Dealer dealer
    cdef object operations
    cdef public object listener
    cdef public bint passes_on
    cdef public int64_t highest_limit, most_held
    cdef Buffer positions, picked
    cdef Column missed  # The rows in hand whose keys a frozen table lacks.
    cdef _Selection selection
    cdef bint may_freeze
    cdef int64_t key_count, value_count, width, limit
    cdef Order order
    cdef int64_t rows_folded, pause, rows_to_deal
    # IN_TURN: the rows in hand, and the shared table's row for each of this one's.
    cdef list held
    cdef Column held_ids
    cdef Buffer shared_rows
    cdef int64_t held_bytes

    def __init__(self, operations, KeyCodec codec not None, keys, values, Order order,
                 int64_t limit, dealing):
        self.operations, self.order, self.limit = operations, order, limit
        self.table = FoldTable(() if order == IN_TURN else operations)
        self.numbering = _Numbering(codec, [kind for _, kind in keys])
        self.dealer, self.pause = _Dealer(*dealing), FIRST_PAUSE
        self.most_held = self.dealer.page_size
        self.key_count, self.value_count = len(keys), len(values)
        self.positions = Buffer(8 * (self.key_count + self.value_count))
        self.picked = Buffer(self.positions.size + 8)
        for i, position in enumerate([*[position for position, _ in keys], *values]):
            (<int64_t*>self.positions.data)[i] = position
            self.width = max(self.width, position + 1)
        self.missed, self.selection = new_column(Kind.INDEX, 0), _Selection()
        # All missed rows are folded into one spare row, which must not grow with them.
        self.may_freeze = all([operation <= MAX or operation == MOMENTS
                               for operation, _ in operations])
        self.held, self.held_ids, self.shared_rows = [], new_column(Kind.INDEX, 0), Buffer()

    cdef int begin_piece(self, int64_t position) except -1 nogil:
        if self.order == IN_TURN:
            with gil:
                self.listener.begin_piece(self, position)
        return Operator.begin_piece(self, position)

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        cdef PyObject** keys = <PyObject**>self.picked.data
        cdef int64_t i, count, start = 0
        require_width(chunk, self.width)
        for i in range(self.key_count + self.value_count):
            keys[i] = chunk.columns[(<int64_t*>self.positions.data)[i]]
        self.numbering.is_plain = self.numbering.codec.is_key_already(keys)
        for i in range(self.key_count, self.key_count + self.value_count):
            if self.may_freeze and (<Column>keys[i]).kind == Kind.OBJECT:
                self.may_freeze = False  # The values of different keys might not compare.
                if self.table.table.is_frozen:
                    with gil:
                        self._start_again()
        if self.rows_to_deal <= 0:
            self.numbering.begin(self.table.table, keys)
        while start < chunk.rows:
            count = min(ROWS_AT_ONCE, chunk.rows - start)
            if self.rows_to_deal > 0:
                self._deal(keys, start, count)
                self.rows_to_deal -= count
                if self.rows_to_deal <= 0:
                    self.numbering.begin(self.table.table, keys)
            else:
                self._fold(keys, start, count)
            start += count
            if self.dealer.parcels.nbytes + self.held_bytes >= self.most_held:
                with gil:
                    self.listener.hand_in(self)
        return self.following.push(chunk) if self.passes_on else 0

    cdef int _deal(self, PyObject** keys, int64_t start, int64_t count) except -1 nogil:
        cdef PyObject** values = keys + self.key_count
        if self.numbering.is_plain:
            return self.dealer.deal(<Column>keys[0], start, values, self.value_count, start, count,
                                    False)
        self.numbering.encode(keys, NULL, start, count)
        return self.dealer.deal(self.numbering.encoded, 0, values, self.value_count, start, count,
                                False)

    cdef int _fold(self, PyObject** keys, int64_t first, int64_t rows) except -1 nogil:
        cdef uint32_t ids[STRIP]
        cdef int64_t count, start = first, known = self.table.table.count
        if self.order == IN_TURN:
            if not self._hold(keys + self.key_count, first, rows):
                return self._deal(keys, first, rows)
            self.held_ids.reserve(rows, 0)
        self.missed.refill(rows if self.table.table.is_frozen else 0)
        self.missed.length = 0
        while start < first + rows:
            count = min(STRIP if self.numbering.has_codes else self.table.strip(),
                        first + rows - start)
            if self.order == IN_TURN:
                self.numbering.number(self.table.table, keys, start, count,
                                      <uint32_t*>self.held_ids.data + self.held_ids.length)
                self.held_ids.length += count
            else:
                self.numbering.number(self.table.table, keys, start, count, ids)
                self.table.states.update(self.table.rows(ids, start, count), keys + self.key_count,
                                         False)
            if self.table.table.is_frozen:
                _list_missed(ids, count, known, start, self.missed)
            start += count
        if self.missed.length:
            self._deal_missed(keys)
        self.rows_folded += rows - self.missed.length
        if self._is_spent(known, rows, self.table.table.count - known + self.missed.length):
            with gil:
                self._start_again()
            self.numbering.begin(self.table.table, keys)
        return 0

    cdef bint _is_spent(self, int64_t known, int64_t rows, int64_t new) except -1 nogil:
        """Of the last `rows`, `new` had keys that were not among the `known`."""
        # With this share of new keys, there are several times as many as the table has seen.
        if known >= TRIAL_KEYS and 4 * new > 3 * rows >= STRIP:
            return True
        if self.table.size() <= self.limit:
            return False
        if self.order != FREE or 2 * new > rows >= STRIDE:
            return True
        if self.limit < self.highest_limit and self._has_paid() and not self.table.table.is_frozen:
            self.limit = min(2 * self.limit, self.highest_limit)
            return False
        if self.may_freeze and not self.table.table.is_frozen:
            self.table.table.freeze()
        return not self.may_freeze

    cdef int _deal_missed(self, PyObject** keys) except -1 nogil:
        cdef int64_t width = self.key_count + self.value_count
        cdef PyObject** chosen = self.selection.resized(width)
        memcpy(chosen, keys, width * sizeof(PyObject*))
        self.selection.keep(width, <const uint32_t*>self.missed.data, self.missed.length)
        return self._deal(chosen, 0, self.missed.length)

    cdef bint _hold(self, PyObject** values, int64_t start, int64_t count) except -1 nogil:
        """Return False if the lane has turned to dealing."""
        cdef int64_t i
        for i in range(self.value_count):
            if i >= list_size(<PyObject*>self.held) or (
                    (<Column>items_of(self.held)[i]).kind != (<Column>values[i]).kind):
                with gil:
                    if self.held_ids.length:
                        self.listener.hand_in(self)
                    self.held[i:i + 1] = [new_column((<Column>values[i]).kind, 0)]
        if self.rows_to_deal > 0:
            return False
        self.held_bytes += 4 * count
        for i in range(self.value_count):
            (<Column>items_of(self.held)[i]).extend(<Column>values[i], start, count)
            self.held_bytes += (<Column>values[i]).value_bytes(start, count)
        return True

    cdef inline bint _has_paid(self) noexcept nogil:
        return self.rows_folded >= WORTHWHILE_REPEATS * self.table.table.count

    cdef int _start_again(self) except -1:
        cdef bint has_paid = self._has_paid()
        self.start_dealing()
        if self.order == FREE:
            self.rows_to_deal = 0 if has_paid else self.pause
            self.pause = FIRST_PAUSE if has_paid else 4 * self.pause
        return 0

    @property
    def is_dealing(self):
        return self.rows_to_deal > 0

    def start_dealing(self):
        if self.order == IN_TURN and self.held_ids.length:
            self.dealer.deal_all(self.table.take(self.held_ids).keys, self.held, False)
            self._drop_held()
        elif self.order != IN_TURN:
            states = self.table.take()
            self.dealer.deal_all(states.keys, states.values, True)
        if self.table.table.count:
            self.table = FoldTable(() if self.order == IN_TURN else self.operations)
        self.rows_folded, self.rows_to_deal, self.numbering.is_stale = 0, INT64_MAX, True

    def deal_slices(self, Slices slices not None):
        with nogil:
            while slices.unpack_next():
                slices.spell_out_keys()
                self.dealer.deal(<Column>slices.columns[0], 0, slices.columns + 1,
                                 slices.column_count - 1, 0, slices.rows, slices.holds_states)
                if self.dealer.parcels.nbytes >= self.dealer.page_size:
                    with gil:
                        self.listener.hand_in(self)

    def take_parcels(self):
        return self.dealer.take() if self.dealer.parcels.nbytes else None

    def fold_held(self, FoldTable shared not None):
        cdef int64_t i, start = 0, known = self.shared_rows.size // 4
        cdef int64_t count = self.table.table.count
        cdef PyObject** columns = items_of(self.held)
        cdef const uint32_t* held_ids = <const uint32_t*>self.held_ids.data
        cdef uint32_t ids[STRIP]
        cdef uint32_t* rows
        if not self.held_ids.length:
            return
        shared.require_open()
        with nogil:
            self.shared_rows.reserve(4 * count)
            self.shared_rows.size, rows = 4 * count, <uint32_t*>self.shared_rows.data
            for i in range(known, count):
                rows[i] = i
            self.numbering.encoded.clear()
            self.table.table.copy_keys(rows + known, count - known, self.numbering.encoded)
            shared.table.look_up(self.numbering.encoded, 0, count - known, rows + known)
            while start < self.held_ids.length:
                count = min(STRIP, self.held_ids.length - start)
                for i in range(count):
                    ids[i] = rows[held_ids[start + i]]
                shared.states.update(shared.rows(ids, start, count), columns, False)
                start += count
        self._drop_held()

    cdef void _drop_held(self) noexcept:
        cdef Column column
        self.held_ids.clear()
        self.held_bytes = 0
        for column in self.held:
            column.clear()


cdef inline void _list_missed(const uint32_t* ids, int64_t count, uint32_t spare, int64_t start,
                              Column missed) noexcept nogil:
    cdef uint32_t* rows = <uint32_t*>missed.data
    cdef int64_t i, length = missed.length
    for i in range(count):
        rows[length] = start + i
        length += ids[i] == spare
    missed.length = length
