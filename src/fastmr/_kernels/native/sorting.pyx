# A stable sort. Wherever `<` is a total order, every stable sort gives CPython's result.
from libc.math cimport isnan
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr._kernels.bits cimport key_prefix, load_word

cdef enum:
    INSERTION_RUN = 12
    FEWEST_FOR_RADIX = 200


cdef struct Ranked:
    uint64_t rank  # orders the keys, except that different ones may share it
    int64_t index


cdef struct Sorter:
    const Shape* shape
    const uint8_t* keys
    bint descending
    bint exact   # equal ranks mean equal keys
    bint failed


cdef inline int64_t _rank(Typed key, bint only_ints, uint64_t* rank) noexcept nogil:
    """Set the rank, and return a number that is the same for keys whose ranks can be compared."""
    cdef int64_t family = 0
    cdef double number
    while (key.shape.kind == TUPLE or key.shape.kind == LIST) and item_count(key) and family < 1000:
        family = 16 * (family + key.shape.kind)
        key = item_at(key, 0)
    rank[0] = 0
    if key.shape.kind == STR:
        rank[0] = key_prefix(text_of(key).data, text_of(key).size)
        return family + STR
    if not is_number(key):
        return BAIL
    if only_ints:
        rank[0] = load_word(key.data) ^ (1ULL << 63)
    else:
        number = float_of(key) + 0.0 if key.shape.kind == FLOAT else <double>int_of(key)
        if isnan(number):
            return BAIL
        memcpy(rank, &number, 8)
        rank[0] = ~rank[0] if number < 0 else rank[0] | (1ULL << 63)
    return family + FLOAT


cdef inline int64_t _order_keys(Sorter* sorter, Ranked a, Ranked b) noexcept nogil:
    cdef int64_t order = order_of(typed(sorter.shape, sorter.keys + a.index * sorter.shape.size),
                                  typed(sorter.shape, sorter.keys + b.index * sorter.shape.size))
    sorter.failed |= order == BAIL
    return order


cdef inline bint _precedes(Sorter* sorter, Ranked a, Ranked b) noexcept nogil:
    if a.rank != b.rank or sorter.exact:
        return a.rank < b.rank
    return _order_keys(sorter, a, b) == (GREATER if sorter.descending else LESS)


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


cdef void _rank_keys(Sorter* sorter, Ranked* ranked, int64_t count) noexcept nogil:
    cdef const Shape* shape = sorter.shape
    cdef int64_t i, family, first = 0
    sorter.exact = BOOL <= shape.kind <= FLOAT
    for i in range(count):
        ranked[i].index = i
        family = _rank(typed(shape, sorter.keys + i * shape.size), shape.kind == INT,
                       &ranked[i].rank)
        if sorter.descending:
            ranked[i].rank = ~ranked[i].rank
        first = family if i == 0 else first
        if family == BAIL or family != first:
            sorter.exact = False
            break
    else:
        return
    for i in range(count):
        ranked[i] = Ranked(0, i)


cdef api int64_t list_sort(Arena* arena, List* items, int64_t size, const List* keys,
                           const Shape* key_shape, int64_t descending) noexcept nogil:
    """Sort `items` by `keys`, which may be the same list."""
    cdef int64_t count = items.length
    cdef int64_t i, start = 0
    cdef Sorter sorter = Sorter(key_shape, keys.items, descending != 0, False, False)
    if keys.length != count or not may_change_from(arena, items, 0, size):
        return BAIL
    if count < 2:
        return 0
    cdef uint8_t* top = arena.top
    cdef uint8_t* end = arena.end
    cdef Ranked* ranked = <Ranked*>allocate(arena, count * (16 + max(size, 16)))
    if ranked == NULL:
        return BAIL
    cdef Ranked* spare = ranked + count
    _rank_keys(&sorter, ranked, count)
    if count < FEWEST_FOR_RADIX:
        _merge_sort(&sorter, ranked, count, spare)
    else:
        _radix_sort(ranked, count, spare)
        for i in range(1, 0 if sorter.exact else count + 1):
            if i == count or ranked[i].rank != ranked[start].rank:
                _merge_sort(&sorter, ranked + start, i - start, spare)
                start = i
    if sorter.failed:
        return BAIL
    for i in range(count):
        copy_words(<uint8_t*>spare + i * size, items.items + ranked[i].index * size, size)
    memcpy(items.items, spare, count * size)
    arena.top, arena.end = top, end
    return 0
