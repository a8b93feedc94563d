# The operator that works out a table's expressions, and passes on the rows that meet its filters.
from cpython.object cimport PyObject
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint8_t, uint32_t

from fastmr._core cimport (
    Buffer, Chunk, Column, Kind, Operator, columns_of, locator_of, new_column, push_object,
    require_width, reused_column)
from fastmr._kernels.number cimport TAG_DOUBLE, Number, make_number, mantissa_of, tag_of

cdef extern from "Python.h" nogil:
    Py_ssize_t tuple_size "PyTuple_GET_SIZE"(object)


def exact_values(Column numbers not None):
    if numbers.kind != Kind.NUMBER:
        return None
    cdef list values = [None] * numbers.length
    cdef Number number
    cdef int64_t row
    for row in range(numbers.length):
        number = (<Number*>numbers.data)[row]
        if numbers.valid and not numbers.valid[row]:
            continue
        if tag_of(number) == TAG_DOUBLE or not INT64_MIN <= mantissa_of(number) <= INT64_MAX:
            return None
        values[row] = <int64_t>mantissa_of(number), tag_of(number) - 1
    return values


def column_of(Kind kind, values):
    cdef Column column = new_column(kind, 0)
    for value in values:
        if value is None:
            column.push_missing()
        elif kind == Kind.NUMBER:
            column.push_number(make_number(<int64_t>value[0], <int>value[1]))
        elif Kind.INT32 <= kind < Kind.NOTHING:
            column.push_integer(value)
        else:
            push_object(column, value)
    return column


cdef class Evaluator(Operator):
    cdef Column kinds, passed, kept
    cdef int64_t width, count  # of the columns that it reads, and of its results
    cdef _Selection selection
    # A column at a time. Registers are the columns read, the constants, and each instruction's.
    cdef tuple constants, instructions
    cdef Column answers  # the registers of the results, and then that of any condition
    cdef Buffer registers
    # A row at a time.
    cdef Machine machine
    cdef tuple results, written

    def __init__(self, kinds, passed, results):
        self.kinds, self.passed = Column.of(Kind.INDEX, kinds), Column.of(Kind.INDEX, passed)
        self.results = tuple([reused_column(<Kind>kind) for kind in results])
        self.width, self.count = self.kinds.length, len(self.results)
        self.kept, self.selection = new_column(Kind.INDEX, 0), _Selection()

    def use_instructions(self, constants, instructions, answers):
        self.constants = tuple([<Column?>column for column in constants])
        steps = tuple([<Instruction?>each for each in instructions])
        cdef Instruction step
        first = self.width + len(self.constants)
        for number, step in enumerate(steps, first):
            if not (0 <= step.left < number and 0 <= step.right < number):
                raise ValueError(f"register {number} is made from one that is not yet filled")
        if len(answers) - self.count not in (0, 1) or not all(
                0 <= answer < first + len(steps) and not self.width <= answer < first
                for answer in answers):
            raise ValueError("expected a register that is no constant for each answer")
        self.registers = Buffer(sizeof(PyObject*) * (first + len(steps)))
        cdef PyObject** registers = <PyObject**>self.registers.data
        for number, column in enumerate(self.constants, self.width):
            registers[<int64_t>number] = <PyObject*>column
        for number, step in enumerate(steps, first):
            registers[<int64_t>number] = <PyObject*>step.out
        self.answers, self.instructions = Column.of(Kind.INDEX, answers), steps

    def use_machine(self, Machine machine not None):
        written = [reused_column(Kind.INDEX)]
        for column in self.results:
            written.append(reused_column(Kind.BOOL))
            is_exact = column.kind == Kind.NUMBER
            written += [reused_column(Kind.INT64), reused_column(Kind.INT64)] if is_exact else [
                column]
        machine.write_to(written, 0)
        self.machine, self.written = machine, tuple(written)

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        cdef int64_t i, done = 0
        cdef bint is_usual = True
        require_width(chunk, self.width)
        for i in range(self.passed.length):
            require_width(chunk, (<uint32_t*>self.passed.data)[i] + 1)
        for i in range(self.width):
            is_usual &= (<Column>chunk.columns[i]).kind == <Kind>(<uint32_t*>self.kinds.data)[i]
        if is_usual and self.instructions is not None:
            if self._by_columns(chunk):
                return 0
        elif is_usual and self.machine is not None:
            done = self._by_rows(chunk)
        if done < chunk.rows:
            with gil:
                self.interpret(columns_of(chunk), done, chunk.rows, locator_of(chunk))
        return 0

    cdef PyObject** _passed_columns(self, const Chunk* chunk) except NULL nogil:
        """With room for the results after them."""
        cdef PyObject** columns = self.selection.resized(self.passed.length + self.count)
        cdef int64_t i
        for i in range(self.passed.length):
            columns[i] = chunk.columns[(<uint32_t*>self.passed.data)[i]]
        return columns

    cdef int _by_columns(self, const Chunk* chunk) except -1 nogil:
        cdef PyObject** registers = <PyObject**>self.registers.data
        cdef const uint32_t* answers = <const uint32_t*>self.answers.data
        cdef int64_t i, left, right, rows = chunk.rows, width = self.passed.length + self.count
        cdef int64_t first = self.width + tuple_size(self.constants)
        cdef PyObject* step
        for i in range(self.width):
            registers[i] = chunk.columns[i]
        for i in range(tuple_size(self.instructions)):
            step = tuple_items(self.instructions)[i]
            left, right = (<Instruction>step).left, (<Instruction>step).right
            if not (<Instruction>step).run(<Column>registers[left], <Column>registers[right],
                                           self.width <= left < first, self.width <= right < first,
                                           rows):
                return False
        cdef PyObject** columns = self._passed_columns(chunk)
        for i in range(self.count):
            columns[self.passed.length + i] = registers[answers[i]]
        if self.answers.length > self.count:
            rows = self._list_true(<Column>registers[answers[self.count]])
        if 0 < rows < chunk.rows:
            self.selection.keep(width, <const uint32_t*>self.kept.data, rows)
        self.pass_on(chunk, columns, width, rows,
                     <const uint32_t*>self.kept.data if rows < chunk.rows else NULL)
        return True

    cdef int64_t _list_true(self, Column condition) except -1 nogil:
        self.kept.refill(condition.length)
        cdef uint32_t* out = <uint32_t*>self.kept.data
        cdef const int64_t* flags = <const int64_t*>condition.data
        cdef const uint8_t* valid = condition.valid
        cdef int64_t row, count = 0
        for row in range(condition.length):
            out[count] = row
            count += (flags[row] != 0) & (valid == NULL or valid[row] != 0)
        return count

    cdef int64_t _by_rows(self, const Chunk* chunk) except -1 nogil:
        """Return the first row that compiled code could not do, or the number of rows."""
        cdef const uint32_t* origins
        cdef PyObject** columns
        cdef int64_t i, rows, row = 0
        cdef bint bailed = not self.machine._read(chunk.columns, self.width, True)
        while row < chunk.rows and not bailed:
            for i in range(self.count):
                (<Column>tuple_items(self.results)[i]).clear()
            self.machine.context.count = 0
            self.machine._grow()
            bailed = self.machine._run(row, chunk.rows)
            row, rows = self.machine.context.row, self.machine.context.count
            if rows == 0:
                continue
            origins = <const uint32_t*>(<Column>tuple_items(self.written)[0]).data
            columns = self._passed_columns(chunk)
            if rows < chunk.rows:
                self.selection.keep(self.passed.length, origins, rows)
            self._take_results(columns + self.passed.length, rows)
            self.pass_on(chunk, columns, self.passed.length + self.count, rows, origins)
        return row

    cdef int _take_results(self, PyObject** results, int64_t rows) except -1 nogil:
        cdef PyObject** written = tuple_items(self.written) + 1
        cdef const int64_t* is_present
        cdef int64_t i, row
        for i in range(self.count):
            results[i] = tuple_items(self.results)[i]
            is_present = <const int64_t*>(<Column>written[0]).data
            if (<Column>results[i]).kind == Kind.NUMBER:
                (<Column>results[i]).refill(rows)
                for row in range(rows):
                    (<Number*>(<Column>results[i]).data)[row] = make_number(
                        (<int64_t*>(<Column>written[1]).data)[row],
                        (<int64_t*>(<Column>written[2]).data)[row])
                written += 1
            written += 2
            for row in range(rows):
                if not is_present[row]:
                    (<Column>results[i]).mark_missing(row)
        return 0
