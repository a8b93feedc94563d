# From the columns of a key to its row in a table, without encoding the key each time.
#
# While every field has few values, each value gets a small code: an integer its distance from the
# least, and a text its number in a table of that field alone. Code 0 is a missing value. The codes,
# side by side, are a place in a memo of rows, so only a key that is new to the memo is encoded.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmr._core cimport Buffer, Column, KeyCodec, Kind, new_column
from fastmr._kernels.bits cimport leading_zeros, unlikely

cdef enum:
    MOST_MEMO_BITS = 20
    PLACES_PER_ROW = 64  # A larger memo would take longer to clear than it has saved.

cdef struct FieldCodes:
    int64_t least, greatest  # Of the integers so far.
    uint64_t base            # What has the code 0, which no value does.
    int bits


@cython.final
cdef class _Numbering:
    cdef KeyCodec codec
    cdef Column encoded
    cdef Buffer held, memo
    cdef FieldCodes* fields
    cdef tuple texts  # A table for each field of text.
    cdef int64_t width, rows_seen
    cdef bint has_codes, is_stale
    cdef bint is_plain  # Whether the first column, as it is, holds the encoded keys.

    def __cinit__(self, KeyCodec codec not None, kinds):
        self.codec, self.encoded, self.width = codec, new_column(Kind.RAW, 0), len(kinds)
        self.held, self.memo = Buffer(sizeof(FieldCodes) * self.width), Buffer()
        self.fields, self.is_stale = <FieldCodes*>self.held.data, True
        self.has_codes = all([is_integer(kind) or (is_text(kind) and self.width > 1)
                              for kind in kinds])
        self.texts = tuple([_KeyTable(0) if self.has_codes and is_text(kind) else None
                            for kind in kinds])
        for i in range(self.width):
            self.fields[i] = FieldCodes(INT64_MAX, INT64_MIN, 0, 0)

    cdef int encode(self, PyObject** keys, const uint32_t* rows, int64_t start,
                    int64_t count) except -1 nogil:
        self.encoded.clear()
        return self.codec.encode_rows(keys, rows, start, count, self.encoded)

    cdef int begin(self, _KeyTable table, PyObject** keys) except -1 nogil:
        """Call before numbering the keys of new columns."""
        cdef int64_t i
        for i in range(self.width if self.has_codes else 0):
            if is_text((<Column>keys[i]).kind):
                (<_KeyTable>items_of(self.texts)[i]).begin(<Column>keys[i])
        return table.begin(<Column>keys[0]) if self.is_plain else table.begin(self.encoded)

    cdef int number(self, _KeyTable table, PyObject** keys, int64_t start, int64_t count,
                    uint32_t* ids) except -1 nogil:
        """For at most STRIP rows. Set `is_stale` when the table is another."""
        if self.is_plain:
            return table.look_up(<Column>keys[0], start, start + count, ids)
        self.rows_seen += count
        if self.has_codes and self._recall(table, keys, start, count, ids):
            return 0
        self.encode(keys, NULL, start, count)
        return table.look_up(self.encoded, 0, count, ids)

    cdef bint _recall(self, _KeyTable table, PyObject** keys, int64_t start, int64_t count,
                      uint32_t* ids) except -1 nogil:
        cdef uint32_t places[STRIP]
        cdef uint32_t unknown[STRIP]
        cdef uint32_t found[STRIP]
        cdef int64_t i, missed = 0
        cdef int bits = 0
        cdef uint32_t any_unknown = 0
        for i in range(self.width):
            self._codes(i, <Column>keys[i], start, count, &found[0] if i else &places[0])
            if i:
                _add_codes(places, found, min(bits, 31), count)
            bits += self.fields[i].bits
        self.has_codes = bits <= MOST_MEMO_BITS
        if not self.has_codes or <int64_t>1 << bits > PLACES_PER_ROW * self.rows_seen:
            return False
        if self.is_stale:
            self.memo.reserve(4 << bits)
            memset(self.memo.data, 0xFF, 4 << bits)
            self.is_stale = False
        cdef uint32_t* memo = <uint32_t*>self.memo.data
        for i in range(count):
            ids[i] = memo[places[i]]
            any_unknown |= ids[i]
        if not any_unknown >> 31:
            return True
        for i in range(count):
            unknown[missed] = i
            missed += ids[i] >> 31
        self.encode(keys, unknown, start, missed)
        table.look_up(self.encoded, 0, missed, found)
        for i in range(missed):
            ids[unknown[i]] = memo[places[unknown[i]]] = found[i]
        return True

    cdef int _codes(self, int64_t number, Column column, int64_t start, int64_t count,
                    uint32_t* codes) except -1 nogil:
        cdef FieldCodes* field = self.fields + number
        cdef const uint8_t* valid = column.valid + start if column.valid else NULL
        cdef PyObject* texts = items_of(self.texts)[number]
        cdef int64_t i
        if is_text(column.kind):
            (<_KeyTable>texts).look_up(column, start, start + count, codes)
            for i in range(count):
                codes[i] += 1
            if (<_KeyTable>texts).count >> field.bits:
                field.bits, self.is_stale = 64 - leading_zeros((<_KeyTable>texts).count), True
        elif unlikely(not _distances(field, <const uint64_t*>column.data + start, valid, count,
                                     codes)):
            _widen(field, <const int64_t*>column.data + start, valid, count)
            _distances(field, <const uint64_t*>column.data + start, valid, count, codes)
            self.is_stale = True
        for i in range(count if valid else 0):
            codes[i] &= -<uint32_t>(valid[i] != 0)
        return 0


cdef inline void _add_codes(uint32_t* places, const uint32_t* codes, int shift,
                            int64_t count) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        places[i] |= codes[i] << shift


cdef bint _distances(const FieldCodes* field, const uint64_t* values, const uint8_t* valid,
                     int64_t count, uint32_t* codes) noexcept nogil:
    """Return whether all are above 0 and fit the field's bits."""
    cdef uint64_t distance, spread = 0, base = field.base
    cdef int64_t i
    if valid == NULL:
        for i in range(count):
            distance = values[i] - base
            codes[i], spread = <uint32_t>distance, spread | distance | distance - 1
    else:
        for i in range(count):
            distance = values[i] - base
            codes[i] = <uint32_t>distance
            spread |= (distance | distance - 1) & -<uint64_t>(valid[i] != 0)
    return spread >> field.bits == 0


cdef void _widen(FieldCodes* field, const int64_t* values, const uint8_t* valid,
                 int64_t count) noexcept nogil:
    """Leave room on both sides, so that keys that keep rising clear the memo only a few times."""
    cdef int64_t i
    for i in range(count):
        if valid == NULL or valid[i]:
            field.least = min(field.least, values[i])
            field.greatest = max(field.greatest, values[i])
    cdef uint64_t span = min(<uint64_t>field.greatest - <uint64_t>field.least, <uint64_t>1 << 40)
    field.bits = max(field.bits + 1, 64 - leading_zeros(span + 1 + span // 16))
    field.base = <uint64_t>field.least - 1 - ((<uint64_t>1 << field.bits) - span - 2) // 2
