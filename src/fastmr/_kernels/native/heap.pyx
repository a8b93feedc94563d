# The memory of compiled steps: chunks that are filled from the front, and an undo log.
#
# Compiled code frees everything since some moment at once, by putting back `top` and `end`. So a
# chunk's description lies behind its end, where `end` alone finds it:
#
#     | values ... top ->      end | 64 bytes that may be overrun | Footer |
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcpy, memmove
from posix.mman cimport MADV_DONTNEED, madvise

from fastmr._kernels.bits cimport copy_bytes, likely, unlikely

cdef enum:
    BAIL = -1    # Only CPython can tell what happens.
    RAISES = -2  # CPython would raise the error that the caller expects.
    PADDING = 64
    FIRST_CHUNK = 1 << 16
    LARGEST_USUAL_CHUNK = 1 << 22  # A larger one holds a single value.
    LARGEST_PAGE = 1 << 16


cdef struct Footer:
    uint8_t* start
    Footer* next
    int64_t held  # its size, or 0 once its pages have been given back


cdef struct Arena:
    # Compiled code reads and writes the first five.
    uint8_t* top
    uint8_t* end
    int64_t epoch      # counts commits; a container born in this one needs no undoing
    int64_t undo_size
    int64_t is_linked  # whether an older container may now point at memory of this epoch
    uint8_t* undo
    int64_t undo_capacity
    Footer* first
    int64_t held       # bytes in chunks and in the log
    int64_t limit
    int64_t last_entry  # of a dict, found by the latest look-up


cdef struct Change:  # In the undo log, it follows the bytes that were at its address.
    void* address
    int64_t size


cdef struct Text:  # a str: valid UTF-8, with 64 readable bytes after it
    const uint8_t* data
    int64_t size
    int64_t ascii  # 1 if it is known to be


cdef inline int64_t whole_words(int64_t size) noexcept nogil:
    return (size + 7) & ~7


cdef inline uint8_t* chunk_end(const Footer* chunk) noexcept nogil:
    return <uint8_t*>chunk - PADDING


cdef Footer* new_chunk(Arena* arena, int64_t size) noexcept nogil:
    cdef uint8_t* start = <uint8_t*>malloc(size + PADDING + sizeof(Footer))
    if start == NULL:
        return NULL
    cdef Footer* chunk = <Footer*>(start + size + PADDING)
    chunk[0] = Footer(start, NULL, size)
    arena.held += size
    return chunk


cdef void free_chunks(Arena* arena, Footer* chunk) noexcept nogil:
    cdef Footer* following
    while chunk != NULL:
        following = chunk.next
        arena.held -= chunk.held
        free(chunk.start)
        chunk = following


cdef void give_back(Arena* arena, const uint8_t* start, int64_t size) noexcept nogil:
    """Say that a large value is dead. Its chunk stays, since a saved `end` may lead to it."""
    cdef Footer* chunk = arena.first
    cdef size_t page = LARGEST_PAGE, first = (<size_t>start + page - 1) // page * page
    while chunk != NULL and chunk.start != start:
        chunk = chunk.next
    if chunk != NULL and chunk.held == size > LARGEST_USUAL_CHUNK:
        madvise(<void*>first, (<size_t>start + size - first) // page * page, MADV_DONTNEED)
        arena.held, chunk.held = arena.held - size, 0


cdef void _free_large_chunks(Arena* arena, Footer** link) noexcept nogil:
    """Small values would keep such a spare chunk from the next large one."""
    cdef Footer* chunk
    while link[0] != NULL:
        chunk = link[0]
        if chunk_end(chunk) - chunk.start > LARGEST_USUAL_CHUNK:
            link[0] = chunk.next
            chunk.next = NULL
            free_chunks(arena, chunk)
        else:
            link = &chunk.next


cdef bint enter_chunk(Arena* arena, int64_t size) noexcept nogil:
    """Move on to a chunk of at least `size` bytes, a spare one if there is any."""
    cdef Footer* current = <Footer*>(arena.end + PADDING)
    cdef Footer** link = &current.next
    if arena.undo_size == 0:  # Or the log may still point into spare chunks.
        _free_large_chunks(arena, link)
    cdef int64_t room = arena.limit - arena.held
    while link[0] != NULL and link[0].held < max(size, 1):
        link = &link[0].next
    cdef Footer* chunk = link[0]
    if chunk != NULL:
        link[0] = chunk.next
    elif size <= room:
        size = max(size, min(arena.held, LARGEST_USUAL_CHUNK, room))
        chunk = new_chunk(arena, whole_words(size))
    if chunk == NULL:
        return False
    chunk.next = current.next
    current.next = chunk
    arena.top, arena.end = chunk.start, chunk_end(chunk)
    return True


cdef inline uint8_t* allocate(Arena* arena, int64_t size) noexcept nogil:
    if unlikely(size > arena.end - arena.top) and not enter_chunk(arena, size):
        return NULL
    cdef uint8_t* start = arena.top
    arena.top += whole_words(size)
    return start


cdef api uint8_t* heap_allocate(Arena* arena, int64_t size) noexcept nogil:
    return allocate(arena, size)


cdef bint heap_holds(const Arena* arena, const uint8_t* address) noexcept nogil:
    cdef const Footer* chunk = arena.first
    while chunk != NULL and not chunk.start <= address < chunk_end(chunk):
        chunk = chunk.next
    return chunk != NULL


cdef bint _grow_log(Arena* arena, int64_t needed) noexcept nogil:
    cdef int64_t capacity = max(2 * needed, 4096)
    if capacity - arena.undo_capacity > arena.limit - arena.held:
        return False
    cdef uint8_t* grown = <uint8_t*>realloc(arena.undo, capacity)
    if grown == NULL:
        return False
    arena.held += capacity - arena.undo_capacity
    arena.undo, arena.undo_capacity = grown, capacity
    return True


cdef inline bint log_bytes(Arena* arena, const void* address, int64_t size) noexcept nogil:
    cdef int64_t needed = arena.undo_size + whole_words(size) + sizeof(Change)
    if unlikely(needed > arena.undo_capacity) and not _grow_log(arena, needed):
        return False
    if size == 8:
        memcpy(arena.undo + arena.undo_size, address, 8)
    elif 32 <= size <= 64:
        memcpy(arena.undo + arena.undo_size, address, 32)
        memcpy(arena.undo + arena.undo_size + size - 32, <const uint8_t*>address + size - 32, 32)
    else:
        memcpy(arena.undo + arena.undo_size, address, size)
    (<Change*>(arena.undo + needed) - 1)[0] = Change(<void*>address, size)
    arena.undo_size = needed
    return True


cdef inline bint may_change(Arena* arena, int64_t born, const void* address,
                            int64_t size) noexcept nogil:
    return born == arena.epoch or heap_log(arena, address, size, True) == 0


cdef api int64_t heap_log(Arena* arena, const void* address, int64_t size,
                          int64_t may_link) noexcept nogil:
    """`may_link` is 0 if the new bytes will hold no address."""
    arena.is_linked |= may_link
    return 0 if size == 0 or log_bytes(arena, address, size) else BAIL


cdef api void heap_undo(Arena* arena) noexcept nogil:
    cdef Change* change
    while arena.undo_size:
        change = <Change*>(arena.undo + arena.undo_size) - 1
        arena.undo_size -= whole_words(change.size) + sizeof(Change)
        memcpy(change.address, arena.undo + arena.undo_size, change.size)


cdef struct Writer:
    # Bytes of unknown length, which grow at the arena's top. Nothing else may be allocated until
    # it is finished. It remembers a failure, so that only the finish needs a check.
    Arena* arena
    int64_t size
    bint failed


cdef inline Writer new_writer(Arena* arena) noexcept nogil:
    return Writer(arena, 0, False)


cdef bint _move_writer(Writer* writer, int64_t more) noexcept nogil:
    cdef uint8_t* written = writer.arena.top
    if writer.failed or not enter_chunk(writer.arena, 2 * writer.size + more):
        writer.failed = True
        return False
    memmove(writer.arena.top, written, writer.size)
    return True


cdef inline uint8_t* reserve(Writer* writer, int64_t more) noexcept nogil:
    """Where the next bytes go, with room for `more` of them, or NULL."""
    cdef Arena* arena = writer.arena
    if likely(more <= arena.end - arena.top - writer.size) or _move_writer(writer, more):
        return arena.top + writer.size
    return NULL


cdef inline void put_padded(Writer* writer, const uint8_t* data, int64_t size) noexcept nogil:
    """For bytes that have padding after them, as those of every Text do."""
    cdef uint8_t[32] some
    cdef uint8_t* out = reserve(writer, size)
    if out == NULL:
        return
    if size <= 32:  # The padding may be the very place that is written to.
        copy_bytes(some, data, size)
        copy_bytes(out, some, size)
    else:
        memcpy(out, data, size)
    writer.size += size


cdef inline void put(Writer* writer, const void* data, int64_t size) noexcept nogil:
    cdef uint8_t* out = reserve(writer, size)
    if out != NULL:
        memcpy(out, data, size)
        writer.size += size


cdef inline void put_byte(Writer* writer, uint8_t byte) noexcept nogil:
    put(writer, &byte, 1)


cdef inline int64_t finish_text(Writer* writer, bint ascii, Text* out) noexcept nogil:
    if writer.failed:
        return BAIL
    out[0] = Text(writer.arena.top, writer.size, ascii != 0)
    writer.arena.top += whole_words(writer.size)
    return 0
