# The end of a worker's loop when records are sorted: it fills spills, and says when one is full.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector


@cython.final
cdef class SpillSink(Operator):
    cdef readonly list ready
    cdef readonly int64_t records, hadoop_bytes
    cdef object new_spill
    cdef Spill spill
    cdef SpillCutter cutter
    cdef int64_t limit
    cdef KeyCodec codec
    cdef bint key_as_text, value_as_text
    cdef Column keys, key_sizes, value_sizes, cuts
    cdef Buffer scratch
    cdef bint sizes_records
    cdef list integers  # for each value that may be narrowed to INT64, a column for that; or None
    cdef vector[PyObject*] narrowed

    def __init__(self, new_spill, int64_t limit, SpillCutter cutter, bint sizes_records=False):
        self.sizes_records = sizes_records
        self.new_spill, self.limit, self.cutter, self.ready = new_spill, limit, cutter, []
        self.keys, self.cuts, self.scratch = reused_column(RAW), new_column(INT64, 0), Buffer()
        self.key_sizes, self.value_sizes = new_column(INDEX, 0), new_column(INDEX, 0)

    def take(self, KeyCodec codec not None, bint key_as_text, bint value_as_text, may_narrow=()):
        self.integers = [reused_column(INT64) if may else None for may in may_narrow]
        self.codec, self.key_as_text, self.value_as_text = codec, key_as_text, value_as_text

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        if self.codec is None:
            return Operator.push(self, chunk)
        cdef int64_t fields = self.codec.count, count = chunk.width - fields
        cdef PyObject** values = chunk.columns + fields
        cdef PyObject* keys = chunk.columns[0]
        require_width(chunk, fields)
        self.records += chunk.rows
        if self.cutter is None:
            self.hadoop_bytes += side_bytes(chunk.columns, fields, self.key_as_text, self.scratch)
            self.hadoop_bytes += side_bytes(values, count, self.value_as_text, self.scratch)
        else:
            self.key_sizes.refill(chunk.rows)
            self.value_sizes.refill(chunk.rows)
            self.hadoop_bytes += list_sizes(chunk.columns, fields, self.key_as_text, self.scratch,
                                            self.key_sizes)
            self.hadoop_bytes += list_sizes(values, count, self.value_as_text, self.scratch,
                                            self.value_sizes)
        if not self.codec.is_key_already(chunk.columns):
            self.keys.clear()
            self.codec.encode_into(chunk.columns, chunk.rows, self.keys)
            keys = <PyObject*>self.keys
        if list_size(self.integers) == count:
            values = self._narrow(values, count)
        return self._store(<Column>keys, values, count, self.key_sizes, self.value_sizes)

    cdef PyObject** _narrow(self, PyObject** values, int64_t count) except? NULL nogil:
        """A column is narrowed until the first chunk in which it cannot be."""
        cdef PyObject** integers = tuple_items(self.integers)
        cdef int64_t i
        self.narrowed.assign(values, values + count)
        for i in range(count):
            if <Column>integers[i] is None:
                continue
            if _as_integers(<Column>values[i], <Column>integers[i]):
                self.narrowed[i] = integers[i]
            else:
                with gil:
                    self.integers[i] = None
        return self.narrowed.data()

    def add(self, Column keys not None, values, Column key_sizes=None, Column value_sizes=None):
        cdef tuple given = tuple(values)
        cdef PyObject** columns = tuple_items(given)
        cdef int64_t count = len(given)
        require_kind(keys, TEXT, BINARY)
        common_length((keys, *given))
        if self.cutter is not None:
            common_length((keys, key_sizes, value_sizes))
            require_kind(key_sizes, INDEX, INDEX)
            require_kind(value_sizes, INDEX, INDEX)
        with nogil:
            self._store(keys, columns, count, key_sizes, value_sizes)

    cdef int _store(self, Column keys, PyObject** values, int64_t count, Column key_sizes,
                    Column value_sizes) except -1 nogil:
        cdef int64_t i, stop, start = 0
        self.cuts.clear()
        if self.cutter is not None:
            self.cutter.find_cuts(key_sizes, value_sizes, self.cuts)
        for i in range(self.cuts.length + 1):
            stop = (<int64_t*>self.cuts.data)[i] if i < self.cuts.length else keys.length
            if self.spill is None:
                with gil:
                    self.spill = <Spill?>self.new_spill()
                    self.spill.hadoop_sizes = new_column(INDEX, 0) if self.sizes_records else None
            self.spill.append(keys, values, count, start, stop)
            if self.cutter is not None:
                self.spill.add_hadoop_sizes(key_sizes, value_sizes, start, stop)
            start = stop
            if i < self.cuts.length or (self.cutter is None and self.spill.size() > self.limit):
                with gil:
                    self.finish()
        return 0

    def finish(self):
        if self.spill is not None:
            self.ready.append(self.spill)
        self.spill = None


cdef int _as_integers(Column numbers, Column out) except -1 nogil:
    """Return 0 unless they are NUMBER cells that all hold integers of at most 56 bits."""
    if numbers.kind != NUMBER:
        return 0
    out.refill(numbers.length)
    cdef const int64_t* halves = <const int64_t*>numbers.data
    cdef int64_t* integers = <int64_t*>out.data
    cdef int64_t row
    cdef uint64_t lost = 0
    for row in range(numbers.length):  # The tag is 1, or 0 where a value is missing.
        lost |= halves[2 * row] & 0xFE | halves[2 * row + 1] ^ halves[2 * row] >> 63
        integers[row] = halves[2 * row] >> 8
    if numbers.valid:
        out.mark_missing(0)
        memcpy(out.valid, numbers.valid, numbers.length)
    return lost == 0
