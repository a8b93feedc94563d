# Hashing and comparing values of any type, as Python does. A Shape says how one lies in memory.
from libc.math cimport isnan
from libc.stdint cimport int64_t, uint8_t, uint64_t

from fastmr._kernels.bits cimport compare_bytes, load_word, low_bits
from fastmr._kernels.number cimport uint128

cdef enum:
    NEVER, NONE, BOOL, INT, FLOAT, STR, TUPLE, UNION, LIST, SET, DICT

cdef enum:
    LESS, EQUAL, GREATER  # A comparison gives one of these, or BAIL.

cdef extern from *:
    const int64_t IS_WHOLE_TEXT "(1LL << 62)"
    const int64_t HASH_BITS "((1LL << 62) - 1)"


cdef struct Member:
    int64_t distance  # from the parent's Shape to its own, which may lie before it
    int64_t offset    # of its value: in a tuple, in a union, or in the entry of a dict or set
    int64_t tag       # in a union


cdef struct Shape:
    int64_t kind
    int64_t size
    int64_t maker  # 0 for the plain Python type, or else its place among the Layout's makers
    int64_t count  # of the Members that follow


cdef struct Typed:
    const Shape* shape
    const uint8_t* data


cdef inline const Member* members(const Shape* shape) noexcept nogil:
    return <const Member*>(shape + 1)


cdef inline const Shape* member_shape(const Shape* shape, int64_t i) noexcept nogil:
    return <const Shape*>(<const uint8_t*>shape + members(shape)[i].distance)


cdef inline Typed typed(const Shape* shape, const uint8_t* data) noexcept nogil:
    """The value itself, out of any union."""
    cdef int64_t i
    while shape.kind == UNION:
        i = 0
        while members(shape)[i].tag != (<const int64_t*>data)[0]:
            i += 1
        data += members(shape)[i].offset
        shape = member_shape(shape, i)
    return Typed(shape, data)


cdef inline int64_t int_of(Typed value) noexcept nogil:
    return (<const int64_t*>value.data)[0]


cdef inline double float_of(Typed value) noexcept nogil:
    return (<const double*>value.data)[0]


cdef inline const Text* text_of(Typed value) noexcept nogil:
    return <const Text*>value.data


cdef inline int64_t item_count(Typed sequence) noexcept nogil:
    return sequence.shape.count if sequence.shape.kind == TUPLE else list_of(sequence).length


cdef inline Typed item_at(Typed sequence, int64_t i) noexcept nogil:
    cdef const Shape* shape = sequence.shape
    if shape.kind == TUPLE:
        return typed(member_shape(shape, i), sequence.data + members(shape)[i].offset)
    shape = member_shape(shape, 0)
    return typed(shape, list_of(sequence).items + i * shape.size)


cdef inline bint is_number(Typed value) noexcept nogil:
    return BOOL <= value.shape.kind <= FLOAT


cdef inline bint is_int64(double number) noexcept nogil:
    return -9223372036854775808.0 <= number < 9223372036854775808.0 and number == <int64_t>number


cdef inline uint64_t _mix(uint64_t hash, uint64_t word) noexcept nogil:
    cdef uint128 product = <uint128>(hash ^ word) * 0x9E3779B97F4A7C15ULL
    return <uint64_t>product ^ <uint64_t>(product >> 64)


cdef inline int64_t hash_text(const Text* text) noexcept nogil:
    """Up to 7 bytes are only shuffled, reversibly, so that equal hashes prove equal texts."""
    cdef uint64_t hash
    cdef int64_t at = 0
    if text.size < 8:
        hash = load_word(text.data) & low_bits(8 * text.size) | <uint64_t>text.size << 56
        hash = (hash ^ hash >> 29) * 0x9E3779B97F4A7C15ULL & HASH_BITS
        return hash ^ hash >> 32 | IS_WHOLE_TEXT
    hash = text.size * 0xD6E8FEB86659FD93ULL
    while at + 8 < text.size:
        hash = _mix(hash, load_word(text.data + at))
        at += 8
    return _mix(hash, load_word(text.data + text.size - 8)) & HASH_BITS


cdef int64_t hash_of(Typed value) noexcept nogil:
    """The same for equal values of any shapes. A NaN bails, since only its identity finds it."""
    cdef int64_t kind = value.shape.kind
    cdef int64_t i, part
    cdef uint64_t hash = 1
    if kind == STR:
        return hash_text(text_of(value))
    if kind == FLOAT and isnan(float_of(value)):
        return BAIL
    if kind == FLOAT and is_int64(float_of(value)):
        hash = _mix(hash, <int64_t>float_of(value))
    elif is_number(value):
        hash = _mix(hash, load_word(value.data))
    elif kind == TUPLE:
        for i in range(value.shape.count):
            part = hash_of(item_at(value, i))
            if part < 0:
                return BAIL
            hash = _mix(hash, part)
    elif kind != NONE:
        return BAIL
    return hash & HASH_BITS


cdef inline bint same_text(const Text* a, const Text* b) noexcept nogil:
    cdef int64_t at = 0
    if a.size != b.size:
        return False
    while at + 8 < a.size:
        if load_word(a.data + at) != load_word(b.data + at):
            return False
        at += 8
    return not (load_word(a.data + at) ^ load_word(b.data + at)) & low_bits(8 * (a.size - at))


cdef inline int64_t _order_numbers(Typed a, Typed b) noexcept nogil:
    if a.shape.kind != FLOAT and b.shape.kind != FLOAT:
        return EQUAL + (int_of(a) > int_of(b)) - (int_of(a) < int_of(b))
    if not (_fits_float(a) and _fits_float(b)):
        return BAIL
    cdef double x = float_of(a) if a.shape.kind == FLOAT else <double>int_of(a)
    cdef double y = float_of(b) if b.shape.kind == FLOAT else <double>int_of(b)
    return LESS if x < y else GREATER if x > y else EQUAL if x == y else BAIL


cdef inline bint _fits_float(Typed number) noexcept nogil:
    return number.shape.kind == FLOAT or -(1LL << 53) <= int_of(number) <= 1LL << 53


cdef inline bint _is_sequence(Typed value) noexcept nogil:
    """A tuple or a list, but not a deque."""
    return value.shape.kind == TUPLE or value.shape.kind == LIST and not value.shape.maker


cdef int64_t are_equal(Typed a, Typed b) noexcept nogil:
    """1, 0 or BAIL, as for the items of a container."""
    cdef int64_t kind = a.shape.kind
    cdef int64_t i, same
    if is_number(a) and is_number(b):
        same = _order_numbers(a, b)
        return BAIL if same == BAIL else <int64_t>(same == EQUAL)
    if kind != b.shape.kind:
        return 0
    if kind == STR:
        return same_text(text_of(a), text_of(b))
    if _is_sequence(a) and _is_sequence(b):
        if item_count(a) != item_count(b):
            return 0
        for i in range(item_count(a)):
            same = are_equal(item_at(a, i), item_at(b, i))
            if same != 1:
                return same
        return 1
    return 1 if kind == NONE else BAIL


cdef int64_t order_of(Typed a, Typed b) noexcept nogil:
    """LESS, EQUAL or GREATER; or BAIL where `<` raises or is no total order."""
    cdef int64_t kind = a.shape.kind
    cdef int64_t i, order
    cdef Typed x, y
    if is_number(a) and is_number(b):
        return _order_numbers(a, b)
    if kind != b.shape.kind:
        return BAIL
    if kind == STR:
        return EQUAL + text_compare(text_of(a), text_of(b))
    if not (_is_sequence(a) and _is_sequence(b)):
        return BAIL
    for i in range(min(item_count(a), item_count(b))):
        x, y = item_at(a, i), item_at(b, i)
        order = EQUAL if x.shape.kind == NONE and y.shape.kind == NONE else order_of(x, y)
        if order != EQUAL:
            return order
    return EQUAL + (item_count(a) > item_count(b)) - (item_count(a) < item_count(b))


cdef api int64_t text_compare(const Text* a, const Text* b) noexcept nogil:
    """-1, 0 or 1. UTF-8 sorts as its code points do."""
    cdef int order = compare_bytes(a.data, a.size, b.data, b.size)
    return (order > 0) - (order < 0)


cdef api int64_t text_equal(const Text* a, const Text* b) noexcept nogil:
    return same_text(a, b)


cdef api int64_t values_equal(const Shape* a_shape, const uint8_t* a,
                              const Shape* b_shape, const uint8_t* b) noexcept nogil:
    return are_equal(typed(a_shape, a), typed(b_shape, b))


cdef api int64_t values_order(const Shape* a_shape, const uint8_t* a,
                              const Shape* b_shape, const uint8_t* b) noexcept nogil:
    return order_of(typed(a_shape, a), typed(b_shape, b))
