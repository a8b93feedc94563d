# The order in which CPython iterates over a set, which follows from the hashes of its items and
# from its history. For a set that was filled one item at a time, that history is replayed.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

cdef extern from "Python.h" nogil:
    ctypedef struct PyHash_FuncDef:
        Py_hash_t (*hash)(const void*, Py_ssize_t) noexcept nogil
    PyHash_FuncDef* PyHash_GetFuncDef()

cdef enum:  # What is known of a set's history.
    ADDED_ONE_BY_ONE
    AS_PACKED  # Its entries are in CPython's order already.
    FORGOTTEN

cdef enum:
    NEIGHBOURS = 9  # CPython tries so many slots after each one that it jumps to.


cdef struct Slot:
    uint64_t hash
    int64_t entry  # its number plus 1, or 0 in a free slot


cdef bint _hash_wide_text(Arena* arena, const Text* text, uint64_t* hash) noexcept nogil:
    """CPython hashes an array of code points, each as wide as the largest needs."""
    cdef uint8_t* points = allocate(arena, 4 * text.size)
    cdef int64_t at = 0, count = 0, i
    cdef uint32_t point, widest = 0
    if points == NULL:
        return False
    while at < text.size:
        point = next_char(text.data, &at)
        (<uint32_t*>points)[count] = point
        widest |= point
        count += 1
    cdef int width = 1 if widest < 0x100 else 2 if widest < 0x10000 else 4
    for i in range(count * width):
        points[i] = points[i // width * 4 + i % width]
    hash[0] = PyHash_GetFuncDef().hash(points, count * width)
    return True


cdef bint _python_hash(Arena* arena, Typed item, uint64_t* hash) noexcept nogil:
    cdef uint64_t magnitude, part
    cdef int64_t i
    if item.shape.kind == STR:
        if text_of(item).size == 0:
            hash[0] = 0
        elif is_ascii(text_of(item)):
            hash[0] = PyHash_GetFuncDef().hash(text_of(item).data, text_of(item).size)
        elif not _hash_wide_text(arena, text_of(item), hash):
            return False
    elif item.shape.kind == INT or item.shape.kind == BOOL:
        magnitude = magnitude_of(int_of(item)) % ((1ULL << 61) - 1)
        hash[0] = -magnitude if int_of(item) < 0 else magnitude
    elif item.shape.kind == TUPLE:  # The rounds of xxHash64.
        hash[0] = 2870177450012600261ULL
        for i in range(item.shape.count):
            if not _python_hash(arena, item_at(item, i), &part):
                return False
            part = hash[0] + part * 14029467366897019727ULL
            hash[0] = ((part << 31) | (part >> 33)) * 11400714785074694791ULL
        hash[0] += item.shape.count ^ 2870177450012600261ULL ^ 3527539
        return <int64_t>hash[0] != -1
    else:
        return False
    hash[0] -= <int64_t>hash[0] == -1
    return True


cdef void _place(Slot* slots, uint64_t mask, Slot item) noexcept nogil:
    cdef uint64_t unused = item.hash, start = item.hash & mask, at
    while True:
        for at in range(start, start + 1 + (NEIGHBOURS if start + NEIGHBOURS <= mask else 0)):
            if not slots[at].entry:
                slots[at] = item
                return
        unused >>= 5
        start = (5 * start + 1 + unused) & mask


cdef Slot* _larger_table(Arena* arena, const Slot* old, int64_t old_count,
                         int64_t count) noexcept nogil:
    cdef Slot* slots = <Slot*>allocate(arena, count * sizeof(Slot))
    cdef int64_t at
    if slots != NULL:
        memset(slots, 0, count * sizeof(Slot))
        for at in range(old_count):
            if old[at].entry:
                _place(slots, count - 1, old[at])
    return slots


cdef api List* set_items(Arena* arena, const Dict* items, const Shape* shape,
                         int64_t in_order) noexcept nogil:
    """A set's items: `in_order` as CPython would give them, or else in any order."""
    cdef List* made = list_new(arena, items.length, shape.size)
    cdef int64_t number, old_count, count = 8
    cdef uint64_t hash
    if made == NULL:
        return NULL
    if not in_order or items.history == AS_PACKED or items.length < 2:
        for number in range(items.used):
            if hash_at(items, number) != DELETED:
                _append_key(made, items, number, shape.size)
        return made
    if items.history == FORGOTTEN:
        return NULL
    cdef Slot* slots = _larger_table(arena, NULL, 0, count)
    for number in range(1, items.used + 1):
        if slots == NULL or not _python_hash(arena, typed(shape, entry_at(items, number - 1) + 8),
                                             &hash):
            return NULL
        _place(slots, count - 1, Slot(hash, number))
        if 5 * number >= 3 * (count - 1):
            old_count = count
            while count <= (2 if number > 50000 else 4) * number:
                count *= 2
            slots = _larger_table(arena, slots, old_count, count)
    if slots == NULL:
        return NULL
    for number in range(count):
        if slots[number].entry:
            _append_key(made, items, slots[number].entry - 1, shape.size)
    return made


cdef inline void _append_key(List* made, const Dict* items, int64_t number,
                             int64_t size) noexcept nogil:
    copy_words(made.items + made.length * size, entry_at(items, number) + 8, size)
    made.length += 1
