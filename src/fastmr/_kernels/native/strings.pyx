# Searching, cutting and building str values. An `offset` counts bytes, and an `index` characters.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcpy, memset

from fastmr._kernels.bits cimport (
    count_bits, equal_mask, leading_zeros, load_word, low_bits, lowest_bit,
)

cdef enum:
    # Finding a character outside ASCII takes time for each byte before it. CPython needs none, so
    # it gets the texts in which a loop over indexes would be slow.
    LONGEST_WALK = 1 << 13
    SHORTEST_GROWABLE = 128
    GROWABLE = 0xFF  # no byte of valid UTF-8

cdef enum:
    LEFT = 1
    RIGHT = 2


cdef inline Text part_of(const Text* text, int64_t start, int64_t end) noexcept nogil:
    return Text(text.data + start, end - start, text.ascii)


cdef api int64_t text_length(const Text* text) noexcept nogil:
    return text.size if text.ascii else count_chars(text.data, text.size)


cdef api int64_t text_offset(const Text* text, int64_t index) noexcept nogil:
    """Where a character starts, counted from the end if `index` is negative, as a slice's bound."""
    cdef int64_t at = 0
    cdef uint64_t word
    if text.size > LONGEST_WALK and LONGEST_WALK < <int64_t>magnitude_of(index) < text.size:
        return BAIL
    if index < 0:
        at = text.size
        while index and at:
            at = char_before(text.data, at)
            index += 1
        return at
    if index >= text.size:
        return text.size
    while index >= 8 and at + 8 <= text.size:
        word = load_word(text.data + at)
        index -= 8 - count_bits(word & ~(word << 1) & HIGH_BITS)
        at += 8
    while at < text.size and (index or continues(text.data[at])):
        index -= not continues(text.data[at])
        at += 1
    return at


cdef api int64_t text_slice(const Text* text, int64_t start, int64_t stop,
                            Text* out) noexcept nogil:
    start, stop = text_offset(text, start), text_offset(text, stop)
    if start < 0 or stop < 0:
        return BAIL
    out[0] = part_of(text, start, max(start, stop))
    return 0


cdef api int64_t text_item(const Text* text, int64_t index, Text* out) noexcept nogil:
    cdef int64_t start, end = text_offset(text, index + 1 if index < -1 else index)
    if end < 0:
        return BAIL
    if index < 0:
        end = text.size if index == -1 else end
        if end == 0:
            return RAISES
        start = char_before(text.data, end)
    else:
        if end == text.size:
            return RAISES
        start = end
        next_char(text.data, &end)
    out[0] = Text(text.data + start, end - start, end - start == 1)
    return 0


cdef api int64_t text_stride(Arena* arena, const Text* text, int64_t start, int64_t count,
                             int64_t step, Text* out) noexcept nogil:
    """`count` characters, `step` apart, from the one at `start`."""
    cdef Writer writer = new_writer(arena)
    cdef int64_t i, _, end, at = text_offset(text, start)
    if at < 0:
        return BAIL
    for i in range(count):
        for _ in range(max(step, -step) if i else 0):
            if step > 0:
                next_char(text.data, &at)
            else:
                at = char_before(text.data, at)
        end = at
        next_char(text.data, &end)
        put_padded(&writer, text.data + at, end - at)
    return finish_text(&writer, text.ascii, out)


cdef api int64_t text_search(const Text* text, const Text* part, int64_t start) noexcept nogil:
    """The first offset of `part` from the offset `start` on, or -1."""
    cdef int64_t at, last = text.size - part.size
    cdef uint64_t candidates
    cdef Text found = part[0]
    if part.size == 0:
        return start if start <= last else -1
    cdef int64_t telling = part.data[0] >= 0xE0  # A whole script shares such a first byte.
    cdef int64_t final = part.size - 1
    while start <= last:
        candidates = equal_mask(text.data + start + final, part.data[final])
        if final:
            candidates &= equal_mask(text.data + start + telling, part.data[telling])
        candidates &= low_bits(last + 1 - start)
        while candidates:
            at = start + lowest_bit(candidates)
            found.data = text.data + at
            if part.size <= 2 or same_text(&found, part):
                return at
            candidates &= candidates - 1
        start += 64
    return -1


cdef api int64_t text_search_back(const Text* text, const Text* part, int64_t end) noexcept nogil:
    """The last offset of a `part` that ends by the offset `end`, or -1."""
    cdef int64_t at, start, stop = end - part.size + 1
    cdef uint64_t candidates
    cdef Text found = part[0]
    if part.size == 0:
        return end
    while stop > 0:
        start = max(stop - 64, 0)
        candidates = equal_mask(text.data + start, part.data[0]) & low_bits(stop - start)
        while candidates:
            at = 63 - leading_zeros(candidates)
            found.data = text.data + start + at
            if same_text(&found, part):
                return start + at
            candidates ^= 1ULL << at
        stop = start
    return -1


cdef api int64_t text_count(const Text* text, const Text* part) noexcept nogil:
    cdef int64_t count = 0, at = text_search(text, part, 0)
    if part.size == 0:
        return text_length(text) + 1
    while at >= 0:
        count += 1
        at = text_search(text, part, at + part.size)
    return count


cdef inline int64_t _stripped_size(const Text* text, int64_t at, const Text* chars) noexcept nogil:
    """The size of the character at `at` if it is to be stripped, or else 0."""
    cdef int64_t end = at
    cdef Text found
    if chars == NULL:
        return space_size(text.data + at)
    if text.data[at] < 0x80:
        if chars.size <= 64:
            return equal_mask(chars.data, text.data[at]) & low_bits(chars.size) != 0
        return memchr(chars.data, text.data[at], chars.size) != NULL
    next_char(text.data, &end)
    found = part_of(text, at, end)
    return found.size if text_search(chars, &found, 0) >= 0 else 0


cdef api void text_strip(const Text* text, const Text* chars, int64_t sides,
                         Text* out) noexcept nogil:
    """Strip whitespace if `chars` is NULL."""
    cdef int64_t size, start = 0, end = text.size
    while sides & LEFT and start < end:
        size = _stripped_size(text, start, chars)
        if not size:
            break
        start += size
    while sides & RIGHT and start < end:
        size = _stripped_size(text, char_before(text.data, end), chars)
        if not size:
            break
        end -= size
    out[0] = part_of(text, start, end)


cdef api int64_t text_join(Arena* arena, const Text* separator, const Text* parts, int64_t count,
                           Text* out) noexcept nogil:
    cdef Writer writer = new_writer(arena)
    cdef int64_t i, ascii = separator.ascii
    for i in range(count):
        if i and separator.size:
            put_padded(&writer, separator.data, separator.size)
        put_padded(&writer, parts[i].data, parts[i].size)
        ascii &= parts[i].ascii
    return finish_text(&writer, ascii, out)


cdef api int64_t text_add(Arena* arena, const Text* left, const Text* right,
                          Text* out) noexcept nogil:
    """`left + right`. Long results get room to grow, or `text += more` would take quadratic time:

        | capacity | size of the longest text that starts here | GROWABLE | text ...

    Every other allocation starts at a whole word, so the byte before a text at an odd address of
    the heap is either that mark or valid UTF-8.
    """
    cdef int64_t size = left.size + right.size
    cdef int64_t* header = <int64_t*>(<size_t>left.data - 17)
    cdef Writer writer = new_writer(arena)
    if left.size < SHORTEST_GROWABLE:
        put_padded(&writer, left.data, left.size)
        put_padded(&writer, right.data, right.size)
        return finish_text(&writer, left.ascii & right.ascii, out)
    if not (<size_t>left.data & 7 == 1 and heap_holds(arena, left.data)
            and (left.data - 1)[0] == GROWABLE and header[1] == left.size and size <= header[0]):
        header = <int64_t*>allocate(arena, 17 + size + size // 2)
        if header == NULL:
            return BAIL
        header[0], header[2] = size + size // 2, GROWABLE
        memcpy(<uint8_t*>header + 17, left.data, left.size)
    memcpy(<uint8_t*>header + 17 + left.size, right.data, right.size)
    header[1] = size
    out[0] = Text(<uint8_t*>header + 17, size, left.ascii & right.ascii)
    return 0


cdef inline void put_repeated(Writer* writer, const uint8_t* data, int64_t size,
                              int64_t times) noexcept nogil:
    cdef int64_t _
    if size and times > 0:
        if times > (1LL << 40) // size or reserve(writer, times * size) == NULL:
            writer.failed = True
            return
        for _ in range(times):
            put(writer, data, size)


cdef api int64_t text_repeat(Arena* arena, const Text* text, int64_t times,
                             Text* out) noexcept nogil:
    cdef Writer writer = new_writer(arena)
    put_repeated(&writer, text.data, text.size, times)
    return finish_text(&writer, text.ascii, out)


cdef api int64_t text_replace(Arena* arena, const Text* text, const Text* old, const Text* new,
                              int64_t most, Text* out) noexcept nogil:
    cdef Writer writer = new_writer(arena)
    cdef int64_t done = 0, at = text_search(text, old, 0)
    if old.size == 0:
        return BAIL
    if at < 0:
        out[0] = text[0]
        return 0
    while at >= 0 and most:
        put_padded(&writer, text.data + done, at - done)
        put_padded(&writer, new.data, new.size)
        done = at + old.size
        at = text_search(text, old, done)
        most -= most > 0
    put_padded(&writer, text.data + done, text.size - done)
    return finish_text(&writer, text.ascii & new.ascii, out)


cdef bint _put_translated(Writer* writer, Typed table, int64_t point) noexcept nogil:
    cdef Shape whole = Shape(INT, 8, 0, 0)
    cdef int64_t number = dict_find(writer.arena, dict_of(table), member_shape(table.shape, 0),
                                    &whole, <const uint8_t*>&point)
    cdef Typed found
    if number >= 0:
        found = entry_member(table, number, 1)
        if found.shape.kind == STR:
            put_padded(writer, text_of(found).data, text_of(found).size)
        if found.shape.kind != INT:
            return found.shape.kind == STR or found.shape.kind == NONE
        point = int_of(found)
    if number == BAIL or not is_character(point):
        return False
    put_char(writer, point)
    return True


cdef api int64_t text_translate(Arena* arena, const Text* text, const Shape* shape,
                                const uint8_t* table, Text* out) noexcept nogil:
    cdef Writer writer = new_writer(arena)
    cdef uint8_t[128] is_kept  # 1 for the ASCII characters that were found to stay as they are
    cdef int64_t point, before, at = 0
    memset(is_kept, 0, 128)
    while at < text.size:
        point, before = next_char(text.data, &at), writer.size
        if point < 128 and is_kept[point]:
            put_byte(&writer, point)
        elif not _put_translated(&writer, typed(shape, table), point):
            return BAIL
        elif point < 128 and writer.size == before + 1:
            is_kept[point] = arena.top[before] == point
    if finish_text(&writer, False, out):
        return BAIL
    out.ascii = is_ascii(out)
    return 0


cdef api int64_t text_ord(const Text* text) noexcept nogil:
    cdef int64_t end = 0
    cdef uint32_t point = next_char(text.data, &end) if text.size else 0
    return <int64_t>point if text.size and end == text.size else BAIL


cdef api int64_t text_chr(Arena* arena, int64_t point, Text* out) noexcept nogil:
    cdef Writer writer = new_writer(arena)
    if not is_character(point):
        return BAIL
    put_char(&writer, point)
    return finish_text(&writer, point < 0x80, out)
