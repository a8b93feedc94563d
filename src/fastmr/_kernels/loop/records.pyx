# The operators that stand between a mapper and a sink. They take key columns, then value columns.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t
from libc.string cimport memcpy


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


@cython.final
cdef class KeyEncoder(Operator):
    cdef KeyCodec codec
    cdef Column keys
    cdef Buffer held  # the columns that it passes on

    def __init__(self, KeyCodec codec not None):
        self.codec, self.keys, self.held = codec, reused_column(RAW), Buffer()

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        cdef int64_t fields = self.codec.count, values = chunk.width - fields
        require_width(chunk, fields)
        if self.codec.is_key_already(chunk.columns):
            return self.pass_on(chunk, chunk.columns, chunk.width, chunk.rows, NULL)
        self.keys.clear()
        self.codec.encode_into(chunk.columns, chunk.rows, self.keys)
        self.held.reserve(sizeof(PyObject*) * (1 + values))
        cdef PyObject** columns = <PyObject**>self.held.data
        columns[0] = <PyObject*>self.keys
        memcpy(columns + 1, chunk.columns + fields, sizeof(PyObject*) * values)
        return self.pass_on(chunk, columns, 1 + values, chunk.rows, NULL)
