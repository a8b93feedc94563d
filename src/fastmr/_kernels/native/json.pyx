# json.loads. Each reader takes the offset of a value, and returns the one after it or a status.
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, strchr, strlen

from fastmr._kernels.bits cimport at_least_mask, equal_mask, likely, load_word, low_bits, lowest_bit

cdef enum:
    DEEPEST_JSON = 50


cdef struct Json:
    int64_t kind
    Text words  # or a number, or the address of a list or a dict, in the first of them


cdef struct JsonMember:  # An entry of a dict.
    int64_t hash
    Text key
    Json value


cdef inline uint8_t _peek(const Text* source, int64_t at) noexcept nogil:
    return source.data[at] if at < source.size else 0


cdef inline int64_t _skip_blanks(const Text* source, int64_t at) noexcept nogil:
    if likely(source.data[at] > 32):
        return at
    if likely(source.data[at] == 32 and at < source.size and source.data[at + 1] > 32):
        return at + 1
    return _skip_many_blanks(source, at)


cdef int64_t _skip_many_blanks(const Text* source, int64_t at) noexcept nogil:
    while _peek(source, at) in (32, 9, 10, 13):
        at += 1
    return at


cdef inline int64_t _skip_digits(const Text* source, int64_t at) noexcept nogil:
    while is_digit(_peek(source, at)):
        at += 1
    return at


cdef inline int64_t _end_of_plain(const Text* source, int64_t at) noexcept nogil:
    """The next quote, backslash or control character, or the end."""
    cdef uint64_t word = load_word(source.data + at)
    # Most strings are short. Only the lowest of these bits is sure to be right.
    cdef uint64_t stops = ~word & HIGH_BITS & (
        (word ^ 2 * EACH_BYTE) - 33 * EACH_BYTE | (word ^ 92 * EACH_BYTE) - EACH_BYTE)
    if stops:
        return min(at + (lowest_bit(stops) >> 3), source.size)
    while True:
        stops = equal_mask(source.data + at, 34, 92) | ~at_least_mask(source.data + at, 32)
        stops |= ~low_bits(source.size - at)
        if stops:
            return at + lowest_bit(stops)
        at += 64


cdef int64_t _read_unit(const Text* source, int64_t at) noexcept nogil:
    r"""The code unit of the \u escape at `at`."""
    cdef int64_t i, unit = 0
    cdef uint8_t byte
    if _peek(source, at) != 92 or _peek(source, at + 1) != c"u":
        return BAIL
    for i in range(at + 2, at + 6):
        byte = _peek(source, i)
        if not (is_digit(byte) or 97 <= byte | 32 <= 102):
            return BAIL
        unit = 16 * unit + (byte - 48 if is_digit(byte) else (byte | 32) - 87)
    return unit


cdef int64_t _read_escapes(Arena* arena, const Text* source, int64_t at, Text* out) noexcept nogil:
    cdef Writer writer = new_writer(arena)
    cdef int64_t end, unit, second
    cdef uint8_t letter
    while True:
        end = _end_of_plain(source, at)
        put_padded(&writer, source.data + at, end - at)
        if _peek(source, end) == 34:
            return BAIL if finish_text(&writer, False, out) else end + 1
        letter = _peek(source, end + 1)
        if _peek(source, end) != 92 or letter == 0:
            return RAISES
        if strchr(JSON_ESCAPES, letter):
            put_byte(&writer, JSON_ESCAPED[strchr(JSON_ESCAPES, letter) - JSON_ESCAPES])
            at = end + 2
            continue
        unit, at = _read_unit(source, end), end + 6
        if 0xD800 <= unit < 0xDC00:
            second, at = _read_unit(source, at), at + 6
            unit = ((unit - 0xD7C0) << 10) + second - 0xDC00 if second >> 10 == 0x37 else BAIL
        if unit < 0 or 0xDC00 <= unit < 0xE000:
            return BAIL
        put_char(&writer, <uint32_t>unit)


cdef inline int64_t _read_string(Arena* arena, const Text* source, int64_t at,
                                 Text* out) noexcept nogil:
    cdef int64_t end = _end_of_plain(source, at + 1)
    if _peek(source, end) != 34:
        return _read_escapes(arena, source, at + 1, out)
    out[0] = part_of(source, at + 1, end)
    return end + 1


cdef inline int64_t _read_number(const Text* source, int64_t start, Json* out) noexcept nogil:
    cdef int64_t status, exponent, at = start + (source.data[start] == c"-")
    cdef int64_t whole = 0, first = at
    cdef double real
    if not is_digit(_peek(source, at)):
        return RAISES
    if source.data[at] == c"0":
        at += 1
    else:
        while is_digit(_peek(source, at)):
            whole, at = <int64_t>(10 * <uint64_t>whole + (source.data[at] - 48)), at + 1
    out.kind = INT
    if _peek(source, at) == c"." and is_digit(_peek(source, at + 1)):
        out.kind, at = FLOAT, _skip_digits(source, at + 1)
    if _peek(source, at) | 32 == c"e":
        exponent = at + 1 + (_peek(source, at + 1) in b"+-")
        if is_digit(_peek(source, exponent)):
            out.kind, at = FLOAT, _skip_digits(source, exponent)
    if out.kind == INT:
        if at - first > 18:
            status = read_digits(source.data + start, at - start, 10, &whole)
        else:
            status, whole = 0, whole if first == start else -whole
        memcpy(&out.words, &whole, 8)
    else:
        status = read_decimal(source.data + start, at - start, &real)
        memcpy(&out.words, &real, 8)
    return BAIL if status else at


cdef inline int64_t _read_word(const Text* source, int64_t at, const char* word, int64_t kind,
                               double value, Json* out) noexcept nogil:
    cdef int64_t size = strlen(word), whole = value == 1
    if at + size > source.size or memcmp(source.data + at, word, size):
        return RAISES
    out.kind = kind
    memcpy(&out.words, <void*>&value if kind == FLOAT else <void*>&whole, 8)
    return at + size


cdef inline Json* _add_member(Arena* arena, Dict* table, const Text* key,
                              uint64_t* hashes) noexcept nogil:
    """Where a key's value goes. `hashes` has a bit for each key so far, to show most as new."""
    cdef int64_t hash = hash_text(key), number = table.used
    cdef uint64_t bit = 1ULL << (hash & 63)
    if hashes[0] & bit or number >= MOST_UNINDEXED:
        number = dict_put_text(arena, table, key.data, key.size, key.ascii, True)
        if number < 0:
            return NULL
    else:
        table.used = table.length = number + 1
        (<JsonMember*>table.entries)[number].hash = hash
        (<JsonMember*>table.entries)[number].key = Text(key.data, key.size, key.ascii)
    hashes[0] |= bit
    return &(<JsonMember*>table.entries)[number].value


cdef int64_t _read_container(Arena* arena, const Text* source, int64_t at, int depth,
                             Json* out) noexcept nogil:
    cdef Text key
    cdef bint is_dict = source.data[at] == c"{"
    cdef uint8_t closing = c"}" if is_dict else c"]"
    cdef void* made = (<void*>dict_with_room(arena, sizeof(JsonMember)) if is_dict
                       else <void*>list_new(arena, 4, sizeof(Json)))
    cdef Json* item
    cdef uint64_t hashes = 0
    if made == NULL or depth > DEEPEST_JSON:
        return BAIL
    out.kind = DICT if is_dict else LIST
    memcpy(&out.words, &made, 8)
    at = _skip_blanks(source, at + 1)
    if _peek(source, at) == closing:
        return at + 1
    while True:
        if is_dict:
            at = _read_string(arena, source, at, &key) if _peek(source, at) == 34 else RAISES
            if at < 0:
                return at
            at = _skip_blanks(source, at)
            if _peek(source, at) != c":":
                return RAISES
            at = _skip_blanks(source, at + 1)
            item = _add_member(arena, <Dict*>made, &key, &hashes)
        else:
            item = <Json*>list_lengthen(arena, <List*>made, 1, sizeof(Json))
        at = BAIL if item == NULL else _read_value(arena, source, at, depth + 1, item)
        if at < 0:
            return at
        at = _skip_blanks(source, at)
        if _peek(source, at) != c",":
            return at + 1 if _peek(source, at) == closing else RAISES
        at = _skip_blanks(source, at + 1)


cdef inline int64_t _read_value(Arena* arena, const Text* source, int64_t at, int depth,
                                Json* out) noexcept nogil:
    cdef uint8_t first = _peek(source, at)
    out[0] = Json(STR, Text(NULL, 0, 0))
    if first == 34:
        return _read_string(arena, source, at, &out.words)
    if first == c"{" or first == c"[":
        return _read_container(arena, source, at, depth, out)
    if first == c"t":
        return _read_word(source, at, b"true", BOOL, 1, out)
    if first == c"f":
        return _read_word(source, at, b"false", BOOL, 0, out)
    if first == c"n":
        return _read_word(source, at, b"null", NONE, 0, out)
    if first == c"N":
        return BAIL  # Every NaN that json.loads gives is one object, which `in` can tell.
    if first == c"I":
        return _read_word(source, at, b"Infinity", FLOAT, INFINITY, out)
    if first == c"-" and _peek(source, at + 1) == c"I":
        return _read_word(source, at, b"-Infinity", FLOAT, -INFINITY, out)
    return _read_number(source, at, out) if first else RAISES


cdef api int64_t json_loads(Arena* arena, const Text* source, Json* out) noexcept nogil:
    cdef int64_t at = _read_value(arena, source, _skip_blanks(source, 0), 0, out)
    if at < 0:
        return at
    return 0 if _skip_blanks(source, at) == source.size else RAISES
