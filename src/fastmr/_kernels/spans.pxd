# Bytes that belong to something else, and searching them for a separator.
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcmp

cdef struct Span:
    const uint8_t* data
    int64_t size


cdef inline int64_t find(Span text, int64_t start, Span wanted) noexcept nogil:
    """Where `wanted` next begins, or the text's size."""
    cdef const uint8_t* hit
    while start + wanted.size <= text.size:
        hit = <const uint8_t*>memchr(text.data + start, wanted.data[0], text.size - start)
        if hit == NULL or hit + wanted.size > text.data + text.size:
            break
        if wanted.size == 1 or memcmp(hit, wanted.data, wanted.size) == 0:
            return hit - text.data
        start = hit - text.data + 1
    return text.size


cdef inline Span separator_span(bytes separator) except *:
    if not separator:
        raise ValueError("the separator is empty")
    return Span(<const uint8_t*>separator, len(separator))
