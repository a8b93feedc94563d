# Dicts and sets. Entries lie in the order of their insertion, each as a hash, a key and a value.
# A set's values have no size. Look-ups return an entry's number, RAISES if there is none, or BAIL.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

cdef enum:
    DELETED = -1       # in place of an entry's hash
    MOST_UNINDEXED = 8  # So few entries are simply looked through.


cdef struct Dict:
    int64_t born
    int64_t length
    int64_t used      # entries, with the deleted ones
    uint8_t* entries
    int64_t history   # of a set: see set_order.pyx
    int64_t stride
    int64_t capacity
    uint32_t* index   # twice `capacity` slots, each 0 or an entry's number plus 1; or NULL


cdef inline Dict* dict_of(Typed value) noexcept nogil:
    return (<Dict**>value.data)[0]


cdef inline uint8_t* entry_at(const Dict* table, int64_t number) noexcept nogil:
    return table.entries + number * table.stride


cdef inline int64_t hash_at(const Dict* table, int64_t number) noexcept nogil:
    return (<const int64_t*>entry_at(table, number))[0]


cdef inline Typed entry_member(Typed table, int64_t number, int64_t i) noexcept nogil:
    """An entry's key if `i` is 0, and its value if it is 1."""
    cdef const uint8_t* entry = entry_at(dict_of(table), number)
    return typed(member_shape(table.shape, i), entry + members(table.shape)[i].offset)


cdef inline void copy_words(uint8_t* out, const uint8_t* data, int64_t size) noexcept nogil:
    if size == 8:
        memcpy(out, data, 8)
    elif size == 24:
        memcpy(out, data, 24)
    else:
        memcpy(out, data, size)


cdef api Dict* dict_new(Arena* arena, int64_t stride) noexcept nogil:
    cdef Dict* table = <Dict*>allocate(arena, sizeof(Dict))
    if table != NULL:
        table[0] = Dict(arena.epoch, 0, 0, <uint8_t*>table, ADDED_ONE_BY_ONE, stride, 0, NULL)
    return table


cdef inline Dict* dict_with_room(Arena* arena, int64_t stride) noexcept nogil:
    """A new one that has room for as many entries as need no index."""
    cdef Dict* table = <Dict*>allocate(arena, sizeof(Dict) + MOST_UNINDEXED * stride)
    if table != NULL:
        table[0] = Dict(arena.epoch, 0, 0, <uint8_t*>(table + 1), ADDED_ONE_BY_ONE, stride,
                        MOST_UNINDEXED, NULL)
    return table


cdef inline uint32_t* _free_slot(const Dict* table, int64_t hash) noexcept nogil:
    cdef uint64_t mask = 2 * table.capacity - 1
    cdef uint64_t slot = hash & mask
    while table.index[slot]:
        slot = (slot + 1) & mask
    return table.index + slot


cdef bint _rebuild(Arena* arena, Dict* table, int64_t room) noexcept nogil:
    """Move the live entries to new memory with `room` for so many in all."""
    cdef Dict old = table[0]
    cdef int64_t number, capacity = MOST_UNINDEXED
    while capacity < room:
        capacity *= 2
    cdef int64_t index_size = 8 * capacity if capacity > MOST_UNINDEXED else 0
    cdef uint8_t* entries = allocate(arena, capacity * table.stride + index_size)
    if entries == NULL or capacity >= 1LL << 31:
        return False
    table.entries, table.capacity, table.used = entries, capacity, 0
    table.index = NULL
    if index_size:
        table.index = <uint32_t*>memset(entry_at(table, capacity), 0, index_size)
    for number in range(old.used):
        if hash_at(&old, number) != DELETED:
            memcpy(entry_at(table, table.used), entry_at(&old, number), table.stride)
            table.used += 1
            if index_size:
                _free_slot(table, hash_at(&old, number))[0] = table.used
    return True


cdef inline int64_t _has_key(const Dict* table, int64_t number, const Shape* key_shape,
                             Typed key) noexcept nogil:
    cdef const uint8_t* stored = entry_at(table, number) + 8
    if key_shape.kind == STR and key.shape.kind == STR:
        return same_text(<const Text*>stored, text_of(key))
    return are_equal(typed(key_shape, stored), key)


cdef inline int64_t _find(const Dict* table, const Shape* key_shape, Typed key,
                          int64_t hash) noexcept nogil:
    cdef uint64_t mask = 2 * table.capacity - 1
    cdef uint64_t slot = hash & mask
    cdef int64_t number = -1
    cdef int64_t same
    if hash == BAIL:
        return BAIL
    while True:
        if table.index == NULL:
            number += 1
            if number == table.used:
                return RAISES
        else:
            number = <int64_t>table.index[slot] - 1
            if number < 0:
                return RAISES
            slot = (slot + 1) & mask
        if hash_at(table, number) == hash:
            if hash & IS_WHOLE_TEXT:
                return number
            same = _has_key(table, number, key_shape, key)
            if same:
                return number if same == 1 else BAIL


cdef inline int64_t _hash_key(Typed key) noexcept nogil:
    return hash_text(text_of(key)) if key.shape.kind == STR else hash_of(key)


cdef api int64_t dict_find(Arena* arena, const Dict* table, const Shape* key_shape,
                           const Shape* shape, const uint8_t* data) noexcept nogil:
    """Look for a value of any shape among keys of `key_shape`."""
    cdef Typed key = typed(shape, data)
    arena.last_entry = _find(table, key_shape, key, _hash_key(key))
    return arena.last_entry


cdef int64_t _insert(Arena* arena, Dict* table, int64_t hash, const uint8_t* key,
                     int64_t key_size) noexcept nogil:
    cdef uint32_t* slot
    if not may_change(arena, table.born, table, sizeof(Dict)):
        return BAIL
    if table.used == table.capacity and not _rebuild(arena, table, 2 * table.length):
        return BAIL
    if table.index != NULL:
        slot = _free_slot(table, hash)
        if not may_change(arena, table.born, slot, 4):
            return BAIL
        slot[0] = table.used + 1
    cdef uint8_t* entry = entry_at(table, table.used)
    (<int64_t*>entry)[0] = hash
    copy_words(entry + 8, key, key_size)
    if table.stride > 8 + key_size:
        (<int64_t*>(entry + 8 + key_size))[0] = 0  # A new count starts from 0.
    table.used += 1
    table.length += 1
    if table.history == AS_PACKED:
        table.history = FORGOTTEN
    return table.used - 1


cdef api int64_t dict_put(Arena* arena, Dict* table, const Shape* key_shape,
                          const uint8_t* data, int64_t may_link) noexcept nogil:
    """The entry for a key, added if need be. The caller may then change its value.

    `may_link` is 0 if values hold no addresses.
    """
    cdef Typed key = typed(key_shape, data)
    cdef int64_t number = arena.last_entry  # `d[k] += 1` has only just looked for it.
    cdef int64_t hash, offset = 8 + key_shape.size
    arena.last_entry = RAISES
    if not (0 <= number < table.used and hash_at(table, number) != DELETED
            and _has_key(table, number, key_shape, key) == 1):
        hash = _hash_key(key)
        number = _find(table, key_shape, key, hash)
        if number == RAISES:
            return _insert(arena, table, hash, data, key_shape.size)
    return BAIL if number == BAIL else _open_value(arena, table, number, offset, may_link)


cdef inline int64_t _open_value(Arena* arena, const Dict* table, int64_t number, int64_t offset,
                                int64_t may_link) noexcept nogil:
    """Make ready for a change to the value that lies at `offset` in an entry."""
    if table.born != arena.epoch and table.stride > offset:
        arena.is_linked |= may_link
        if not log_bytes(arena, entry_at(table, number) + offset, table.stride - offset):
            return BAIL
    return number


cdef inline bint _has_text(const Dict* table, int64_t number, const Text* key,
                           int64_t hash) noexcept nogil:
    return hash_at(table, number) == hash and (
        hash & IS_WHOLE_TEXT or same_text(<const Text*>(entry_at(table, number) + 8), key))


cdef inline int64_t _find_text(const Dict* table, const Text* key, int64_t hash) noexcept nogil:
    cdef uint64_t mask = 2 * table.capacity - 1
    cdef uint64_t slot = hash & mask
    cdef int64_t number
    if table.index == NULL:
        for number in range(table.used):
            if _has_text(table, number, key, hash):
                return number
        return RAISES
    while table.index[slot]:
        if _has_text(table, table.index[slot] - 1, key, hash):
            return table.index[slot] - 1
        slot = (slot + 1) & mask
    return RAISES


cdef api int64_t dict_find_text(Arena* arena, const Dict* table, const uint8_t* data,
                                int64_t size) noexcept nogil:
    """Like `dict_find`, where every key is a str, as most are. It never bails."""
    cdef Text key = Text(data, size, 0)
    arena.last_entry = _find_text(table, &key, hash_text(&key))
    return arena.last_entry


cdef api int64_t dict_put_text(Arena* arena, Dict* table, const uint8_t* data, int64_t size,
                               int64_t ascii, int64_t may_link) noexcept nogil:
    """Like `dict_put`, where every key is a str."""
    cdef Text key = Text(data, size, ascii)
    cdef Text stored
    cdef int64_t hash = hash_text(&key), number = arena.last_entry
    arena.last_entry = RAISES
    if not (0 <= number < table.used and _has_text(table, number, &key, hash)):
        number = _find_text(table, &key, hash)
        if number == RAISES:
            stored = key  # So that `key` can stay in registers.
            return _insert(arena, table, hash, <const uint8_t*>&stored, sizeof(Text))
    return _open_value(arena, table, number, 8 + sizeof(Text), may_link)


cdef api int64_t dict_delete(Arena* arena, Dict* table, int64_t number) noexcept nogil:
    cdef uint8_t* entry = entry_at(table, number)
    if not (may_change(arena, table.born, table, sizeof(Dict))
            and may_change(arena, table.born, entry, 8)):
        return BAIL
    (<int64_t*>entry)[0] = DELETED
    table.length -= 1
    table.history = FORGOTTEN
    return 0


cdef api int64_t dict_clear(Arena* arena, Dict* table) noexcept nogil:
    if not may_change(arena, table.born, table, sizeof(Dict)):
        return BAIL
    table[0] = Dict(table.born, 0, 0, <uint8_t*>table, ADDED_ONE_BY_ONE, table.stride, 0, NULL)
    return 0
