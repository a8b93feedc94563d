# List the position of every separator and line end that is outside quotes, 64 bytes at a time.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memset

from fastmr._kernels.bits cimport count_bits, likely, unlikely
from fastmr._kernels.forms cimport (
    choose_form, equal_mask_in, in_best_form, list_bits_in, non_ascii_mask_in)

cdef extern from "<string.h>" nogil:
    void* memmem(const void* haystack, size_t size, const void* needle, size_t needle_size)

cdef enum:
    NO_BYTE = -1

cdef struct Marks:
    uint8_t* text
    int64_t size
    uint32_t* marks  # marks[i] + 1 starts a field; marks[0] stands just before the first
    int delimiter, quote, escape, comment
    bint trims       # whether spaces around a field, outside any quotes, are dropped
    const char* terminator  # of records, or NULL for line ends
    int64_t terminator_size
    # The rest is what `find_marks` finds.
    int64_t count, line_ends
    bint is_ascii, has_quotes, ends_in_quotes, has_doubled_quotes, has_text_after_quote
    bint has_returns, has_escapes, has_comments


cdef inline uint64_t _between_pairs(uint64_t marks) noexcept nogil:
    """Set the bits from each odd mark up to, but not including, the next one."""
    cdef int step
    for step in range(6):
        marks ^= marks << (1 << step)
    return marks


cdef inline bint _holds(Marks* found, int byte, int64_t start) noexcept nogil:
    return byte != NO_BYTE and memchr(found.text + start, byte,
                                      found.size - start) != NULL


cdef inline bint _escapes(Marks* found, const uint8_t* at) noexcept nogil:
    """Before any other byte an escape is itself, as in a Windows path."""
    return at[0] == found.escape and (
        at[1] == found.quote or at[1] == found.delimiter or at[1] == at[0] or at[1] == c"\n")


cdef void _mark_bytewise(Marks* found, int64_t at, bint inside) noexcept nogil:
    """As `_mark`, for text in which an escape or a comment may hide a quote or a separator."""
    cdef uint8_t* data = found.text
    cdef int64_t size = found.size
    cdef uint32_t* out = found.marks + 1
    cdef bint starts_row = not inside, starts_field = not inside, closed = False
    cdef bint in_comment = False, ends_line
    cdef uint8_t byte, any_high = 0
    memset(data + size, 0, 64)
    data[size] = c"\n"
    while at <= size:
        byte = data[at]
        any_high |= byte
        found.has_returns |= byte == c"\r"
        ends_line = byte == c"\n" or (byte == c"\r" and data[at + 1] != c"\n")
        if starts_row and byte == found.comment:
            in_comment = found.has_comments = True
        starts_row = False
        if in_comment and not ends_line:
            pass
        elif unlikely(at + 1 < size and _escapes(found, data + at)):
            found.has_text_after_quote |= closed
            found.has_escapes, starts_field, closed = True, False, False
            at += 1
        elif inside:
            closed = byte == found.quote
            inside = not closed
        elif ends_line or byte == found.delimiter:
            out[0] = at
            out += 1
            found.line_ends += ends_line
            starts_row, starts_field, closed, in_comment = ends_line, True, False, False
        elif byte == found.quote and (starts_field or closed):
            found.has_doubled_quotes |= closed
            found.has_quotes, inside, starts_field, closed = True, True, False, False
        else:
            found.has_text_after_quote |= closed and byte != c"\r"
            starts_field, closed = starts_field and found.trims and byte == c" ", False
        at += 1
    found.count, found.ends_in_quotes = out - found.marks - 1, inside
    found.is_ascii = any_high < 0x80


cdef int64_t _mark(int form, Marks* found, int64_t start, bint in_quotes) noexcept nogil:
    cdef uint8_t* data = found.text
    cdef int64_t at, line_ends = 0, size = found.size
    cdef uint8_t delimiter = c"\n" if found.delimiter == NO_BYTE else found.delimiter
    cdef uint8_t quote = c"\r" if found.quote == NO_BYTE else found.quote
    cdef uint32_t* out = found.marks + 1
    cdef uint64_t ends, fields, returns, quotes, quoted, stray, closing, after_closing
    cdef uint64_t starts, spaces
    cdef bint has_quote = found.quote != NO_BYTE, trims = found.trims
    cdef uint64_t inside = -<uint64_t>in_quotes  # all ones within a quoted field
    cdef uint64_t after_mark = 1, after_quote = 0  # what the last 64 bytes ended with
    cdef uint64_t any_high = 0, any_returns = 0, any_quotes = 0, doubled = 0, trailing = 0
    memset(data + size, 0, 64)
    data[size] = c"\n"  # So that a last line needs no ending of its own.
    for at in range(start, size + 1, 64):
        ends = equal_mask_in(form, data + at, c"\n")
        fields = equal_mask_in(form, data + at, delimiter) | ends
        if non_ascii_mask_in(form, data + at, c"\r", quote) | inside | after_quote:
            any_high |= non_ascii_mask_in(form, data + at)
            returns = equal_mask_in(form, data + at, c"\r")
            any_returns |= returns
            ends |= returns & ~((ends >> 1) | (<uint64_t>(data[at + 64] == c"\n") << 63))
            fields |= ends
            quotes = equal_mask_in(form, data + at, quote) if has_quote else 0
            starts = (fields << 1) | after_mark
            if unlikely(trims):  # Adding carries each start to the end of its spaces.
                spaces = equal_mask_in(form, data + at, c" ")
                starts |= _follows_padding(found, at, (out - 1)[0])
                starts |= (starts & spaces) + spaces
            while True:  # A quote opens only at the start of a field: elsewhere it is text.
                quoted = _between_pairs(quotes) ^ inside
                closing = quotes & ~quoted
                after_closing = (closing << 1) | after_quote
                stray = quotes & quoted & ~(starts | after_closing)
                if likely(stray == 0):
                    break
                quotes ^= stray & -stray
            any_quotes |= quotes
            doubled |= after_closing & quotes
            trailing |= after_closing & ~(quotes | fields | returns)
            fields &= ~quoted
            ends &= ~quoted
            inside, after_quote = <uint64_t>(<int64_t>quoted >> 63), closing >> 63
        after_mark = fields >> 63
        line_ends += count_bits(ends)
        out = list_bits_in(form, fields, at, out)
    found.count, found.line_ends = out - found.marks - 1, line_ends
    found.is_ascii, found.ends_in_quotes = any_high == 0, inside != 0
    found.has_returns, found.has_quotes = any_returns != 0, any_quotes != 0
    found.has_doubled_quotes, found.has_text_after_quote = doubled != 0, trailing != 0
    return 0


cdef bint _follows_padding(Marks* found, int64_t at, uint32_t last_mark) noexcept nogil:
    """Whether only spaces lie between the last mark and `at`."""
    while at > <uint32_t>(last_mark + 1) and found.text[at - 1] == c" ":
        at -= 1
    return at == <uint32_t>(last_mark + 1)


cdef void _mark_terminators(Marks* found, int64_t at) noexcept nogil:
    cdef const uint8_t* end = found.text
    while end:
        end = <uint8_t*>memmem(found.text + at, found.size - at, found.terminator,
                               found.terminator_size)
        at = (end - found.text if end else found.size) + found.terminator_size
        found.count += 1
        found.marks[found.count] = at - 1


cdef void find_marks(Marks* found, int64_t start, bint in_quotes) noexcept nogil:
    memset(&found.count, 0, <char*>(found + 1) - <char*>&found.count)
    found.marks[0] = <uint32_t>(start - 1)
    if found.terminator:
        _mark_terminators(found, start)
    elif _holds(found, found.escape, start) or _holds(found, found.comment, start):
        _mark_bytewise(found, start, in_quotes)
    else:
        in_best_form(_mark, found, start, in_quotes)


def use_form(int form):
    return choose_form(form)
