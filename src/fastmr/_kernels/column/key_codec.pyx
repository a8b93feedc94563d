# Key fields to one byte string that memcmp orders, and back.
#
#     integers            a byte for the sign and size, then as few bytes as it takes, big-endian
#     doubles             8 bytes, big-endian, with the sign turned so that negatives come first
#     numbers             2 bytes of exponent, and 8 for the first 18 digits and a bit that says if
#                         8 more follow; inverted if negative. 1.5 and 1.50 are one key
#     text                0 becomes 1 1, 1 becomes 1 2, and a 0 ends it; if it is the last field
#                         and ascends, just its bytes, so a plain Text key is never copied
#
# A descending field has its bits inverted. A field that is missing starts with 0xFF, and so comes
# last. No integer or number starts so, nor does ascending UTF-8; other such fields start with a 0.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from fastmr._kernels.bits cimport (
    copy_bytes, leading_zeros, likely, load_word, store_word, swap_bytes)
from fastmr._kernels.forms cimport equal_mask_in, in_best_form
from fastmr._kernels.number cimport (
    Number, double_from_bits, make_number, mantissa_of, ordered_bits, tag_of)

cdef enum:
    EXPONENT_BIAS = 512
    WORD_DIGITS = 18
    LONGEST_FIXED = 19  # A number of over 18 digits, after a byte that says that it is there.
    MISSING = 0xFF
    MOST_PLAIN_FIELDS = 8

cdef struct PlainField:  # An integer or ascending text, of which no value is missing.
    const uint8_t* text  # NULL for an integer
    const int64_t* values  # or starts
    const int64_t* ends
    int64_t flip
    bint bare

cdef uint64_t SIGN_BIT = <uint64_t>1 << 63


@cython.final
@cython.no_gc
cdef class KeyCodec:
    def __init__(self, fields):
        self.description = tuple(fields)
        self.count = len(self.description)
        self.held = Buffer(sizeof(KeyField) * self.count)
        self.fields = <KeyField*>self.held.data
        for i, (kind, descending, nullable, scale) in enumerate(self.description):
            if kind in (OBJECT, INDEX):
                raise TypeError(f"a key cannot hold {Kind(kind).name}")
            self.fields[i] = KeyField(
                kind, 0xFF if descending else 0, nullable,
                nullable and (kind != TEXT or descending) and kind != NUMBER and not (
                    INT32 <= kind < NOTHING),
                INT32 <= kind < NOTHING,
                kind < OBJECT and i == self.count - 1 and not descending, scale)

    def __reduce__(self):
        return KeyCodec, (self.description,)

    cdef bint _is_plain_text(self) noexcept nogil:
        return self.count == 1 and self.fields.bare and not self.fields.marked

    cdef int is_key_already(self, PyObject** columns) except -1 nogil:
        """Check the columns' kinds, and say whether the first needs no encoding."""
        cdef int64_t i
        cdef Kind kind
        for i in range(self.count):
            kind = (<Column>columns[i]).kind
            if kind != self.fields[i].kind and max(kind, self.fields[i].kind) > RAW:
                with gil:
                    raise TypeError(f"key field {i} cannot be {<Column>columns[i]!r}")
        return self._is_plain_text() and (
            (<Column>columns[0]).valid == NULL or not self.fields.nullable)

    def encode(self, columns):
        cdef tuple given = tuple(columns)
        cdef int64_t rows = common_length(given)
        cdef PyObject** sources = tuple_items(given)
        if len(given) != self.count:
            raise ValueError(f"expected {self.count} key columns, got {len(given)}")
        if self.is_key_already(sources):
            return given[0]
        cdef Column keys = new_column(RAW, rows)
        with nogil:
            self.encode_into(sources, rows, keys)
        return keys

    cdef int encode_into(self, PyObject** sources, int64_t rows, Column keys) except -1 nogil:
        """Fill `keys`, which is empty. `is_key_already` must have checked the sources."""
        return self.encode_rows(sources, NULL, 0, rows, keys)

    cdef int encode_rows(self, PyObject** sources, const uint32_t* rows, int64_t start,
                         int64_t count, Column keys) except -1 nogil:
        """The same for `count` rows from `start` on: the next, or those in `rows`, rising."""
        cdef int64_t i, at, size = 0, reach = rows[count - 1] + 1 if rows and count else count
        cdef PlainField plain[MOST_PLAIN_FIELDS]
        cdef bint are_plain = 0 < self.count <= MOST_PLAIN_FIELDS and not rows
        for i in range(self.count):
            size += (LONGEST_FIXED * count if (<Column>sources[i]).width
                     else 2 * (<Column>sources[i]).value_bytes(start, reach) + 4 * count)
            if are_plain:
                are_plain = _as_plain(self.fields + i, <Column>sources[i], start, plain + i)
        keys.reserve(count, size)
        size, keys.length = 0, count
        if are_plain:
            return in_best_form(_encode_plain, plain, self.count, count, keys.data, keys.ends)
        if self.count == 1 and self.fields.kind == NUMBER and not (
                rows or self.fields.flip or (<Column>sources[0]).valid):
            return _encode_numbers(<const Number*>(<Column>sources[0]).data + start, count,
                                   keys.data, keys.ends)
        for at in range(count):
            for i in range(self.count):
                size += _encode_field(self.fields + i, <Column>sources[i],
                                      start + (rows[at] if rows else at), keys.data + size)
            keys.ends[at] = size
        return 0

    def decode(self, Column keys not None, fields=None):
        require_kind(keys, TEXT, BINARY)
        if self._is_plain_text() and not self.fields.nullable:
            return [keys.viewed_as(self.fields.kind)]
        cdef int64_t i, row, count = min(fields or self.count, self.count)
        cdef tuple columns = tuple([new_column(self.fields[i].kind, keys.length)
                                    for i in range(count)])
        cdef PyObject** targets = tuple_items(columns)
        cdef const uint8_t* at
        with nogil:
            for row in range(keys.length):
                at = keys.data + keys.starts[row]
                for i in range(count):
                    at = _decode_field(self.fields + i, at, keys.data + keys.ends[row],
                                       <Column>targets[i])
        return list(columns)

    def prefixes(self, Column keys not None, int64_t fields):
        require_kind(keys, TEXT, BINARY)
        if fields >= self.count:
            return keys
        cdef Column prefixes = spans_within(keys, RAW, keys.length)
        cdef int64_t row
        with nogil:
            for row in range(keys.length):
                prefixes.starts[row] = keys.starts[row]
                prefixes.ends[row] = self.skip(fields, keys.data, keys.starts[row], keys.ends[row])
        return prefixes

    cdef int64_t skip(self, int64_t fields, const uint8_t* data, int64_t at,
                      int64_t end) noexcept nogil:
        cdef int64_t i
        if fields >= self.count:
            return end
        for i in range(fields):
            at = _skip_field(self.fields + i, data, at, end)
        return at


cdef inline int64_t _encode_integer(int64_t value, uint8_t* out) noexcept nogil:
    """Inverting the value inverts all of these bytes."""
    cdef int64_t sign = value >> 63, size = (71 - leading_zeros(value ^ sign | 1)) >> 3
    out[0] = <uint8_t>((0x80 + size) ^ sign)
    store_word(out + 1, swap_bytes(<uint64_t>value << (64 - 8 * size)))
    return size + 1


cdef inline int64_t _integer_size(uint8_t head) noexcept nogil:
    return (head ^ (head >> 7) - 1) & 15


cdef inline int64_t _decode_integer(const uint8_t* key) noexcept nogil:
    cdef uint64_t sign = <uint64_t>(key[0] >> 7) - 1
    return (swap_bytes(load_word(key + 1) ^ sign) >> (64 - 8 * _integer_size(key[0]))) ^ sign


cdef inline bint _as_plain(const KeyField* field, Column column, int64_t start,
                           PlainField* plain) noexcept nogil:
    if field.is_integer:
        plain[0] = PlainField(NULL, <const int64_t*>column.data + start, NULL,
                              <signed char>field.flip, False)
    elif field.kind < OBJECT and not (field.marked or field.flip) and column.data:
        plain[0] = PlainField(column.data, column.starts + start, column.ends + start, 0,
                              field.bare)
    else:
        return False
    return column.valid == NULL


cdef inline int64_t _encode_plain_at(int form, PlainField field, int64_t row,
                                     uint8_t* out) noexcept nogil:
    if field.text == NULL:
        return _encode_integer(field.values[row] ^ field.flip, out)
    return _encode_text(form, field.text + field.values[row], field.ends[row] - field.values[row],
                        field.bare, out)


cdef int64_t _encode_plain(int form, const PlainField* fields, int64_t width, int64_t rows,
                           uint8_t* out, int64_t* ends) noexcept nogil:
    cdef PlainField first = fields[0], last = fields[width - 1]  # These stay in registers.
    cdef int64_t i, row, size = 0
    for row in range(rows):
        size += _encode_plain_at(form, first, row, out + size)
        if width > 1:
            for i in range(1, width - 1):
                size += _encode_plain_at(form, fields[i], row, out + size)
            size += _encode_plain_at(form, last, row, out + size)
        ends[row] = size
    return 0


cdef inline int64_t _encode_field(const KeyField* field, Column column, int64_t row,
                                  uint8_t* out) noexcept nogil:
    if column.valid == NULL or column.valid[row]:
        if field.is_integer:
            return _encode_integer((<int64_t*>column.data)[row] ^ <signed char>field.flip, out)
        if field.kind < OBJECT and not (field.marked or field.flip):
            return _encode_text_at(column, row, field.bare, out)
    return _encode_rarer_field(field, column, row, out)


cdef int64_t _encode_rarer_field(const KeyField* field, Column column, int64_t row,
                                 uint8_t* out) noexcept nogil:
    cdef bint missing = field.nullable and column.is_missing(row)
    cdef uint8_t* start = out
    cdef int64_t i, size = 8
    if missing and field.kind != TEXT or field.marked:
        out[0] = MISSING * missing
        if missing:
            return 1
        out += 1
    if field.kind < OBJECT:
        if missing:
            out[0], out[1], size = MISSING, 0, 1 + (not field.bare)
        else:
            size = _encode_text_at(column, row, field.bare, out)
    elif field.kind == NOTHING:
        size = 0
    elif field.is_integer:
        size = _encode_integer((<int64_t*>column.data)[row], out)
    elif holds_doubles(field.kind):
        store_word(out, swap_bytes(ordered_bits((<double*>column.data)[row])))
    else:
        size = _encode_number((<Number*>column.data)[row], out)
    if field.flip:
        for i in range(size):
            out[i] = ~out[i]
    return out + size - start


cdef inline int64_t _encode_text_at(Column column, int64_t row, bint bare,
                                    uint8_t* out) noexcept nogil:
    return _encode_text(0, column.data + column.starts[row], column.ends[row] - column.starts[row],
                        bare, out)


cdef inline int64_t _encode_text(int form, const uint8_t* text, int64_t size, bint bare,
                                 uint8_t* out) noexcept nogil:
    cdef int64_t i, written = 0
    if bare or likely(size < 64 and equal_mask_in(form, text, 0, 1) << 1 << (63 - size) == 0):
        copy_bytes(out, text, size)
        written = size
    else:
        for i in range(size):
            out[written] = 1
            written += text[i] < 2
            out[written] = text[i] + (text[i] < 2)
            written += 1
    out[written] = 0
    return written + (not bare)


cdef inline int64_t _encode_number(Number number, uint8_t* out) noexcept nogil:
    cdef Number sign = number >> 127  # Signs are often mixed, so this does not branch on it.
    cdef Number magnitude = (mantissa_of(number) ^ sign) - sign
    cdef uint64_t first, rest = 0, flip = <uint64_t>sign
    cdef int count = count_digits(magnitude)
    cdef int head = 0x8000 + (EXPONENT_BIAS + count - (tag_of(number) - 1) if magnitude else 0)
    if count <= WORD_DIGITS:
        first = <uint64_t>magnitude * <uint64_t>_powers[WORD_DIGITS - count]
    else:
        first = magnitude // _powers[count - WORD_DIGITS]
        rest = magnitude % _powers[count - WORD_DIGITS] * _powers[2 * WORD_DIGITS - count]
    store_word(out, swap_bytes(<uint64_t>head << 48) ^ flip)
    store_word(out + 2, swap_bytes(first << 1 | (rest != 0)) ^ flip)
    store_word(out + 10, swap_bytes(rest) ^ flip)
    return 18 if rest else 10


cdef int _encode_numbers(const Number* numbers, int64_t count, uint8_t* out,
                         int64_t* ends) noexcept nogil:
    cdef int64_t i, size = 0
    for i in range(count):
        size += _encode_number(numbers[i], out + size)
        ends[i] = size
    return 0


cdef inline uint64_t _number_flip(const uint8_t* key) noexcept nogil:
    """All ones if the number's bytes are inverted, for being negative or for descending."""
    return <uint64_t>(key[0] >> 7) - 1


cdef inline int _drop_zeros(uint64_t* digits) noexcept nogil:
    cdef int dropped = 0
    while digits[0] % 10000 == 0:
        digits[0], dropped = digits[0] // 10000, dropped + 4
    while digits[0] % 10 == 0:
        digits[0], dropped = digits[0] // 10, dropped + 1
    return dropped


cdef Number _decode_number(const uint8_t* key, uint8_t descending, int least_scale) noexcept nogil:
    cdef uint64_t flip = _number_flip(key), first = swap_bytes(load_word(key + 2) ^ flip)
    cdef int count, head = swap_bytes(load_word(key) ^ flip) >> 48
    cdef int exponent = head - 0x8000 - EXPONENT_BIAS
    cdef uint64_t last = swap_bytes(load_word(key + 10) ^ flip) if first & 1 else first >> 1
    if first == 0:
        return make_number(0, least_scale)
    count = WORD_DIGITS - _drop_zeros(&last)
    cdef Number number, magnitude = last
    if first & 1:
        magnitude, count = magnitude + _powers[count] * <Number>(first >> 1), count + WORD_DIGITS
    magnitude *= _powers[max(exponent - count, 0)]
    number = make_number(magnitude if <uint8_t>flip == descending else -magnitude,
                         max(count - exponent, 0))
    if least_scale >= tag_of(number):
        rescale(&number, least_scale + 1)
    return number


cdef inline int64_t _skip_field(const KeyField* field, const uint8_t* data, int64_t at,
                                int64_t end) noexcept nogil:
    if field.is_integer:
        return at + 1 + (0 if data[at] == MISSING else _integer_size(data[at]))
    if field.marked:
        at += 1
        if data[at - 1]:
            return at
    if field.kind < OBJECT:
        return end if field.bare else find_byte(data, at, end, field.flip) + 1
    if field.kind != NUMBER:
        return at + (0 if field.kind == NOTHING else 8)
    if data[at] == MISSING:
        return at + 1
    return at + (18 if (data[at + 9] ^ _number_flip(data + at)) & 1 else 10)


cdef const uint8_t* _decode_field(const KeyField* field, const uint8_t* at, const uint8_t* end,
                                  Column column) except NULL nogil:
    cdef const uint8_t* following = at + _skip_field(field, at, 0, end - at)
    cdef uint64_t word
    if field.nullable and following > at and at[0] == MISSING:
        column.push_missing()
        return following
    at += field.marked
    if field.is_integer:
        column.push_integer(_decode_integer(at) ^ <signed char>field.flip)
    elif field.bare:
        column.push_bytes(at, following - at)
    elif field.kind < OBJECT:
        _decode_text(at, following - 1, field.flip, column)
    elif field.kind == NUMBER:
        column.push_number(_decode_number(at, field.flip, field.scale))
    elif field.kind == NOTHING:
        column.push_integer(0)
    else:
        word = swap_bytes(load_word(at) ^ <uint64_t><signed char>field.flip)
        column.push_double(double_from_bits(word ^ SIGN_BIT if word & SIGN_BIT else ~word))
    return following


cdef int _decode_text(const uint8_t* at, const uint8_t* end, uint8_t flip,
                      Column column) except -1 nogil:
    cdef bint escaped
    column.reserve(1, end - at)
    cdef uint8_t* out = column.data + column.starts[column.length]
    if flip == 0 and find_byte(at, 0, end - at, 1) == end - at:
        return column.push_bytes(at, end - at)
    while at < end:
        escaped = at[0] ^ flip == 1
        out[0] = (at[escaped] ^ flip) - escaped
        at, out = at + 1 + escaped, out + 1
    column.ends[column.length] = out - column.data
    column.length += 1
    return 0
