"""Fields of text keys: Hadoop's `-k` partitioning and sorting."""
from libc.stdint cimport INT32_MAX, int8_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from fastmr._core cimport INDEX, RAW, TEXT, Buffer, Column, new_column
from fastmr._kernels.spans cimport Span, find, separator_span

cdef struct Selection:  # As key_fields.Selection.
    int64_t first_field, first_byte, last_field, last_byte
    bint numeric, reverse

cdef enum:
    REPLACEMENT = 0xFFFD
    # A sort key holds a mark and a body for each selection; `r` inverts all of their bytes.
    ABSENT = 0    # then the whole key as text, which keeps different keys in different groups
    PRESENT = 1   # then text: its bytes, with 0 and 1 as (1, 1) and (1, 2), and a final 0
    NEGATIVE = 2  # then an inverted magnitude
    POSITIVE = 3  # then a magnitude: count of digits, digits, and a tie-breaker or a fraction


cdef inline Span key_at(Column keys, int64_t row) noexcept nogil:
    return Span(keys.data + keys.starts[row], keys.ends[row] - keys.starts[row])


cdef vector[Selection] checked_selections(Column keys, selections) except *:
    if keys.kind != TEXT and keys.kind != RAW:
        raise TypeError(f"expected a column of Text, got {keys!r}")
    return [selection._asdict() for selection in selections]


cdef Span field_of(Span key, Span separator, int64_t field) noexcept nogil:
    """A field, counted from 1, which may reach past the key; its data is NULL if there is none."""
    # Hadoop looks for the next separator one byte after the last one's start, yet steps over
    # whole separators when it adds up positions. With a longer separator, fields drift right.
    cdef int64_t start = 0, end = find(key, 0, separator), drift = 0
    while field > 1:
        if end == key.size:
            return Span(NULL, 0)
        start, drift, field = end + 1, drift + separator.size - 1, field - 1
        end = find(key, start, separator)
    return Span(key.data + min(start + drift, key.size), end - start)


cdef Span select(Span key, Span separator, const Selection* chosen) noexcept nogil:
    """The chosen bytes. Their data is NULL if the key ends before they begin."""
    cdef Span first = field_of(key, separator, chosen.first_field), last = first
    if first.data == NULL or first.data - key.data + chosen.first_byte > key.size:
        return Span(NULL, 0)
    cdef int64_t start = first.data - key.data + chosen.first_byte - 1, end = key.size
    if chosen.last_field:
        if chosen.last_field != chosen.first_field:
            last = field_of(key, separator, chosen.last_field)
        if last.data:
            end = min(end, last.data - key.data + (chosen.last_byte or last.size))
    return Span(key.data + start, max(0, end - start))


cdef inline uint32_t next_character(Span text, int64_t* at) noexcept nogil:
    """Decode one character as Java does, for which a cut-off or encoded surrogate is one fault."""
    cdef uint32_t lead = text.data[at[0]]
    at[0] += 1
    if lead < 0x80:
        return lead
    if not 0xC2 <= lead <= 0xF4:
        return REPLACEMENT
    cdef int following = 1 if lead < 0xE0 else 2 if lead < 0xF0 else 3
    cdef uint32_t character = lead & (0x3F >> following)
    cdef uint8_t lowest = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
    cdef uint8_t highest = 0x8F if lead == 0xF4 else 0xBF
    while following:
        if at[0] == text.size or not lowest <= text.data[at[0]] <= highest:
            return REPLACEMENT
        character = character << 6 | (text.data[at[0]] & 0x3F)
        at[0] += 1
        following, lowest, highest = following - 1, 0x80, 0xBF
    return REPLACEMENT if 0xD800 <= character <= 0xDFFF else character


cdef uint32_t string_hash(Span key) noexcept nogil:
    """Java's String.hashCode(), which goes by UTF-16 units."""
    cdef uint32_t character, h = 0
    cdef int64_t at = 0
    while at < key.size:
        character = next_character(key, &at)
        if character > 0xFFFF:
            h = 31 * h + 0xD800 + ((character - 0x10000) >> 10)
            character = 0xDC00 + (character & 0x3FF)
        h = 31 * h + character
    return h


cdef Span repaired(Span key, uint8_t* out) noexcept nogil:
    """The key after a trip through a Java String. `out` has room for 3 bytes for each of its."""
    cdef int64_t start, at = 0, size = 0
    while at < key.size:
        start = at
        if next_character(key, &at) == REPLACEMENT:
            memcpy(out + size, b"\xef\xbf\xbd", 3)
            size += 3
        else:
            while start < at:
                out[size] = key.data[start]
                size, start = size + 1, start + 1
    return Span(out, size)


def field_partitions(Column keys not None, bytes separator not None, selections, int num_reducers):
    cdef vector[Selection] chosen = checked_selections(keys, selections)
    cdef Span between = separator_span(separator), key, part
    cdef Column partitions = new_column(INDEX, keys.length)
    cdef Buffer scratch = Buffer()
    cdef int64_t row, at
    cdef size_t index
    cdef uint32_t h
    if num_reducers < 1:
        raise ValueError(f"num_reducers must be at least 1, got {num_reducers}")
    with nogil:
        for row in range(keys.length):
            key, h = key_at(keys, row), 0
            if chosen.empty():
                h = string_hash(key)
            else:
                scratch.reserve(3 * key.size + 1)
                key = repaired(key, scratch.data)
            for index in range(chosen.size()):
                part = select(key, between, &chosen[index])
                for at in range(part.size):
                    h = 31 * h + <uint32_t><int8_t>part.data[at]
            (<uint32_t*>partitions.data)[row] = (h & INT32_MAX) % num_reducers
    partitions.length = keys.length
    return partitions


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return b"0" <= byte <= b"9"


cdef inline void invert(uint8_t* start, const uint8_t* end) noexcept nogil:
    while start < end:
        start[0] = ~start[0]
        start += 1


cdef uint8_t* put_text(uint8_t* out, uint8_t mark, Span text) noexcept nogil:
    cdef int64_t at
    out[0] = mark
    out += 1
    for at in range(text.size):
        if text.data[at] > 1:
            out[0] = text.data[at]
            out += 1
        else:
            out[0], out[1] = 1, text.data[at] + 1
            out += 2
    out[0] = 0
    return out + 1


cdef Span fraction_of(Span rest) noexcept nogil:
    """What counts of the text after a number's whole part: empty unless it begins with a point."""
    if rest.size == 0 or rest.data[0] != b".":
        return Span(NULL, 0)
    cdef Span fraction = Span(rest.data + 1, rest.size - 1)
    while fraction.size and not is_digit(fraction.data[fraction.size - 1]):
        fraction.size -= 1
    if fraction.size == rest.size - 1:
        while fraction.size and fraction.data[fraction.size - 1] == b"0":
            fraction.size -= 1
    return fraction


cdef uint8_t* put_number(uint8_t* out, Span text) noexcept nogil:
    cdef bint negative = text.size > 0 and text.data[0] == b"-"
    cdef int64_t at, start = negative
    while start < text.size and text.data[start] == b"0":
        start += 1
    cdef int64_t end = start
    while end < text.size and is_digit(text.data[end]):
        end += 1
    cdef int64_t digits = end - start
    cdef Span fraction = fraction_of(Span(text.data + end, text.size - end))
    # Between equal whole numbers Hadoop compares the byte after them or, failing that, their first.
    cdef uint8_t tie_breaker = text.data[end if end < text.size else 0]
    if end < text.size and text.data[end] == b".":
        tie_breaker = text.data[0 if negative else start] if digits else <uint8_t>b"0"
    if negative and digits == 0 and fraction.size == 0:
        negative, tie_breaker = False, b"0"

    cdef uint8_t* magnitude = out + 1
    out[0], out[1] = NEGATIVE if negative else POSITIVE, min(digits, 255)
    out += 2
    if digits >= 255:
        for at in range(8):
            out[at] = digits >> (56 - 8 * at)
        out += 8
    memcpy(out, text.data + start, digits)
    out += digits
    if fraction.size == 0:
        out[0], out[1] = 0, tie_breaker ^ 0x80  # Java's bytes are signed.
        out += 2
    else:  # Hadoop reads on past the fraction's end, where only digits can tell two keys apart.
        for at in range(fraction.size):
            out[at] = fraction.data[at] if is_digit(fraction.data[at]) else 1
        out[fraction.size] = 0
        out += fraction.size + 1
    if negative:
        invert(magnitude, out)
    return out


def sort_keys(Column keys not None, bytes separator not None, selections):
    cdef vector[Selection] chosen = checked_selections(keys, selections)
    cdef Span between = separator_span(separator), key, part
    cdef Column encoded = new_column(RAW, keys.length)
    cdef uint8_t* start
    cdef uint8_t* out
    cdef int64_t row
    cdef size_t index
    with nogil:
        for row in range(keys.length):
            key = key_at(keys, row)
            encoded.reserve(1, chosen.size() * (2 * key.size + 12))
            out = encoded.data + encoded.starts[row]
            for index in range(chosen.size()):
                start, part = out, select(key, between, &chosen[index])
                if part.data == NULL:
                    out = put_text(out, ABSENT, key)
                elif chosen[index].numeric:
                    out = put_number(out, part)
                else:
                    out = put_text(out, PRESENT, part)
                if chosen[index].reverse:
                    invert(start, out)
            encoded.ends[row] = out - encoded.data
            encoded.length += 1
    return encoded
