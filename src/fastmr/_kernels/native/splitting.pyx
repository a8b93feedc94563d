# Lists of the pieces of a str, which are views of it. `most` is negative for no limit on the cuts.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from fastmr._kernels.bits cimport at_least_mask, count_bits, equal_mask, low_bits, lowest_bit


cdef api List* text_split_at_byte(Arena* arena, const uint8_t* data, int64_t size, int64_t ascii,
                                  int64_t byte) noexcept nogil:
    cdef Writer writer = new_list_writer(arena)
    cdef int64_t base = 0, start = 0, at
    cdef uint64_t cuts
    cdef Text* first
    cdef Text* item
    while True:
        cuts = equal_mask(data + base, <uint8_t>byte)
        if size - base < 64:  # The end is a cut too.
            cuts = cuts & low_bits(size - base) | 1ULL << (size - base)
        first = item = <Text*>reserve(&writer, 64 * sizeof(Text))
        if item == NULL:
            return NULL
        while cuts:
            at = base + lowest_bit(cuts)
            item[0] = Text(data + start, at - start, ascii)
            item += 1
            start = at + 1
            cuts &= cuts - 1
        writer.size += <uint8_t*>item - <uint8_t*>first
        base += 64
        if base > size:
            return finish_list(&writer, sizeof(Text))


cdef api List* text_split(Arena* arena, const Text* text, const Text* separator,
                          int64_t most) noexcept nogil:
    cdef Writer writer = new_list_writer(arena)
    cdef int64_t at, start = 0
    if separator.size == 0:
        return NULL
    while most:
        at = text_search(text, separator, start)
        if at < 0:
            break
        put_item(&writer, text.data + start, text.data + at, text.ascii)
        start = at + separator.size
        most -= most > 0
    put_item(&writer, text.data + start, text.data + text.size, text.ascii)
    return finish_list(&writer, sizeof(Text))


cdef inline uint64_t _space_mask(const Text* text, int64_t base, uint64_t* carried) noexcept nogil:
    """The bytes of whitespace among 64, and those past the end. A space may reach into the next."""
    cdef const uint8_t* data = text.data + base
    cdef uint64_t inside = low_bits(text.size - base)
    cdef uint64_t spaces = equal_mask(data, 32, 9) | ~inside | carried[0]
    cdef uint64_t others = ~at_least_mask(data, 32)
    cdef int at, size
    if not text.ascii:
        others |= equal_mask(data, 0xC2, 0xE1, 0xE2, 0xE3)
    others &= ~spaces
    carried[0] = 0
    while others:
        at = lowest_bit(others)
        size = space_size(data + at)
        spaces |= low_bits(size) << at
        carried[0] = low_bits(max(at + size - 64, 0))
        others &= others - 1
    return spaces


cdef inline int64_t _put_words(Writer* writer, const Text* text, int64_t base, uint64_t edges,
                               int64_t start) noexcept nogil:
    """Add the words that end among 64 bytes. It takes and gives an open word's start, or -1."""
    cdef Text* item = <Text*>reserve(writer, 32 * sizeof(Text))
    cdef const uint8_t* data = text.data + base
    cdef int64_t _, ascii = text.ascii, count = (count_bits(edges) + (start >= 0)) >> 1
    if item == NULL:
        return -1
    if start >= 0:
        start -= base
    else:
        start, edges = lowest_bit(edges), edges & (edges - 1)
    for _ in range(count):
        item[0] = Text(data + start, lowest_bit(edges) - start, ascii)
        item += 1
        edges &= edges - 1
        start = lowest_bit(edges) if edges else -1 - base
        edges &= edges - 1
    writer.size += count * sizeof(Text)
    return base + start


cdef api List* text_split_words(Arena* arena, const Text* text, int64_t most) noexcept nogil:
    cdef Writer writer = new_list_writer(arena)
    cdef int64_t base, at, start = -1
    cdef uint64_t spaces, edges, carried = 0
    for base in range(0, text.size + 1, 64):
        spaces = _space_mask(text, base, &carried)
        edges = spaces ^ (spaces << 1 | (start < 0))
        if most < 0 and edges:
            start = _put_words(&writer, text, base, edges, start)
            continue
        while edges:
            at = base + lowest_bit(edges)
            edges &= edges - 1
            if start >= 0:
                put_item(&writer, text.data + start, text.data + at, text.ascii)
                start = -1
                most -= most > 0
            elif most:
                start = at
            else:
                put_item(&writer, text.data + at, text.data + text.size, text.ascii)
                return finish_list(&writer, sizeof(Text))
    return finish_list(&writer, sizeof(Text))


cdef api List* text_split_back(Arena* arena, const Text* text, const Text* separator,
                               int64_t most) noexcept nogil:
    """str.rsplit, at whitespace if `separator` is NULL."""
    cdef Writer writer = new_list_writer(arena)
    cdef Text rest = text[0]
    cdef int64_t at, gap = 0 if separator == NULL else separator.size
    if separator != NULL and gap == 0:
        return NULL
    while True:
        if separator == NULL:
            text_strip(&rest, NULL, RIGHT, &rest)
            if rest.size == 0:
                break
            at = rest.size if most else 0
            while at and not space_size(text.data + char_before(text.data, at)):
                at = char_before(text.data, at)
        else:
            at = text_search_back(text, separator, rest.size) if most else -1
        put_item(&writer, text.data + (0 if at < 0 else at + gap), text.data + rest.size,
                 text.ascii)
        if at < 0:
            break
        rest.size = at
        most -= most > 0
    cdef List* pieces = finish_list(&writer, sizeof(Text))
    if pieces != NULL:
        list_reverse(arena, pieces, sizeof(Text))
    return pieces


cdef api List* text_split_lines(Arena* arena, const Text* text) noexcept nogil:
    cdef Writer writer = new_list_writer(arena)
    cdef int64_t end, start = 0, at = 0
    cdef uint32_t point
    while at < text.size:
        end = at
        point = next_char(text.data, &at)
        if 10 <= point <= 13 or 28 <= point <= 30 or point in (0x85, 0x2028, 0x2029):
            at += point == 13 and at < text.size and text.data[at] == 10
            put_item(&writer, text.data + start, text.data + end, text.ascii)
            start = at
    if start < text.size:
        put_item(&writer, text.data + start, text.data + text.size, text.ascii)
    return finish_list(&writer, sizeof(Text))


cdef inline int64_t _next_byte(const Text* text, int64_t at, uint8_t byte) noexcept nogil:
    """Its first offset from `at` on, or else the text's size."""
    cdef uint64_t found
    while True:
        found = equal_mask(text.data + at, byte) | ~low_bits(text.size - at)
        if found:
            return at + lowest_bit(found)
        at += 64


cdef int64_t _quoted_field(Arena* arena, const Text* line, int64_t start, uint8_t quote,
                           Text* out) noexcept nogil:
    """Read a field from just after its opening quote, and return where it ends."""
    cdef Writer writer = new_writer(arena)
    cdef int64_t at = _next_byte(line, start, quote)
    while at < line.size:
        put_padded(&writer, line.data + start, at - start)
        if at + 1 == line.size or line.data[at + 1] != quote:
            return BAIL if finish_text(&writer, line.ascii, out) else at + 1
        start, at = at + 1, _next_byte(line, at + 2, quote)
    return BAIL


cdef api List* csv_fields(Arena* arena, const Text* text, int64_t delimiter, int64_t quote,
                          int64_t skip_spaces, int64_t longest) noexcept nogil:
    """The row that csv.reader makes of one line. Odd lines, with a line break inside or with text
    after a closing quote, are left to it."""
    cdef Text field, line = text[0]
    cdef int64_t start, at = 0
    while line.size and line.data[line.size - 1] in (10, 13):
        line.size -= 1
    for start in range(0, line.size, 64):
        if equal_mask(line.data + start, 0, 10, 13) & low_bits(line.size - start):
            return NULL
    cdef List* fields = list_new(arena, 16, sizeof(Text))
    cdef Text* added
    if fields == NULL or line.size >= longest:
        return NULL
    while at <= line.size and line.size:
        while skip_spaces and at < line.size and line.data[at] == 32:
            at += 1
        if at < line.size and line.data[at] == quote:
            at = _quoted_field(arena, &line, at + 1, quote, &field)
            if at < 0 or at < line.size and line.data[at] != delimiter:
                return NULL
        else:
            start, at = at, _next_byte(&line, at, delimiter)
            field = part_of(&line, start, at)
        added = <Text*>list_lengthen(arena, fields, 1, sizeof(Text))
        if added == NULL:
            return NULL
        added[0] = field
        at += 1
    return fields
