# Counts what a mapper emits, as Hadoop's counters do. It takes key columns, then value columns.
cimport cython
from libc.stdint cimport int64_t


@cython.final
cdef class ByteCounter(Operator):
    cdef readonly int64_t records, hadoop_bytes
    cdef int64_t key_count
    cdef bint key_as_text, value_as_text
    cdef Buffer scratch

    def __init__(self, int64_t key_count, bint key_as_text=False, bint value_as_text=False):
        self.key_count, self.scratch = key_count, Buffer()
        self.key_as_text, self.value_as_text = key_as_text, value_as_text

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        require_width(chunk, self.key_count)
        self.records += chunk.rows
        self.hadoop_bytes += side_bytes(chunk.columns, self.key_count, self.key_as_text,
                                        self.scratch)
        self.hadoop_bytes += side_bytes(chunk.columns + self.key_count,
                                        chunk.width - self.key_count, self.value_as_text,
                                        self.scratch)
        return self.pass_on(chunk, chunk.columns, chunk.width, chunk.rows, NULL)
