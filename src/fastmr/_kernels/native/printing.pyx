# Whole values as text: repr() and json.dumps().
from libc.math cimport isfinite, isnan
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memmove, strchr, strlen

cdef extern from "byte_ranges.h" namespace "fastmr" nogil:
    int plain_json_run(const uint8_t* data)

cdef const char* HEX_DIGITS = b"0123456789abcdef"
cdef const char* JSON_ESCAPED = b'"\\\b\f\n\r\t/'
cdef const char* JSON_ESCAPES = b'"\\bfnrt/'


cdef struct Printer:
    Writer writer
    bint json
    bint only_ascii
    bint sort_keys
    const Text* separators  # between items, and between a key and its value


cdef inline void _put_word(Printer* printer, const char* word) noexcept nogil:
    put(&printer.writer, word, strlen(word))


cdef void _put_escape(Writer* writer, uint8_t letter, uint32_t point, int digits) noexcept nogil:
    cdef int i
    put_byte(writer, c"\\")
    put_byte(writer, letter)
    for i in range(digits - 1, -1, -1):
        put_byte(writer, HEX_DIGITS[point >> 4 * i & 15])


cdef void _put_text_repr(Writer* writer, const Text* text) noexcept nogil:
    cdef bint single = False, double_ = False
    cdef int64_t at
    cdef uint32_t point
    for at in range(text.size):
        single |= text.data[at] == 39
        double_ |= text.data[at] == 34
    cdef uint8_t quote = 34 if single and not double_ else 39
    put_byte(writer, quote)
    at = 0
    while at < text.size:
        point = next_char(text.data, &at)
        if point == quote or point == 92:
            _put_escape(writer, point, 0, 0)
        elif point in (9, 10, 13):
            _put_escape(writer, c"t" if point == 9 else c"n" if point == 10 else c"r", 0, 0)
        elif 32 <= point < 127 or Py_UNICODE_ISPRINTABLE(point):
            put_char(writer, point)
        elif point < 0x100:
            _put_escape(writer, c"x", point, 2)
        elif point < 0x10000:
            _put_escape(writer, c"u", point, 4)
        else:
            _put_escape(writer, c"U", point, 8)
    put_byte(writer, quote)


cdef inline bint _put_plain_json_text(Writer* writer, const Text* text) noexcept nogil:
    """Most text is ASCII with nothing to escape. Any other is left unwritten."""
    cdef const uint8_t* data = text.data
    cdef int64_t plain = 16, at = 0, size = text.size
    while plain == 16 and at < size:
        plain = plain_json_run(data + at)
        at += plain
    cdef uint8_t* out = reserve(writer, size + 2) if at >= size else NULL
    if out == NULL:
        return False
    if size <= 16:
        memmove(out + 1, data, 16)  # The padding may be the very place that is written to.
    else:
        memmove(out + 1, data, size)
    out[0] = out[size + 1] = 34
    writer.size += size + 2
    return True


cdef void _put_json_text(Writer* writer, const Text* text, bint only_ascii) noexcept nogil:
    cdef int64_t at = 0
    cdef uint32_t point
    if _put_plain_json_text(writer, text):
        return
    put_byte(writer, 34)
    while at < text.size:
        point = next_char(text.data, &at)
        if 32 <= point < 127 and point != 34 and point != 92:
            put_byte(writer, point)
        elif point >= 127 and not only_ascii:
            put_char(writer, point)
        elif 0 < point < 127 and strchr(JSON_ESCAPED, point):
            _put_escape(writer, JSON_ESCAPES[strchr(JSON_ESCAPED, point) - JSON_ESCAPED], 0, 0)
        elif point < 0x10000:
            _put_escape(writer, c"u", point, 4)
        else:
            _put_escape(writer, c"u", 0xD7C0 + (point >> 10), 4)
            _put_escape(writer, c"u", 0xDC00 + (point & 0x3FF), 4)
    put_byte(writer, 34)


cdef void _print_scalar(Printer* printer, Typed value) noexcept nogil:
    cdef int64_t kind = value.shape.kind
    if kind == STR and printer.json:
        _put_json_text(&printer.writer, text_of(value), printer.only_ascii)
    elif kind == STR:
        _put_text_repr(&printer.writer, text_of(value))
    elif kind == INT:
        put_int(&printer.writer, int_of(value))
    elif kind == FLOAT and printer.json and not isfinite(float_of(value)):
        if isnan(float_of(value)):
            _put_word(printer, b"NaN")
        else:
            _put_word(printer, <const char*>b"-Infinity" + (float_of(value) > 0))
    elif kind == FLOAT:
        put_float(&printer.writer, float_of(value))
    elif kind == BOOL and int_of(value):
        _put_word(printer, b"true" if printer.json else b"True")
    elif kind == BOOL:
        _put_word(printer, b"false" if printer.json else b"False")
    elif kind == NONE:
        _put_word(printer, b"null" if printer.json else b"None")
    else:
        printer.writer.failed = True


cdef inline void _put_separator(Printer* printer, int which) noexcept nogil:
    put_padded(&printer.writer, printer.separators[which].data, printer.separators[which].size)


cdef int64_t _next_entry(Printer* printer, Typed value, int64_t previous) noexcept nogil:
    """The entry that is printed after `previous`, which is -1 at first."""
    cdef const Dict* table = dict_of(value)
    cdef int64_t number, order, best = -1
    cdef Typed key
    for number in range(0 if printer.sort_keys else previous + 1, table.used):
        if hash_at(table, number) == DELETED or number == previous:
            continue
        if not printer.sort_keys:
            return number
        key, order = entry_member(value, number, 0), GREATER
        if previous >= 0:
            order = order_of(key, entry_member(value, previous, 0))
        if order == GREATER:
            order = LESS if best < 0 else order_of(key, entry_member(value, best, 0))
            best = number if order == LESS else best
        printer.writer.failed |= order == BAIL
    return best


cdef void _print_dict(Printer* printer, Typed value, int depth) noexcept nogil:
    cdef const Dict* table = dict_of(value)
    cdef int64_t i, number = -1
    cdef Typed key
    cdef bint quoted
    printer.writer.failed |= printer.sort_keys and table.used > 64  # That sort is quadratic.
    put_byte(&printer.writer, c"{")
    for i in range(table.length):
        number = _next_entry(printer, value, number)
        if printer.writer.failed:
            return
        if i:
            _put_separator(printer, 0)
        key = entry_member(value, number, 0)
        quoted = printer.json and key.shape.kind != STR
        printer.writer.failed |= quoted and key.shape.kind == TUPLE
        put(&printer.writer, b'"', quoted)
        _print(printer, key, depth)
        put(&printer.writer, b'"', quoted)
        _put_separator(printer, 1)
        _print(printer, entry_member(value, number, 1), depth)
    put_byte(&printer.writer, c"}")


cdef void _print(Printer* printer, Typed value, int depth) noexcept nogil:
    cdef int64_t i, kind = value.shape.kind
    cdef bint round_brackets = kind == TUPLE and not printer.json
    if depth > DEEPEST_JSON or value.shape.maker and not printer.json:
        printer.writer.failed = True
    elif kind == DICT:
        _print_dict(printer, value, depth + 1)
    elif kind == TUPLE or kind == LIST:
        put_byte(&printer.writer, c"(" if round_brackets else c"[")
        for i in range(item_count(value)):
            if i:
                _put_separator(printer, 0)
            _print(printer, item_at(value, i), depth + 1)
        put(&printer.writer, b",", round_brackets and item_count(value) == 1)
        put_byte(&printer.writer, c")" if round_brackets else c"]")
    else:
        _print_scalar(printer, value)


cdef api int64_t text_to_json(Arena* arena, const Text* text, Text* out) noexcept nogil:
    cdef Writer writer = new_writer(arena)
    if not _put_plain_json_text(&writer, text):  # That call is inlined, unlike the next.
        _put_json_text(&writer, text, True)
    return finish_text(&writer, True, out)


cdef api int64_t value_to_text(Arena* arena, const Shape* shape, const uint8_t* data,
                               const Text* separators, int64_t json, int64_t only_ascii,
                               int64_t sort_keys, Text* out) noexcept nogil:
    cdef Printer printer = Printer(new_writer(arena), json, only_ascii, sort_keys, separators)
    _print(&printer, typed(shape, data), 0)
    if finish_text(&printer.writer, False, out):
        return BAIL
    out.ascii = is_ascii(out)
    return 0
