# findall, split and sub, which go through all the matches of a regex.
from libc.stdint cimport int64_t, uint8_t, uint64_t

from fastmr._kernels.bits cimport low_bits, lowest_bit


cdef struct Scan:
    const Regex* regex
    const Text* text
    int64_t status
    int64_t done  # where the match before the present one ended
    int64_t[2 * MOST_GROUPS + 2] spans


cdef inline void _start_scan(Scan* scan, const Regex* regex, const Text* text) noexcept nogil:
    scan.regex, scan.text, scan.status = regex, text, 0
    scan.spans[0], scan.spans[1] = -1, 0


cdef inline bint _advance(Scan* scan) noexcept nogil:
    scan.done = scan.spans[1]
    scan.status = regex_find(scan.regex, scan.text, ANYWHERE, scan.done,
                             scan.spans[0] == scan.done, scan.spans)
    return scan.status == 1


cdef inline Text _group(const Scan* scan, int64_t number) noexcept nogil:
    """Empty if the group took no part."""
    return part_of(scan.text, max(scan.spans[2 * number], 0), max(scan.spans[2 * number + 1], 0))


cdef inline void _put_group(Writer* writer, const Scan* scan, int64_t number) noexcept nogil:
    cdef Text group = _group(scan, number)
    put(writer, &group, sizeof(Text))


cdef void _put_runs(Writer* writer, const Regex* regex, const Text* text) noexcept nogil:
    """The matches of a pattern like [a-z]+ in ASCII text, found 64 bytes at a time."""
    cdef const Instruction* step = <const Instruction*>(regex + 1) + regex.only_run
    cdef const CharClass* chars = <const CharClass*>(<const uint8_t*>regex + step.a)
    cdef const uint8_t* data = text.data
    cdef int64_t at, end, start = 0, size = text.size, least = step.b
    cdef uint64_t held, starts, ends, was_in_run = 0
    cdef Text* first
    cdef Text* item
    for at in range(0, size + 1, 64):
        held = ranges_mask(data + at, chars.byte_ranges, chars.byte_range_count)
        held &= low_bits(size - at)
        starts, ends = held & ~(held << 1 | was_in_run), ~held & (held << 1 | was_in_run)
        first = item = <Text*>reserve(writer, 33 * sizeof(Text))
        if item == NULL:
            return
        while ends:
            if not was_in_run:
                start, starts = at + lowest_bit(starts), starts & (starts - 1)
            end, ends, was_in_run = at + lowest_bit(ends), ends & (ends - 1), 0
            item[0] = Text(data + start, end - start, 1)
            item += end - start >= least
        writer.size += (item - first) * sizeof(Text)
        if starts:
            start = at + lowest_bit(starts)
        was_in_run = held >> 63


cdef api List* regex_find_all(Arena* arena, const Regex* regex, const Text* text) noexcept nogil:
    """A list of str, or of tuples of them if there are several groups."""
    cdef Writer writer = new_list_writer(arena)
    cdef int64_t number
    cdef Scan scan
    if regex.only_run >= 0 and is_ascii(text):
        _put_runs(&writer, regex, text)
        return finish_list(&writer, sizeof(Text))
    _start_scan(&scan, regex, text)
    while _advance(&scan):
        for number in range(regex.groups > 0, regex.groups + 1):
            _put_group(&writer, &scan, number)
    writer.failed |= scan.status == BAIL
    return finish_list(&writer, max(regex.groups, 1) * sizeof(Text))


cdef api List* regex_split(Arena* arena, const Regex* regex, const Text* text, int64_t most,
                           int64_t as_java) noexcept nogil:
    """At `most` places, or at all if that is 0. Java leaves out the groups, and makes no piece of
    an empty match at the start."""
    cdef Writer writer = new_list_writer(arena)
    cdef int64_t number, cuts = 0
    cdef Scan scan
    _start_scan(&scan, regex, text)
    while (most == 0 or cuts < most) and _advance(&scan):
        if as_java and scan.spans[1] == 0:
            continue
        cuts += 1
        put_item(&writer, text.data + scan.done, text.data + scan.spans[0], text.ascii)
        for number in range(1, 0 if as_java else regex.groups + 1):
            writer.failed |= scan.spans[2 * number] < 0  # Its piece would be None.
            _put_group(&writer, &scan, number)
    put_item(&writer, text.data + scan.spans[1], text.data + text.size, text.ascii)
    writer.failed |= scan.status == BAIL
    return finish_list(&writer, sizeof(Text))


cdef api int64_t regex_substitute(Arena* arena, const Regex* regex, const Text* text,
                                  const Text* literals, const int64_t* groups, int64_t most,
                                  Text* out) noexcept nogil:
    """Replace matches by literals with groups between them. `groups` ends with -1."""
    cdef Writer writer = new_writer(arena)
    cdef int64_t i, count = 0, ascii = text.ascii
    cdef Text group
    cdef Scan scan
    _start_scan(&scan, regex, text)
    while (most == 0 or count < most) and _advance(&scan):
        count += 1
        put_padded(&writer, text.data + scan.done, scan.spans[0] - scan.done)
        i = 0
        while True:
            put_padded(&writer, literals[i].data, literals[i].size)
            ascii &= literals[i].ascii
            if groups[i] < 0:
                break
            group = _group(&scan, groups[i])
            put_padded(&writer, group.data, group.size)
            i += 1
    if scan.status == BAIL:
        return BAIL
    if count == 0:
        out[0] = text[0]
        return 0
    put_padded(&writer, text.data + scan.spans[1], text.size - scan.spans[1])
    return finish_text(&writer, ascii, out)
