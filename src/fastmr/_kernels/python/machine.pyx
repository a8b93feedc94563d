# The bridge between columns and compiled code.
#
# The code is one function, which runs records from `row` to `stop`, and appends their pairs to the
# output columns. It returns 1 at the first record that CPython must run, with that one undone.
cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint32_t
from libc.string cimport memchr

from fastmr._core cimport (
    INT64, TEXT, Buffer, Chunk, Column, Kind, Operator, columns_of, locator_of, new_column,
    reused_column)
from fastmr._kernels.bits cimport same_bytes
from fastmr._kernels.forms cimport in_best_form
from fastmr._kernels.utf8 cimport all_ascii

cdef extern from "Python.h" nogil:
    PyObject** tuple_items "PySequence_Fast_ITEMS"(object)

cdef const uint32_t* UNKNOWN_ORIGINS = <const uint32_t*>-1

cdef enum:
    ENOUGH_PAIRS = 1 << 14   # The code pauses after the record that brings this many.
    ENOUGH_BYTES = 1 << 19
    MOST_BYTES = 4 << 20  # A record that yields more bails, unless its pairs can be flushed.

CONTEXT = ("row", "stop", "count", "enough", "room", "inputs", "outputs", "frozen", "state",
           "counters", "is_foreign", "groups", "bounds", "continues")
INPUT = ("data", "starts", "ends", "valid", "is_plain")
OUTPUT = ("data", "offsets", "capacity", "need")


cdef struct Input:
    uint8_t* data
    int64_t* starts
    int64_t* ends
    uint8_t* valid
    int64_t is_plain   # if it is known to be all ASCII text, with no value missing


cdef struct Output:
    uint8_t* data
    int64_t* offsets
    int64_t capacity
    int64_t need       # of bytes, by the pair that found no room


cdef struct Context:
    int64_t row, stop
    int64_t count, enough, room  # of pairs
    Input* inputs
    Output* outputs
    int64_t frozen, state        # the addresses of what the step holds
    int64_t* counters            # for each, its total and whether it was touched
    int64_t is_foreign
    int64_t* groups              # for a reducer: where each group starts among the keys,
    int64_t* bounds              # and where each key starts among the values
    int64_t continues            # 1 if the group goes on, and 2 if this batch will not last
    PyObject* machine

ctypedef int64_t (*Entry)(Context* context, void* heap) noexcept nogil


cdef inline int64_t _all_ascii(int form, const uint8_t* data, int64_t start,
                               int64_t end) noexcept nogil:
    return all_ascii(data, start, end)


cdef bint _is_plain(Column text) noexcept nogil:
    """One pass over text that lies together spares each of its records a check."""
    if text.kind != TEXT or text.valid or not text.length or not (
            text.whole_lines or text.ends == text.starts + 1):
        return False
    return in_best_form(_all_ascii, text.data, text.starts[0], text.ends[text.length - 1])


cdef class Machine:
    cdef Context context
    cdef Entry entry
    cdef void* heap
    cdef Buffer held
    cdef tuple outputs
    cdef object inputs, grouping, error, check
    cdef int64_t width, output_width, counter_count
    cdef int64_t* kinds
    cdef int64_t* is_needed  # for each column, whether a row that lacks its value bails
    cdef public object more, flush
    cdef readonly int64_t finished

    def __init__(self, size_t entry, kinds, int64_t outputs, int64_t counters, check, needed=()):
        self.entry, self.check = <Entry>entry, check
        self.width, self.output_width, self.counter_count = len(kinds), outputs, counters
        self.held = Buffer.copy_of(bytes(
            self.width * (sizeof(Input) + 16) + outputs * sizeof(Output) + 16 * counters + 8))
        self.context.inputs = <Input*>self.held.data
        self.context.outputs = <Output*>(self.context.inputs + self.width)
        self.context.counters = <int64_t*>(self.context.outputs + outputs)
        self.context.machine = <PyObject*>self
        self.kinds = self.context.counters + 2 * counters
        self.is_needed = self.kinds + self.width
        for i, kind in enumerate(kinds):
            self.kinds[i], self.is_needed[i] = kind, i in needed

    @property
    def row(self):
        return self.context.row

    @property
    def count(self):
        return self.context.count

    @property
    def is_foreign(self):
        return self.context.is_foreign != 0

    def hold(self, size_t heap, int64_t frozen, int64_t state):
        self.heap, self.context.frozen, self.context.state = <void*>heap, frozen, state

    def read(self, columns):
        given = tuple([<Column?>column for column in columns])
        # After each bail they are given again, and another pass would cost more than it saves.
        are_new = self.inputs is None or list(map(id, given)) != list(map(id, self.inputs))
        self.inputs = given
        return self._read(tuple_items(given), len(given), are_new)

    cdef bint _read(self, PyObject** columns, int64_t width, bint are_new) noexcept nogil:
        cdef int64_t i
        for i in range(width):
            if width != self.width or (<Column>columns[i]).kind != self.kinds[i]:
                return False
            self.context.inputs[i] = Input(
                (<Column>columns[i]).data, (<Column>columns[i]).starts, (<Column>columns[i]).ends,
                (<Column>columns[i]).valid, are_new and _is_plain(<Column>columns[i]))
        return True

    def group(self, Column groups not None, Column bounds not None, int64_t continues):
        self.grouping = groups, bounds
        self.context.groups, self.context.bounds = <int64_t*>groups.data, <int64_t*>bounds.data
        self.context.continues = continues

    def write_to(self, columns, int64_t count):
        self.outputs = tuple([<Column?>column for column in columns])
        if len(self.outputs) != self.output_width or any(len(c) != count for c in self.outputs):
            raise ValueError(f"expected {self.output_width} columns of {count} rows")
        self.context.count = count
        self._grow()

    cdef int _grow(self) except -1 nogil:
        """Make room for at least one more pair, with the bytes that it is known to need."""
        cdef PyObject** columns = tuple_items(self.outputs)
        cdef Output* output
        cdef int64_t i, size, count = self.context.count
        self._settle()
        self.context.room = INT64_MAX
        for i in range(self.output_width):
            output = &self.context.outputs[i]
            size = (<Column>columns[i]).value_bytes(0, count)
            if size + output.need > ENOUGH_BYTES:
                self.context.enough = min(self.context.enough, count + 1)
            (<Column>columns[i]).reserve(max(count, 256), output.need + size)
            output[0] = Output((<Column>columns[i]).data, (<Column>columns[i]).starts,
                               min((<Column>columns[i]).bytes_held.capacity,
                                   max(2 * size + output.need, ENOUGH_BYTES)), 0)
            self.context.room = min(self.context.room, (<Column>columns[i]).room,
                                    2 * max(count, ENOUGH_PAIRS))
        return 0

    cdef int64_t _make_room(self) noexcept nogil:
        cdef int64_t i, size = 0, count = self.context.count
        for i in range(self.output_width):
            size += 8 * count + (<Column>tuple_items(self.outputs)[i]).value_bytes(0, count)
        if size > MOST_BYTES:
            self._settle()
            return -1 if self.flush is None else self._ask(<PyObject*>self.flush)
        with gil:
            try:
                return self._grow()
            except MemoryError as error:
                self.error = error
        return -1

    cdef void _settle(self) noexcept nogil:
        cdef int64_t i
        for i in range(self.output_width):
            (<Column>tuple_items(self.outputs)[i]).length = self.context.count

    def run(self, int64_t row, int64_t stop):
        cdef int bailed
        with nogil:
            bailed = self._run(row, stop)
        return bailed != 0

    def run_past_bails(self, int64_t row, int64_t stop):
        cdef Column bails = new_column(INT64, 0)
        with nogil:
            while self._run(row, stop):
                bails.push_integer(self.context.row)
                bails.push_integer(self.context.count)
                row = self.context.row = self.context.row + 1
                if self.context.count >= self.context.enough or self.context.count >= ENOUGH_PAIRS:
                    break
        return bails.to_list()

    cdef int _run(self, int64_t row, int64_t stop) except -1 nogil:
        self.context.row, self.context.stop = row, self._first_lacking(row, stop)
        self.context.enough = max(ENOUGH_PAIRS, self.context.count + 1)
        cdef int bailed = self.entry(&self.context, self.heap)
        self.finished += self.context.row - row
        if self.error is not None:
            with gil:
                error, self.error = self.error, None
                raise error
        self._settle()
        return bailed or self.context.row == self.context.stop < stop

    cdef int64_t _first_lacking(self, int64_t row, int64_t stop) noexcept nogil:
        cdef uint8_t* valid
        cdef uint8_t* found
        cdef int64_t i
        for i in range(self.width):
            valid = self.context.inputs[i].valid
            if self.is_needed[i] and valid and row < stop:
                found = <uint8_t*>memchr(valid + row, 0, stop - row)
                stop = found - valid if found else stop
        return stop

    cdef int64_t _ask(self, PyObject* function) noexcept nogil:
        """Call Python from compiled code, through which no exception can pass."""
        with gil:
            try:
                return (<object>function)() or 0
            except BaseException as error:
                self.error = error
        return -1

    def take_counters(self):
        cdef int64_t* words = self.context.counters
        taken = {i: words[2 * i] for i in range(self.counter_count) if words[2 * i + 1]}
        for i in range(2 * self.counter_count):
            words[i] = 0
        return taken


cdef api int64_t poll_for_stop(Context* context) noexcept nogil:
    with gil:
        try:
            PyErr_CheckSignals()
        except BaseException as error:
            (<Machine>context.machine).error = error
            return -1
    return (<Machine>context.machine)._ask(<PyObject*>(<Machine>context.machine).check)


cdef api int64_t more_values(Context* context) noexcept nogil:
    return (<Machine>context.machine)._ask(<PyObject*>(<Machine>context.machine).more)


cdef api int64_t make_room(Context* context) noexcept nogil:
    return (<Machine>context.machine)._make_room()


@cython.final
cdef class MachineOperator(Operator):
    cdef Machine machine
    cdef tuple columns
    cdef object slowly, at_end

    def __init__(self, Machine machine not None, kinds, slowly, at_end):
        self.machine, self.slowly, self.at_end = machine, slowly, at_end
        self.columns = tuple([reused_column(<Kind>kind) for kind in kinds])
        machine.write_to(self.columns, 0)

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        cdef int64_t row = 0
        cdef bint bailed = not self.machine._read(chunk.columns, chunk.width, True)
        while row < chunk.rows and not bailed:
            self.machine.context.count = 0
            self.machine._grow()
            bailed = self.machine._run(row, chunk.rows)
            row = self.machine.context.row
            self.pass_on(chunk, tuple_items(self.columns), self.machine.output_width,
                         self.machine.context.count, UNKNOWN_ORIGINS)
        if bailed:
            with gil:
                for columns, rows in self.slowly(columns_of(chunk), chunk.rows, locator_of(chunk),
                                                 row):
                    self.following.send(columns, rows)
        return 0

    def finish(self):
        self.at_end()


def inserted(Column column not None, int64_t start, int64_t stop, Column extra not None, places):
    cdef Column whole = new_column(column.kind, stop - start + extra.length)
    cdef int64_t i, place
    if extra.kind != column.kind or len(places) != extra.length or stop > column.length:
        raise ValueError("expected columns of one kind, and a place for each extra value")
    for i, place in enumerate(places):
        if not 0 <= start <= place <= stop:
            raise ValueError("the places must rise, and lie within the rows")
        whole.extend(column, start, place - start)
        whole.extend(extra, i, 1)
        start = place
    whole.extend(column, start, stop - start)
    return whole


def group_starts(Column names not None):
    cdef Column starts = new_column(INT64, names.length + 1)
    cdef int64_t i
    with nogil:
        for i in range(names.length):
            if i == 0 or not _is_same(names, i - 1, names, i):
                starts.push_integer(i)
        starts.push_integer(names.length)
    return starts


def group_goes_on(Column names not None, Column following not None):
    return names.length and following.length and _is_same(names, names.length - 1, following, 0)


cdef inline bint _is_same(Column a, int64_t i, Column b, int64_t j) noexcept nogil:
    return same_bytes(a.data + a.starts[i], a.ends[i] - a.starts[i],
                      b.data + b.starts[j], b.ends[j] - b.starts[j])
