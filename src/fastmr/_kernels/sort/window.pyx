# A stretch of merged records, as spans of the runs' blocks, and the copy that makes it a batch.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from fastmr._kernels.bits cimport copy_exactly, same_bytes
from fastmr._kernels.forms cimport in_best_form

cdef struct Span:  # `count` keys of one block, with all their values
    uint32_t block
    uint32_t first
    uint32_t count

cdef struct Stretch:  # the records of a span
    uint32_t block
    uint32_t first
    uint32_t stop

cdef struct Memory:  # one column of one block
    const uint8_t* data
    const int64_t* starts
    const int64_t* ends
    const uint8_t* valid


@cython.final
cdef class Window:
    cdef list blocks
    cdef vector[PyObject*] batches  # the same, borrowed, while a merge fills it
    cdef Buffer spans
    cdef readonly bint continues

    def __cinit__(self):
        self.blocks, self.spans = [], Buffer()

    cdef inline Span* add(self, uint32_t block, uint32_t first, uint32_t count) except NULL nogil:
        self.spans.reserve(self.spans.size + sizeof(Span))
        cdef Span* span = <Span*>(self.spans.data + self.spans.size)
        span[0] = Span(block, first, count)
        self.spans.size += sizeof(Span)
        return span

    def gather(self):
        cdef const Span* spans = <const Span*>self.spans.data
        cdef int64_t count = self.spans.size // sizeof(Span)
        if count == 1:
            batch = self.blocks[0].slice(spans.first, spans.first + spans.count)
            return Batch(batch.keys, batch.bounds, [value.packed() for value in batch.values])
        cdef Buffer stretches = Buffer(sizeof(Stretch) * count)
        cdef Column keys = new_column(RAW, count), bounds = new_column(INT64, count + 1)
        cdef Buffer key_memory = _memory_of([block.keys for block in self.blocks])
        cdef Buffer bound_memory = _memory_of([block.bounds for block in self.blocks])
        with nogil:
            _gather_keys(spans, count, <Memory*>key_memory.data, <Memory*>bound_memory.data,
                         keys, bounds, <Stretch*>stretches.data)
        return Batch(keys, bounds, [
            _gather_values(list(columns), <Stretch*>stretches.data, count, bounds[keys.length])
            for columns in zip(*[block.values for block in self.blocks], strict=True)])


def join_batches(batches):
    cdef Window window = Window.__new__(Window)
    for batch in batches:
        window.add(len(window.blocks), 0, len(batch))
        window.blocks.append(Batch(batch.keys.packed(), batch.bounds, batch.values))
    return window.gather()


cdef Buffer _memory_of(list columns):
    cdef Buffer memory = Buffer(sizeof(Memory) * len(columns))
    cdef Column column
    cdef int64_t i
    for i, column in enumerate(columns):
        (<Memory*>memory.data)[i] = Memory(column.data, column.starts, column.ends, column.valid)
    return memory


cdef int _gather_keys(const Span* spans, int64_t count, const Memory* key_memory,
                      const Memory* bound_memory, Column keys, Column bounds,
                      Stretch* stretches) except -1 nogil:
    cdef int64_t i, groups = 0, used = 0
    cdef const int64_t* offsets
    for i in range(count):
        offsets = key_memory[spans[i].block].starts + spans[i].first
        groups += spans[i].count
        used += offsets[spans[i].count] - offsets[0]
    keys.reserve(groups, used)
    bounds.reserve(groups + 1, 0)
    groups = in_best_form(_copy_keys, spans, count, key_memory, bound_memory, keys.data,
                          keys.starts, <int64_t*>bounds.data, stretches)
    keys.length, bounds.length = groups, groups + 1
    return 0


cdef inline int64_t _copy_keys(int form, const Span* spans, int64_t count, const Memory* key_memory,
                               const Memory* bound_memory, uint8_t* out, int64_t* ends,
                               int64_t* out_bounds, Stretch* stretches) noexcept nogil:
    """A key that ends one span and starts the next becomes one. Return how many there are."""
    cdef int64_t i, group, size, span_keys, last_size = -1, groups = 0, used = 0, records = 0
    cdef const int64_t* offsets
    cdef const int64_t* edges
    cdef const uint8_t* text
    cdef const uint8_t* last_key = NULL
    out_bounds[0] = 0
    for i in range(count):
        offsets = key_memory[spans[i].block].starts + spans[i].first
        edges = <const int64_t*>bound_memory[spans[i].block].data + spans[i].first
        stretches[i] = Stretch(spans[i].block, edges[0], edges[spans[i].count])
        text, span_keys = key_memory[spans[i].block].data, spans[i].count
        group = span_keys and same_bytes(text + offsets[0], offsets[1] - offsets[0], last_key,
                                         last_size)
        groups -= group
        size = offsets[span_keys] - offsets[group]
        _copy_in_steps(out + used, text + offsets[group], size)
        used += size
        _copy_offsets(ends + groups + 1, offsets + 1, span_keys, used - offsets[span_keys])
        _copy_offsets(out_bounds + groups + 1, edges + 1, span_keys, records - edges[0])
        groups, records = groups + span_keys, records + edges[span_keys] - edges[0]
        if span_keys:
            last_key = text + offsets[span_keys - 1]
            last_size = offsets[span_keys] - offsets[span_keys - 1]
    return groups


cdef int _gather_packed(Column out, const Memory* memory, const Stretch* stretches, int64_t count,
                        int64_t records) except -1 nogil:
    """Each stretch's text is in one piece."""
    cdef int64_t i, used = 0
    cdef const int64_t* offsets
    for i in range(count):
        offsets = memory[stretches[i].block].starts
        used += offsets[stretches[i].stop] - offsets[stretches[i].first]
    out.reserve(records, used)
    return in_best_form(_copy_stretches, memory, stretches, count, out.data, out.ends)


cdef inline int64_t _copy_stretches(int form, const Memory* memory, const Stretch* stretches,
                                    int64_t count, uint8_t* text, int64_t* ends) noexcept nogil:
    cdef int64_t i, rows, size, used = 0
    cdef const int64_t* offsets
    for i in range(count):
        offsets = memory[stretches[i].block].starts + stretches[i].first
        rows = stretches[i].stop - stretches[i].first
        size = offsets[rows] - offsets[0]
        _copy_in_steps(text + used, memory[stretches[i].block].data + offsets[0], size)
        _copy_offsets(ends, offsets + 1, rows, used - offsets[0])
        ends, used = ends + rows, used + size
    return 0


# Stretches are short and uneven, so these two move 64 bytes at a time, into the buffers' padding.
cdef inline void _copy_in_steps(uint8_t* out, const uint8_t* text, int64_t size) noexcept nogil:
    cdef int64_t at
    for at in range(0, size, 64):
        memcpy(out + at, text + at, 64)


cdef inline void _copy_offsets(int64_t* out, const int64_t* offsets, int64_t count,
                               int64_t shift) noexcept nogil:
    cdef int64_t eight[8]
    cdef int64_t i, at
    for at in range(0, count, 8):
        memcpy(eight, offsets + at, 64)
        for i in range(8):
            eight[i] += shift
        memcpy(out + at, eight, 64)


cdef Column _gather_values(list columns, const Stretch* stretches, int64_t count, int64_t records):
    columns = of_one_kind(columns)
    cdef Buffer held = _memory_of(columns)
    cdef const Memory* memory = <const Memory*>held.data
    cdef const Memory* source
    cdef Column out = new_column(columns[0].kind, records)
    cdef int64_t i, row, first, stop, size, at = 0, used = 0, width = out.width
    cdef bint is_scattered = not width and any(
        [(<Column>column).ends != (<Column>column).starts + 1 for column in columns])
    cdef Buffer firsts_held = Buffer(8 * records * is_scattered)
    cdef int64_t* firsts = <int64_t*>firsts_held.data
    cdef int64_t* ends = out.ends
    cdef const uint8_t* base = memory.data
    cdef bint any_missing = any([column.validity is not None for column in columns])
    with nogil:
        if width:
            for i in range(count):
                first, stop = stretches[i].first, stretches[i].stop
                size = (stop - first) * width
                copy_exactly(out.data + used, memory[stretches[i].block].data + first * width, size)
                used += size
        elif not is_scattered:
            _gather_packed(out, memory, stretches, count, records)
        else:
            for i in range(count):
                source = memory + stretches[i].block
                for row in range(stretches[i].first, stretches[i].stop):
                    used += source.ends[row] - source.starts[row]
                    firsts[at], ends[at] = source.data + source.starts[row] - base, used
                    at += 1
            out.reserve(records, used)
            _copy_spans(out.data, out.starts, base, firsts, records, True)
        at = 0
        for i in range(count if any_missing else 0):
            source, first, stop = memory + stretches[i].block, stretches[i].first, stretches[i].stop
            if source.valid:
                out.mark_missing(at)
                memcpy(out.valid + at, source.valid + first, stop - first)
            at += stop - first
    out.length = records
    return out
