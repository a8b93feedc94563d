# A merge whose records go straight to a text file, as when a job only sorts.
#
# Each thread runs the same loop, without the GIL: take the merge's next window, print its records
# from where they lie in the runs, wait for its turn, and write them. So the merge and the writing,
# which only one thread at a time can do, overlap with each other and with the printing.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t
from libcpp.atomic cimport atomic
from libcpp.mutex cimport mutex
from libcpp.vector cimport vector
from posix.unistd cimport write as write_bytes

from fastmr._kernels.bits cimport copy_bytes, likely, prefetch, same_bytes

cdef extern from "Python.h" nogil:
    Py_ssize_t tuple_size "PyTuple_GET_SIZE"(object)

cdef extern from "<condition_variable>" nogil:
    cdef cppclass Signal "std::condition_variable_any":
        void wait(mutex& held)
        void notify_all()

cdef enum:
    SPANS_AHEAD = 16
    SPINS = 1 << 17  # Some 50 microseconds. Most waits are shorter than waking a thread takes.


@cython.final
cdef class _LinePrinter:
    """One thread's window, and its text."""
    cdef Window window
    cdef Buffer out, separator
    cdef KeyCodec codec
    cdef tuple key_fields       # a reused column for each, to decode a key into
    cdef int64_t width, value_count  # of a block's values, and how many of them are printed
    cdef bint key_is_last, key_is_text, quoted, ends_lines
    cdef vector[Memory] memory  # for each block: its bounds, its keys, and its values
    cdef vector[PyObject*] columns  # those of the values that are not plain text, or NULL
    cdef int64_t records, groups

    def __init__(self, KeyCodec codec, bint key_is_last, int64_t value_count, bytes separator,
                 bint quoted, bint ends_lines):
        self.ends_lines = ends_lines
        self.window, self.out = Window.__new__(Window), Buffer()
        self.separator, self.quoted = Buffer.copy_of(separator), quoted
        self.codec, self.key_is_last, self.value_count = codec, key_is_last, value_count
        self.key_fields = tuple([reused_column(codec.fields[i].kind) for i in range(codec.count)])
        self.key_is_text = (codec._is_plain_text() and codec.fields.kind <= RAW
                            and not codec.fields.nullable and not quoted)

    cdef int _list_columns(self) except -1 nogil:
        cdef PyObject* batch
        cdef PyObject** values
        cdef int64_t i
        self.memory.clear()
        self.columns.clear()
        self.width = tuple_size((<Batch>self.window.batches[0]).values)
        for batch in self.window.batches:
            if not self.value_count + self.key_is_last <= self.width == tuple_size(
                    (<Batch>batch).values):
                with gil:
                    raise ValueError(f"expected {self.value_count} values in each record")
            self._list((<Batch>batch).bounds)
            self._list((<Batch>batch).keys)
            values = tuple_items((<Batch>batch).values)
            for i in range(self.width):
                self._list(<Column>values[i])
        return 0

    cdef int _list(self, Column column) except -1 nogil:
        cdef bint is_plain = column.kind <= RAW and column.valid == NULL and not self.quoted
        self.memory.push_back(Memory(column.data, column.starts, column.ends, NULL))
        self.columns.push_back(<PyObject*>NULL if is_plain else <PyObject*>column)
        return 0

    cdef int print_window(self) except -1 nogil:
        self._list_columns()
        cdef const Span* spans = <const Span*>self.window.spans.data
        cdef int64_t count = self.window.spans.size // sizeof(Span), stride = self.width + 2
        cdef int64_t i, group, row, size, last_size = -1
        cdef const Span* ahead
        cdef const Memory* block
        cdef Memory value
        cdef const int64_t* bounds
        cdef const uint8_t* key
        cdef const uint8_t* last_key = NULL
        self.out.size = 0
        for i in range(count):
            ahead = spans + min(i + SPANS_AHEAD, count - 1)
            block = self.memory.data() + ahead.block * stride
            row = (<const int64_t*>block.data)[ahead.first]
            for value in block[2:stride]:  # GCC drops the call of a function that only prefetches.
                if value.starts:
                    prefetch(value.starts + row + 16)
                    prefetch(value.ends + row + 16)
                    prefetch_text(value.data + value.starts[row],
                                  value.ends[row] - value.starts[row])
            block = self.memory.data() + spans[i].block * stride
            bounds = <const int64_t*>block.data
            for group in range(spans[i].first, spans[i].first + spans[i].count):
                key = block[1].data + block[1].starts[group]
                size = block[1].ends[group] - block[1].starts[group]
                self.groups += not same_bytes(key, size, last_key, last_size)
                last_key, last_size = key, size
                self.records += bounds[group + 1] - bounds[group]
                for row in range(bounds[group], bounds[group + 1]):
                    self._print(block + 2, self.columns.data() + spans[i].block * stride + 2, row,
                                key, size)
        self.groups -= self.window.continues
        return 0

    cdef inline int _print(self, const Memory* values, PyObject** columns, int64_t row,
                           const uint8_t* key, int64_t size) except -1 nogil:
        cdef const Memory* value = values + self.width - 1
        cdef int64_t i
        if self.key_is_last:
            key, size = value.data + value.starts[row], value.ends[row] - value.starts[row]
        if likely(self.key_is_text):
            self._put_text(key, size)
        else:
            self._put_key(key, key + size)
        for i in range(self.value_count):
            value = values + i
            if i:
                put_byte(self.out, c"\t")
            else:
                self._put_text(self.separator.data, self.separator.size)
            if likely(columns[i] == NULL):
                self._put_text(value.data + value.starts[row], value.ends[row] - value.starts[row])
            else:
                self._put_field(<Column>columns[i], row)
        return put_byte(self.out, c"\n") if self.ends_lines else 0

    cdef inline int _put_text(self, const uint8_t* text, int64_t size) except -1 nogil:
        cdef int64_t at = self.out.size
        self.out.reserve(at + size)
        self.out.size = at + size
        copy_bytes(self.out.data + at, text, size)
        return 0

    cdef int _put_key(self, const uint8_t* key, const uint8_t* end) except -1 nogil:
        cdef PyObject** fields = tuple_items(self.key_fields)
        cdef int64_t i
        for i in range(self.codec.count):
            if i:
                put_byte(self.out, c"\t")
            (<Column>fields[i]).clear()
            key = _decode_field(self.codec.fields + i, key, end, <Column>fields[i])
            self._put_field(<Column>fields[i], 0)
        return 0

    cdef int _put_field(self, Column column, int64_t row) except -1 nogil:
        if self.quoted and column.kind <= RAW and not column.is_missing(row):
            return put_quoted(self.out, column.data + column.starts[row],
                              column.ends[row] - column.starts[row])
        return put_value(self.out, column, row)


@cython.final
cdef class MergedLines:
    cdef Merge merge
    cdef tuple layout
    cdef list kept
    cdef object write_slowly
    cdef int descriptor
    cdef mutex merging, waiting
    cdef Signal turn_changed
    cdef int64_t windows
    cdef bint is_broken
    cdef atomic[int64_t] turn  # the window that is written next, or -1 once a thread has failed

    def __init__(self, Merge merge not None, KeyCodec codec not None, bint key_is_last,
                 int64_t value_count, bytes separator not None, bint quoted, bint ends_lines,
                 int descriptor, write):
        self.merge, self.descriptor, self.write_slowly = merge, descriptor, write
        self.layout = codec, key_is_last, max(value_count, 0), separator, quoted, ends_lines
        self.kept = []
        self.turn.store(0)

    def run(self, int64_t enough):
        cdef _LinePrinter printer = _LinePrinter(*self.layout)
        cdef int64_t number, size = 0, direct = 0
        try:
            with nogil:
                while size < enough:
                    number = self._take(printer.window)
                    if number == 0:
                        break
                    printer.print_window()
                    if not self._wait_for(number - 1):
                        break
                    size += printer.out.size
                    direct += self._write(printer.out)
                    self._pass_turn(number)
                    if list_size(printer.window.blocks):  # No earlier window is left to need them.
                        with gil:
                            printer.window.blocks.clear()
        except BaseException:
            self._pass_turn(-1)
            raise
        finally:
            self.kept += printer.window.blocks  # After a failure, others may still be printing.
        return printer.records, printer.groups, direct

    cdef int64_t _take(self, Window window) except -1 nogil:
        """Return the window's number, from 1; or 0 if there are no more."""
        self.merging.lock()
        try:
            if self.merge.finished or self.is_broken or self.turn.load() < 0:
                return 0
            self.is_broken = True  # It stays so if a run cannot be read.
            self.merge.fill(window)
            self.is_broken = False
            self.windows += 1
            return self.windows
        finally:
            self.merging.unlock()

    cdef bint _wait_for(self, int64_t turn) noexcept nogil:
        cdef int64_t _
        for _ in range(SPINS if self.turn.load() == turn - 1 else 0):
            if self.turn.load() != turn - 1:
                break
        self.waiting.lock()
        while 0 <= self.turn.load() < turn:
            self.turn_changed.wait(self.waiting)
        self.waiting.unlock()
        return self.turn.load() == turn

    cdef void _pass_turn(self, int64_t turn) noexcept nogil:
        self.waiting.lock()
        if self.turn.load() >= 0:
            self.turn.store(turn)
        self.waiting.unlock()
        self.turn_changed.notify_all()

    cdef int64_t _write(self, Buffer text) except -1 nogil:
        """Return how much went straight to the descriptor."""
        cdef int64_t done = 0 if self.descriptor < 0 else max(
            write_bytes(self.descriptor, text.data, text.size), 0)
        if done < text.size:
            with gil:  # This tries again, and knows what to say if it fails.
                self.write_slowly(memoryview(text)[done:])
        return done
