# Stepping over JSON values, and checking them on the way.
#
# Each function takes the place where a value starts, and returns the place after it, or NULL if
# the value is malformed. It may read 64 bytes past `end`.
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, strchr

from fastmr._kernels.bits cimport equal_mask, likely, load_word, lowest_bit, unlikely

ctypedef const uint8_t* JsonPlace

cdef enum:
    DEEPEST_JSON = 200

cdef const char* _ESCAPE_LETTERS = b'"\\/bfnrt'
cdef const char* _ESCAPED_BYTES = b'"\\/\b\f\n\r\t'


cdef inline uint8_t json_peek(JsonPlace at, JsonPlace end) noexcept nogil:
    return at[0] if at < end else 0


cdef inline JsonPlace past_blanks(JsonPlace at, JsonPlace end) noexcept nogil:
    while at < end and at[0] in b" \t\r\n":
        at += 1
    return at


cdef int64_t _code_unit(JsonPlace at, JsonPlace end) noexcept nogil:
    r"""The value of an escape such as \u00e9, or -1."""
    cdef int64_t i, unit = 0
    if end - at < 6 or at[0] != c"\\" or at[1] != c"u":
        return -1
    for i in range(2, 6):
        if not (_is_digit(at[i]) or c"a" <= at[i] | 32 <= c"f"):
            return -1
        unit = 16 * unit + (at[i] & 15) + 9 * (at[i] > c"9")
    return unit


cdef inline JsonPlace past_string(JsonPlace at, JsonPlace end, bint* escaped) noexcept nogil:
    cdef uint64_t stops
    at += 1
    while at < end:
        stops = equal_mask(at, c'"', c"\\")
        if unlikely(not stops):
            at += 64
            continue
        at += lowest_bit(stops)
        if likely(at[0] == c'"'):
            return at + 1 if at < end else NULL
        if at + 1 >= end or not (
                (at[1] and strchr(_ESCAPE_LETTERS, at[1])) or _code_unit(at, end) >= 0):
            return NULL
        escaped[0] = True
        at += 2
    return NULL


cdef inline JsonPlace _past_digits(JsonPlace at, JsonPlace end) noexcept nogil:
    """There must be at least one."""
    cdef JsonPlace first = at
    cdef uint64_t others = _non_digits(load_word(at) ^ ZEROS)
    while unlikely(not others and at < end):
        at += 8
        others = _non_digits(load_word(at) ^ ZEROS)
    at = min(at + lowest_bit(others) // 8, end) if others else end
    return at if at > first else NULL


cdef inline JsonPlace past_number(JsonPlace at, JsonPlace end) noexcept nogil:
    cdef JsonPlace first = at + (at[0] == c"-")
    at = _past_digits(first, end)
    if unlikely(at == NULL or (first[0] == c"0" and at > first + 1)):
        return NULL
    if json_peek(at, end) == c".":
        at = _past_digits(at + 1, end)
    if unlikely(at != NULL and json_peek(at, end) | 32 == c"e"):
        return _past_digits(at + 1 + (json_peek(at + 1, end) in b"+-"), end)
    return at


cdef inline JsonPlace _past_word(JsonPlace at, JsonPlace end, const char* word,
                                 int64_t size) noexcept nogil:
    return at + size if end - at >= size and memcmp(at, word, size) == 0 else NULL


cdef JsonPlace past_value(JsonPlace at, JsonPlace end, int depth) noexcept nogil:
    """NaN and Infinity are no JSON, but Python writes them."""
    cdef uint8_t first = json_peek(at, end)
    cdef bint escaped = False
    if first == c'"':
        return past_string(at, end, &escaped)
    if first == c"[" or first == c"{":
        return _past_container(at, end, depth + 1) if depth < DEEPEST_JSON else NULL
    if first == c"n":
        return _past_word(at, end, "null", 4)
    if first == c"t":
        return _past_word(at, end, "true", 4)
    if first == c"f":
        return _past_word(at, end, "false", 5)
    if first == c"N":
        return _past_word(at, end, "NaN", 3)
    if json_peek(at + (first == c"-"), end) == c"I":
        return _past_word(at + (first == c"-"), end, "Infinity", 8)
    return past_number(at, end) if first else NULL


cdef JsonPlace past_colon(JsonPlace at, JsonPlace end) noexcept nogil:
    """From the end of a member's name, which may be NULL, to the start of its value."""
    if at == NULL:
        return NULL
    at = past_blanks(at, end)
    return past_blanks(at + 1, end) if json_peek(at, end) == c":" else NULL


cdef JsonPlace _past_container(JsonPlace at, JsonPlace end, int depth) noexcept nogil:
    cdef uint8_t closing = at[0] + 2
    cdef bint escaped = False
    at = past_blanks(at + 1, end)
    if json_peek(at, end) == closing:
        return at + 1
    while True:
        if closing == c"}":
            if json_peek(at, end) != c'"':
                return NULL
            at = past_colon(past_string(at, end, &escaped), end)
        at = past_value(at, end, depth) if at else NULL
        if at == NULL:
            return NULL
        at = past_blanks(at, end)
        if json_peek(at, end) != c",":
            return at + 1 if json_peek(at, end) == closing else NULL
        at = past_blanks(at + 1, end)


cdef int put_unescaped(Buffer out, JsonPlace at, JsonPlace end) except -1 nogil:
    """Append the inside of a checked string. Return 0 if it holds half of a surrogate pair."""
    cdef int64_t unit, second, more
    out.reserve(out.size + (end - at))
    cdef uint8_t* to = out.data + out.size
    while at < end:
        if at[0] != c"\\":
            to[0], to, at = at[0], to + 1, at + 1
        elif at[1] != c"u":
            to[0] = _ESCAPED_BYTES[strchr(_ESCAPE_LETTERS, at[1]) - _ESCAPE_LETTERS]
            to, at = to + 1, at + 2
        else:
            unit, at = _code_unit(at, end), at + 6
            if 0xD800 <= unit < 0xE000:
                second, at = _code_unit(at, end), at + 6
                if unit >= 0xDC00 or not 0xDC00 <= second < 0xE000:
                    return 0
                unit = 0x10000 + ((unit & 0x3FF) << 10) + (second & 0x3FF)
            more = (unit >= 0x80) + (unit >= 0x800) + (unit >= 0x10000)
            to[0] = unit >> 6 * more | (0xFF80 >> more if more else 0)
            to += 1
            while more:
                more -= 1
                to[0], to = 0x80 | unit >> 6 * more & 0x3F, to + 1
    out.size = to - out.data
    return 1
