# The feed of a SequenceFile that is local and not compressed.
#
# One small buffer is filled again and again, so that all that works on it finds it in the cache.
# At the first block with a fault or a very long record, Python reads the rest of the piece.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t
from libcpp.vector cimport vector
from posix.unistd cimport pread

from fastmr._core cimport Buffer, Chunk, Column, Feed, Kind, reused_column, reused_spans

cdef extern from "Python.h" nogil:
    PyObject** tuple_items "PySequence_Fast_ITEMS"(object)

cdef enum:
    FEED_BYTES = (128 << 10) - 64


@cython.final
cdef class _WritableReader:
    """Makes a column of the keys, or of the values, of one block after another."""
    cdef Column spans, column
    cdef int size

    def __init__(self, Kind kind, int size):
        if kind == Kind.OBJECT or kind > Kind.FLOAT64 or size > 8:
            raise ValueError(f"no Writable of {size} bytes holds {kind}")
        self.spans, self.size = reused_spans(kind if kind <= Kind.BINARY else Kind.RAW), size
        self.column = self.spans if kind <= Kind.BINARY else reused_column(kind)

    cdef int begin(self, Buffer block) except -1 nogil:
        self.spans.data = block.data
        return self.spans.make_spans(block.size // RECORD_HEAD)

    cdef int finish(self) except -1 nogil:
        """Return 0 if a record does not hold one such Writable."""
        if self.column is self.spans:
            return 1
        self.column.refill(self.spans.length)
        return read_numbers(self.spans, self.size, self.column) == self.spans.length


cdef class RecordFeed(Feed):
    cdef int descriptor
    cdef int64_t file_size, offset, following, stop  # `offset` is that of the block in hand
    cdef Buffer block, sync
    cdef _WritableReader keys, values
    cdef vector[PyObject*] wanted
    cdef object slow_rows, made, locate  # once Python has taken over the piece
    cdef readonly int64_t rows_read

    def __init__(self, int descriptor, int64_t file_size, bytes sync not None, sides, positions):
        expect_sync(sync)
        self.descriptor, self.file_size = descriptor, file_size
        self.block, self.sync = Buffer(FEED_BYTES), Buffer.copy_of(sync)
        self.keys, self.values = [_WritableReader(kind, size) for kind, size in sides]
        for position in positions:
            column = (self.keys.column, self.values.column)[position]
            self.wanted.push_back(<PyObject*>column)

    cdef int begin(self, int64_t start, int64_t length) except -1 nogil:
        with gil:
            self.following, self.stop = self.first_record(start, start + length), start + length
            self.slow_rows = None
        return 1

    cdef int next_chunk(self, Chunk* chunk) except -1 nogil:
        if self.slow_rows is None:
            if self.following >= self.file_size:
                return 0
            if self._read_block():
                chunk.columns, chunk.width = self.wanted.data(), self.wanted.size()
                chunk.rows = self.keys.spans.length
                self.rows_read += chunk.rows
                return 1
        with gil:
            return self._next_from_python(chunk)

    cdef int _read_block(self) except -1 nogil:
        """Return 0 if it needs Python."""
        cdef int64_t size = min(FEED_BYTES, self.file_size - self.following)
        self.offset, self.block.size = self.following, size
        if pread(self.descriptor, self.block.data, size, self.offset) != size:
            return 0
        self.keys.begin(self.block)
        self.values.begin(self.block)
        cdef Found found = list_records(
            self.block, <const uint8_t*>self.sync.data, self.stop - self.offset,
            self.keys.spans, self.keys.column.kind, self.values.spans, self.values.column.kind)
        if (found.fault or (found.needed and not found.size)
                or not self.keys.finish() or not self.values.finish()):
            return 0
        self.following = self.offset + found.size if found.needed else self.file_size
        return 1

    cdef int _next_from_python(self, Chunk* chunk) except -1:
        if self.slow_rows is None:
            self.slow_rows = self.rows_from(self.offset, self.stop)
        rows = next(self.slow_rows, None)
        if rows is None:
            return 0
        self.made, chunk.rows, self.locate = tuple(rows[0]), rows[1], rows[2]
        chunk.columns, chunk.width = tuple_items(self.made), len(self.made)
        return 1

    cdef tuple lend(self):
        return self.locator_for(self.offset) if self.slow_rows is None else self.locate, None
