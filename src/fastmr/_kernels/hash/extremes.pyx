# Passing quickly over the values that cannot be a key's new least or greatest.
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint8_t, uint64_t

from fastmr._core cimport Column, Kind
from fastmr._kernels.bits cimport likely, load_word, swap_bytes, unlikely
from fastmr._kernels.number cimport (
    TAG_DOUBLE, TAG_INTEGER, Number, make_number, mantissa_of, tag_of)

cdef enum:
    GLANCED_AT = 32

# What a value must reach to beat any key's extreme. Each has a rank, an integer that orders as it
# does, and whose bits are inverted if the least is wanted.
cdef struct Bar:
    int64_t rank, flip
    Kind kind  # RAW, INT64 or FLOAT64
    const uint8_t* data
    const int64_t* starts
    const int64_t* ends


cdef inline uint64_t _first_word(const uint8_t* text, int64_t size) noexcept nogil:
    return swap_bytes(load_word(text) & _key_masks[4 * min(size, 8)])


cdef inline int64_t _pass_over(Cells cells, Column column, Kind kind, bint least, bint ties_win,
                               int64_t i) noexcept nogil:
    cdef const uint8_t* data = column.data + cells.start * column.width
    cdef const int64_t* starts = column.starts + cells.start if kind == Kind.RAW else NULL
    cdef const int64_t* ends = column.ends + cells.start if kind == Kind.RAW else NULL
    cdef const uint8_t* cell
    cdef const TextCell* text
    cdef Number value, extreme
    cdef uint64_t word, bound
    cdef double real, held
    cdef bint may_win
    while i < cells.count:
        cell = cell_of(&cells, i)
        if kind == Kind.RAW:
            text, may_win = <const TextCell*>cell, True
            if likely(cell[0] == TAG_TEXT):
                word = _first_word(data + starts[i], ends[i] - starts[i])
                bound = _first_word(text.text, text.size)
                may_win = word <= bound if least else word >= bound
        elif kind == Kind.FLOAT64:
            real, held = (<double*>data)[i], (<double*>cell)[1]
            may_win = cell[0] != TAG_DOUBLE or (
                not (real > held if least else real < held)
                and (ties_win or load_word(data + 8 * i) != load_word(cell + 8)))
        else:
            extreme = (<Number*>cell)[0]
            value = (<Number*>data)[i] if kind == Kind.NUMBER else make_number(
                (<int64_t*>data)[i], 0)
            may_win = tag_of(value) != tag_of(extreme) or tag_of(value) == TAG_DOUBLE or (
                value < extreme if least else value > extreme) or (ties_win and value == extreme)
        if unlikely(may_win):
            break
        i += 1
    return i


cdef inline int64_t _pass_over_kind(Cells cells, Column column, bint least, bint ties_win,
                                    int64_t i) noexcept nogil:
    if column.kind == Kind.NUMBER:
        return _pass_over(cells, column, Kind.NUMBER, least, ties_win, i)
    if is_integer(column.kind):
        return _pass_over(cells, column, Kind.INT64, least, ties_win, i)
    if is_double(column.kind):
        return _pass_over(cells, column, Kind.FLOAT64, least, ties_win, i)
    return _pass_over(cells, column, Kind.RAW, least, ties_win, i) if is_text(column.kind) else i


cdef inline int64_t pass_over(Cells cells, Column column, int sign, bint ties_win,
                              int64_t i) noexcept nogil:
    """From value `i` on, return the first that may be a new least (sign -1) or greatest (1)."""
    if sign < 0:
        return _pass_over_kind(cells, column, True, False, i)
    if ties_win:
        return _pass_over_kind(cells, column, False, True, i)
    return _pass_over_kind(cells, column, False, False, i)


cdef inline int64_t _text_rank(const uint8_t* text, int64_t size) noexcept nogil:
    return _first_word(text, size) ^ <uint64_t>1 << 63


cdef inline int64_t _real_rank(int64_t bits) noexcept nogil:
    """Both zeros have one rank, and every NaN has the highest."""
    cdef int64_t size = bits & INT64_MAX
    return INT64_MAX if size > 0x7FF0000000000000LL else (size ^ bits >> 63) - (bits >> 63)


cdef bint lowest_bar(Cells cells, Column column, int sign, Bar* bar) noexcept nogil:
    """Return False if there is none, as when some key has no value yet."""
    cdef Kind kind = (Kind.RAW if is_text(column.kind) else Kind.INT64 if is_integer(column.kind)
                      else Kind.FLOAT64)
    cdef int64_t row, rank, flip = -(sign < 0), lowest = INT64_MAX
    cdef const uint8_t* cell
    cdef Number whole
    if kind == Kind.FLOAT64 and not is_double(column.kind):
        return False
    for row in range(cells.rows):
        cell = cells.first + row * cells.step
        whole = mantissa_of((<Number*>cell)[0])
        if kind == Kind.RAW and cell[0] == TAG_TEXT:
            rank = _text_rank((<TextCell*>cell).text, (<TextCell*>cell).size)
        elif kind == Kind.FLOAT64 and cell[0] == TAG_DOUBLE:
            rank = _real_rank(load_word(cell + 8))
        elif kind == Kind.INT64 and cell[0] == TAG_INTEGER and INT64_MIN < whole < INT64_MAX:
            rank = <int64_t>whole + sign  # An equal integer changes nothing.
        else:
            return False
        lowest = min(lowest, rank ^ flip)
    bar[0] = Bar(lowest, flip, kind, column.data + cells.start * column.width, NULL, NULL)
    if kind == Kind.RAW:
        bar.starts, bar.ends = column.starts + cells.start, column.ends + cells.start
    return True


cdef inline int64_t _first_block_over(Bar bar, Kind kind, int64_t start,
                                      int64_t count) noexcept nogil:
    cdef int64_t i, rank, highest
    while start + GLANCED_AT <= count:
        highest = INT64_MIN
        for i in range(start, start + GLANCED_AT):
            if kind == Kind.RAW:
                rank = _text_rank(bar.data + bar.starts[i], bar.ends[i] - bar.starts[i])
            else:
                rank = (<int64_t*>bar.data)[i]
            highest = max(highest, (_real_rank(rank) if kind == Kind.FLOAT64 else rank) ^ bar.flip)
        if highest >= bar.rank:
            break
        start += GLANCED_AT
    return start


cdef int64_t first_block_over(int form, const Bar* bar, int64_t start,
                              int64_t count) noexcept nogil:
    """From `start` on, the first block in which a value reaches the bar, or which is not whole."""
    if bar.kind == Kind.RAW:
        return _first_block_over(bar[0], Kind.RAW, start, count)
    if bar.kind == Kind.INT64:
        return _first_block_over(bar[0], Kind.INT64, start, count)
    return _first_block_over(bar[0], Kind.FLOAT64, start, count)
