# Lists, and the heaps that heapq keeps in them. `size` is always that of one item, in bytes.
#
# Whatever shortens a list logs the items that it drops, so appending need log only the length.
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memmove


cdef struct List:
    int64_t born  # the arena's epoch when it was made, or -1 if it was packed
    int64_t length
    int64_t capacity
    uint8_t* items


cdef inline List* list_of(Typed value) noexcept nogil:
    return (<List**>value.data)[0]


cdef api List* list_new(Arena* arena, int64_t capacity, int64_t size) noexcept nogil:
    if capacity > 1LL << 40:
        return NULL
    cdef List* made = <List*>allocate(arena, sizeof(List) + capacity * size)
    if made != NULL:
        made[0] = List(arena.epoch, 0, capacity, <uint8_t*>(made + 1))
    return made


cdef inline Writer new_list_writer(Arena* arena) noexcept nogil:
    cdef Writer writer = new_writer(arena)
    if reserve(&writer, sizeof(List)) != NULL:
        writer.size = sizeof(List)
    return writer


cdef inline void put_item(Writer* writer, const uint8_t* start, const uint8_t* end,
                          int64_t ascii) noexcept nogil:
    cdef Text* item = <Text*>reserve(writer, sizeof(Text))
    if item != NULL:
        item[0] = Text(start, end - start, ascii)
        writer.size += sizeof(Text)


cdef inline List* finish_list(Writer* writer, int64_t size) noexcept nogil:
    if writer.failed:
        return NULL
    cdef List* made = <List*>writer.arena.top
    cdef int64_t length = (writer.size - sizeof(List)) // size
    made[0] = List(writer.arena.epoch, length, length, <uint8_t*>(made + 1))
    writer.arena.top += writer.size
    return made


cdef api uint8_t* list_lengthen(Arena* arena, List* items, int64_t more,
                                int64_t size) noexcept nogil:
    """Add `more` items, which the caller fills in, and return the first."""
    cdef int64_t length = items.length
    cdef int64_t spare = length if length * size < LARGEST_USUAL_CHUNK else length // 2
    cdef int64_t capacity = max(length + max(spare, more), 4)
    cdef uint8_t* moved
    if length + more > items.capacity:
        moved = allocate(arena, capacity * size)
        if moved == NULL or not may_change(arena, items.born, items, sizeof(List)):
            return NULL
        memcpy(moved, items.items, length * size)
        if items.born == arena.epoch and items.capacity * size > LARGEST_USUAL_CHUNK:
            give_back(arena, items.items, items.capacity * size)
        items.items, items.capacity = moved, capacity
    elif not may_change(arena, items.born, &items.length, 8):
        return NULL
    items.length += more
    return items.items + length * size


cdef api int64_t list_extend(Arena* arena, List* items, const List* other,
                             int64_t size) noexcept nogil:
    cdef int64_t count = other.length
    cdef uint8_t* added = list_lengthen(arena, items, count, size)
    if added == NULL:
        return BAIL
    memcpy(added, other.items, count * size)
    return 0


cdef api List* list_slice(Arena* arena, const List* items, int64_t start, int64_t count,
                          int64_t step, int64_t size) noexcept nogil:
    cdef List* made = list_new(arena, count, size)
    cdef int64_t i
    if made == NULL:
        return NULL
    made.length = count
    if step == 1:
        memcpy(made.items, items.items + start * size, count * size)
    else:
        for i in range(count):
            memcpy(made.items + i * size, items.items + (start + i * step) * size, size)
    return made


cdef api List* list_repeat(Arena* arena, const List* items, int64_t times,
                           int64_t size) noexcept nogil:
    cdef int64_t _
    times = max(times, 0) if items.length else 0
    if times > (1LL << 31) // max(items.length, 1):
        return NULL
    cdef List* made = list_new(arena, times * items.length, size)
    if made != NULL:
        for _ in range(times):
            list_extend(arena, made, items, size)
    return made


cdef inline bint may_change_from(Arena* arena, List* items, int64_t start,
                                 int64_t size) noexcept nogil:
    return may_change(arena, items.born, items.items + start * size, (items.length - start) * size)


cdef api uint8_t* list_insert(Arena* arena, List* items, int64_t at, int64_t size) noexcept nogil:
    """Open a gap where list.insert would, and return it."""
    at = max(at + items.length, 0) if at < 0 else min(at, items.length)
    if list_lengthen(arena, items, 1, size) == NULL or not may_change_from(arena, items, at, size):
        return NULL
    cdef uint8_t* gap = items.items + at * size
    memmove(gap + size, gap, (items.length - 1 - at) * size)
    return gap


cdef api int64_t list_delete(Arena* arena, List* items, int64_t start, int64_t count,
                             int64_t size) noexcept nogil:
    cdef uint8_t* gap = items.items + start * size
    if not may_change(arena, items.born, items, sizeof(List)):
        return BAIL
    if start == 0 and count < items.length:  # A queue's front goes without moving the rest.
        items.items += count * size
        items.capacity -= count
    elif may_change_from(arena, items, start, size):
        memmove(gap, gap + count * size, (items.length - start - count) * size)
    else:
        return BAIL
    items.length -= count
    return 0


cdef inline void _swap(uint8_t* a, uint8_t* b, int64_t size) noexcept nogil:
    cdef int64_t* x = <int64_t*>a
    cdef int64_t* y = <int64_t*>b
    cdef int64_t i
    for i in range(size >> 3):
        x[i], y[i] = y[i], x[i]


cdef api int64_t list_reverse(Arena* arena, List* items, int64_t size) noexcept nogil:
    cdef int64_t i
    if not may_change_from(arena, items, 0, size):
        return BAIL
    for i in range(items.length // 2):
        _swap(items.items + i * size, items.items + (items.length - 1 - i) * size, size)
    return 0


cdef api int64_t list_index(const List* items, const Shape* item_shape, const Shape* shape,
                            const uint8_t* data) noexcept nogil:
    cdef Typed wanted = typed(shape, data)
    cdef int64_t i, same
    for i in range(items.length):
        if item_shape.kind == STR and wanted.shape.kind == STR:
            same = same_text(<const Text*>items.items + i, text_of(wanted))
        else:
            same = are_equal(typed(item_shape, items.items + i * item_shape.size), wanted)
        if same:
            return i if same == 1 else BAIL
    return RAISES


cdef inline int64_t _order_items(List* items, const Shape* shape, int64_t a,
                                 int64_t b) noexcept nogil:
    """A number, by itself or as the first item of a tuple, nearly always decides."""
    cdef const uint8_t* x = items.items + a * shape.size
    cdef const uint8_t* y = items.items + b * shape.size
    cdef const Shape* first = shape
    if shape.kind == TUPLE and shape.count:
        first = member_shape(shape, 0)
    cdef int64_t order = BAIL
    if is_number(Typed(first, x)):
        order = _order_numbers(Typed(first, x), Typed(first, y))
    return order if order in (LESS, GREATER) else order_of(typed(shape, x), typed(shape, y))


cdef inline bint _swap_items(Arena* arena, List* items, int64_t size, int64_t a,
                             int64_t b) noexcept nogil:
    """The item at `a` is on its way through the heap, so that place has been logged already."""
    cdef uint8_t* y = items.items + b * size
    if not may_change(arena, items.born, y, size):
        return False
    _swap(items.items + a * size, y, size)
    return True


cdef api int64_t queue_rise(Arena* arena, List* items, const Shape* shape, int64_t at,
                            int64_t root) noexcept nogil:
    """Move an item up a binary heap while it is less than its parent, but not past `root`.

    The item must have just been put there, so that its place needs no logging.
    """
    cdef int64_t order
    while at > root:
        order = _order_items(items, shape, at, (at - 1) >> 1)
        if order != LESS:
            return BAIL if order == BAIL else 0
        if not _swap_items(arena, items, shape.size, at, (at - 1) >> 1):
            return BAIL
        at = (at - 1) >> 1
    return 0


cdef api int64_t queue_sink(Arena* arena, List* items, const Shape* shape,
                            int64_t root) noexcept nogil:
    """Move an item down. Programs see the list, so it must end as heapq leaves it: the item goes
    all the way to a leaf, to the right at ties, and then rises."""
    cdef int64_t at = root
    cdef int64_t child, order
    if not may_change(arena, items.born, items.items + root * shape.size, shape.size):
        return BAIL
    while 2 * at + 1 < items.length:
        child = 2 * at + 1
        order = _order_items(items, shape, child, child + 1) if child + 1 < items.length else LESS
        child += order != LESS
        if order == BAIL or not _swap_items(arena, items, shape.size, at, child):
            return BAIL
        at = child
    return queue_rise(arena, items, shape, at, root)
