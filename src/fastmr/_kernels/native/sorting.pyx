# A stable sort. Wherever `<` is a total order, every stable sort gives CPython's result.
#
# Numbers and text are not compared but ranked, a field at a time; only ties go on to the next.
from libc.math cimport isnan
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr._kernels.bits cimport key_prefix, load_word

cdef enum:
    INSERTION_RUN = 12
    FEWEST_FOR_RADIX = 100
    LONGEST_RANKED = 140  # bytes of a str


cdef struct Ranked:
    uint64_t rank  # of one field of a key, or of 7 bytes of it
    int64_t index


cdef struct Sorter:
    const Shape* shape
    const uint8_t* keys
    bint descending
    bint by_rank  # or else by comparing whole keys
    bint failed


cdef inline bint _precedes(Sorter* sorter, Ranked a, Ranked b) noexcept nogil:
    if sorter.by_rank:
        return a.rank < b.rank
    cdef int64_t order = order_of(typed(sorter.shape, sorter.keys + a.index * sorter.shape.size),
                                  typed(sorter.shape, sorter.keys + b.index * sorter.shape.size))
    sorter.failed |= order == BAIL
    return order == (GREATER if sorter.descending else LESS)


cdef void _merge_sort(Sorter* sorter, Ranked* items, int64_t count, Ranked* spare) noexcept nogil:
    cdef int64_t half = count // 2
    cdef int64_t i, at, left = 0, right = half
    cdef Ranked item
    if count <= INSERTION_RUN:
        for i in range(1, count):
            item, at = items[i], i
            while at and _precedes(sorter, item, items[at - 1]):
                items[at] = items[at - 1]
                at -= 1
            items[at] = item
        return
    _merge_sort(sorter, items, half, spare)
    _merge_sort(sorter, items + half, count - half, spare)
    if not _precedes(sorter, items[half], items[half - 1]):
        return
    memcpy(spare, items, half * sizeof(Ranked))
    while left < half:
        if right < count and _precedes(sorter, items[right], spare[left]):
            items[left + right - half] = items[right]
            right += 1
        else:
            items[left + right - half] = spare[left]
            left += 1


cdef inline void _count_places(Ranked* items, int64_t count, Ranked* spare) noexcept nogil:
    """Sort a few by rank. Counting who goes before each one has no branches to mispredict."""
    cdef int64_t i, other, place
    memcpy(spare, items, count * sizeof(Ranked))
    for i in range(count):
        place = 0
        for other in range(count):
            place += (spare[other].rank < spare[i].rank) | (
                (spare[other].rank == spare[i].rank) & (other < i))
        items[place] = spare[i]


cdef void _radix_sort(Ranked* items, int64_t count, Ranked* spare) noexcept nogil:
    """By rank alone, passing over the bytes in which all agree."""
    cdef int64_t[257] places
    cdef Ranked* source = items
    cdef uint64_t varying = 0
    cdef int64_t i, byte
    cdef int shift
    for i in range(count):
        varying |= items[i].rank ^ items[0].rank
    for shift in range(0, 64, 8):
        if not (varying >> shift) & 255:
            continue
        memset(places, 0, sizeof(places))
        for i in range(count):
            places[((source[i].rank >> shift) & 255) + 1] += 1
        for i in range(256):
            places[i + 1] += places[i]
        for i in range(count):
            byte = (source[i].rank >> shift) & 255
            spare[places[byte]] = source[i]
            places[byte] += 1
        source, spare = spare, source
    if source != items:
        memcpy(items, source, count * sizeof(Ranked))


cdef inline uint64_t _rank(Sorter* sorter, Typed field, int64_t skipped) noexcept nogil:
    """That of a str ends with how many bytes are left after those `skipped`, up to 8."""
    cdef int64_t left
    cdef uint64_t bits
    cdef double number
    if field.shape.kind == STR:
        left = text_of(field).size - skipped
        return key_prefix(text_of(field).data + skipped, min(left, 7)) | min(left, 8)
    if field.shape.kind != FLOAT:
        return load_word(field.data) ^ (1ULL << 63)
    number = float_of(field) + 0.0  # The two zeros are equal.
    sorter.failed |= isnan(number)
    memcpy(&bits, &number, 8)
    return ~bits if number < 0 else bits | (1ULL << 63)


cdef void _sort_from(Sorter* sorter, Ranked* items, int64_t count, Ranked* spare, int64_t field,
                     int64_t skipped) noexcept nogil:
    """Sort keys that agree in the fields before `field`, and in `skipped` bytes of that one."""
    cdef const Shape* shape = sorter.shape
    cdef const uint8_t* keys = sorter.keys
    cdef const uint8_t* key
    cdef uint64_t flip = -<uint64_t>sorter.descending
    cdef int64_t i, start = 0
    if field == (shape.count if shape.kind == TUPLE else 1):
        return
    if shape.kind == TUPLE:
        keys, shape = keys + members(shape)[field].offset, member_shape(shape, field)
    sorter.by_rank = BOOL <= shape.kind <= STR and skipped < LONGEST_RANKED
    if not sorter.by_rank:
        _merge_sort(sorter, items, count, spare)
        return
    for i in range(count):
        key = keys + items[i].index * sorter.shape.size
        items[i].rank = flip ^ _rank(sorter, Typed(shape, key), skipped)
    if count <= INSERTION_RUN:
        _count_places(items, count, spare)
    elif count < FEWEST_FOR_RADIX:
        _merge_sort(sorter, items, count, spare)
    else:
        _radix_sort(items, count, spare)
    for i in range(1, count + 1):
        if i < count and items[i].rank == items[start].rank:
            continue
        if i - start > 1 and shape.kind == STR and (flip ^ items[start].rank) & 255 == 8:
            _sort_from(sorter, items + start, i - start, spare, field, skipped + 7)
        elif i - start > 1:
            _sort_from(sorter, items + start, i - start, spare, field + 1, 0)
        start = i


cdef inline void _permute(uint8_t* words, int64_t stride, int64_t width, const Ranked* order,
                          int64_t count, Ranked* spare) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        memcpy(spare + i, words + order[i].index * stride, width)
    for i in range(count):
        memcpy(words + i * stride, spare + i, width)


cdef api int64_t list_sort(Arena* arena, List* items, int64_t size, const List* keys,
                           const Shape* key_shape, int64_t descending) noexcept nogil:
    """Sort `items` by `keys`, which may be the same list."""
    cdef int64_t count = items.length
    cdef int64_t i, at
    cdef Sorter sorter = Sorter(key_shape, keys.items, descending != 0, False, False)
    if keys.length != count or not may_change_from(arena, items, 0, size):
        return BAIL
    if count < 2:
        return 0
    cdef uint8_t* top = arena.top
    cdef uint8_t* end = arena.end
    cdef Ranked* ranked = <Ranked*>allocate(arena, 2 * count * sizeof(Ranked))
    if ranked == NULL:
        return BAIL
    cdef Ranked* spare = ranked + count
    for i in range(count):
        ranked[i].index = i
    _sort_from(&sorter, ranked, count, spare, 0, 0)
    if sorter.failed:
        return BAIL
    for at in range(0, size - 8, 16):  # Two words of each item at a time, as `spare` has room.
        _permute(items.items + at, size, 16, ranked, count, spare)
    if size & 8:
        _permute(items.items + size - 8, size, 8, ranked, count, spare)
    arena.top, arena.end = top, end
    return 0
