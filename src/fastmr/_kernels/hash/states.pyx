# A key's states, side by side in its row. A zeroed row is the state of no values.
#
# States leave a table as columns, one for each, and those can be merged into another table. A sum
# that outgrows its cell goes on in a Python number, so it never wraps and only its key pays.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t

from fastmr._core cimport (
    Buffer, Column, Kind, add_exactly, add_numbers, new_column, number_to_object, object_at,
    object_to_number, with_wide)
from fastmr._kernels.bits cimport unlikely
from fastmr._kernels.number cimport (
    TAG_EMPTY, Number, add_overflows, make_number, tag_of, unwrap_double, wrap_double)


cpdef enum Operation:
    # A count, in 8 bytes.
    COUNT_ROWS
    COUNT_VALUES
    COUNT_DISTINCT
    ADD_COUNTS
    # A Number.
    SUM
    # A cell of picks.pyx.
    MIN
    MAX
    FIRST
    LAST
    SETTLED  # Worked out from other states, once all of a key's values are in.
    RANKED  # Kept by the next operation, which is one of these two.
    LEAST_RANK
    GREATEST_RANK
    MOMENTS
    VALUES


cdef struct State:
    Operation operation
    int64_t column
    int64_t offset
    Kind kind  # Of the column that it leaves as.


@cython.final
cdef class _States:
    cdef Buffer held
    cdef State* states
    cdef int64_t count, size
    cdef _Store store

    def __cinit__(self, operations):
        self.count, self.store = len(operations), _Store()
        self.held = Buffer(sizeof(State) * self.count)
        self.states = <State*>self.held.data
        for i, (operation, column) in enumerate(operations):
            if (LEAST_RANK <= operation <= GREATEST_RANK) != (
                    i > 0 and operations[i - 1][0] == RANKED):
                raise ValueError("a rank must follow each RANKED state, and no other")
            self.states[i] = State(operation, column, self.size, Kind.INT64 if operation < SUM
                                   else Kind.BINARY if operation >= MOMENTS else Kind.NUMBER)
            self.size += (8 if operation < SUM else sizeof(Moments) if operation == MOMENTS
                          else sizeof(ListCell) if operation == VALUES else sizeof(Number))

    cdef int check(self, tuple columns, int64_t rows, bint merging) except -1:
        cdef int64_t i
        cdef Column column
        cdef Operation operation
        if columns and one_length(columns) != rows:
            raise ValueError(f"expected {rows} values")
        for i in range(self.count):
            operation = self.states[i].operation
            if not merging and operation in (COUNT_ROWS, COUNT_DISTINCT, SETTLED):
                continue
            column = columns[range(len(columns))[i if merging else self.states[i].column]]
            if operation == MOMENTS and merging:
                require_moments(column)
            elif not _takes(operation, column.kind, merging):
                raise TypeError(f"{Operation(operation).name} cannot take {column!r}")
        return 0

    cdef int update(self, Cells rows, PyObject** columns, bint merging) except -1 nogil:
        """Fold in values or, when `merging`, states. Counts go last, to use any tallies."""
        cdef int64_t tallies[TALLY_KEYS]
        cdef bint tallied = False, are_few = rows.rows <= min(TALLY_KEYS, rows.count // 8)
        cdef int64_t i, row, uncounted = -1  # The offset of a count that waits for a second.
        cdef int tag
        cdef Cells cells = rows
        cdef PyObject* column
        cdef PyObject* previous = NULL
        cdef const uint8_t* valid
        for i in range(self.count):
            if self.states[i].operation < SUM or (
                    self.states[i].operation == SETTLED and not merging):
                continue
            cells.first = rows.first + self.states[i].offset
            column = columns[i if merging else self.states[i].column]
            if are_few and self.states[i].operation == SUM and (<Column>column).valid == NULL:
                tag = tally(cells, <Column>column, tallies)
                tallied = are_few = tag != TAG_EMPTY
                if tallied:
                    self._add_tallies(rows.first, cells, tallies, tag)
                    continue
            self._update(self.states + i, rows.first, cells, <Column>column, previous, merging)
            previous = column
        for i in range(self.count):
            if self.states[i].operation >= SUM:
                continue
            cells.first = rows.first + self.states[i].offset
            valid = NULL
            if merging or self.states[i].operation == ADD_COUNTS:
                column = columns[i if merging else self.states[i].column]
                add_counts(cells, <const int64_t*>(<Column>column).data)
                continue
            if self.states[i].operation == COUNT_DISTINCT:
                continue
            if self.states[i].operation == COUNT_VALUES:
                valid = (<Column>columns[self.states[i].column]).valid
            if valid:
                count_rows(cells, valid)
            elif tallied:
                for row in range(rows.rows):
                    (<int64_t*>(cells.first + row * cells.step))[0] += tallies[row] & COUNT_MASK
            elif uncounted < 0:
                uncounted = self.states[i].offset
            else:
                count_twice(cells, uncounted - self.states[i].offset)
                uncounted = -1
        if uncounted >= 0:
            cells.first = rows.first + uncounted
            count_rows(cells, NULL)
        return 0

    cdef int _update(self, State* state, const uint8_t* base, Cells cells, Column column,
                     PyObject* previous, bint merging) except -1 nogil:
        cdef Operation operation = state.operation
        if operation == SUM:
            return self._add(base, cells, column)
        if operation == MOMENTS:
            if merging:
                merge_moments(cells, column)
                return 0
            return add_moments(cells, column)
        if operation == VALUES:
            return (merge_lists(self.store, cells, column) if merging
                    else add_to_lists(self.store, cells, column))
        if is_text(column.kind):
            state.kind = column.kind
        if operation == MIN:
            return keep_extremes(self.store, base, cells, column, -1)
        if operation == MAX:
            return keep_extremes(self.store, base, cells, column, 1)
        if FIRST <= operation <= SETTLED:
            return keep_ends(self.store, base, cells, column, operation == LAST)
        if operation == RANKED:
            return 0
        return keep_by_rank(self.store, base, cells, <Column>previous, column,
                            -1 if operation == LEAST_RANK else 1)

    cdef int _add_tallies(self, const uint8_t* base, Cells cells, const int64_t* tallies,
                          int tag) except -1 nogil:
        cdef int64_t row
        cdef uint8_t* cell
        cdef Number total, grown
        for row in range(cells.rows):
            cell = cells.first + row * cells.step
            total = make_number(tallies[row] >> COUNT_BITS, tag - 1)
            if cell[0] == tag and not add_overflows((<Number*>cell)[0], total - tag, &grown):
                (<Number*>cell)[0] = grown
            elif tallies[row] & COUNT_MASK and unlikely(not add_numbers(<Number*>cell, total)):
                with gil:
                    self._add_object(<Number*>cell, cell - base, number_to_object(total))
        return 0

    cdef int _add(self, const uint8_t* base, Cells cells, Column column) except -1 nogil:
        cdef int64_t row, i = 0
        cdef Number* cell
        cdef Number value
        while (i := add_alike(cells, column, i)) < cells.count:
            cell, row = <Number*>cell_of(&cells, i), cells.start + i
            i += 1
            if lacks(column, row):
                continue
            value = number_in(column, row)
            if unlikely(tag_of(value) == TAG_EMPTY or not add_numbers(cell, value)):
                with gil:
                    self._add_object(cell, <uint8_t*>cell - base, object_at(column, row))
            if column.kind == Kind.FLOAT32:
                cell[0] = wrap_double(<float>unwrap_double(cell[0]))
        return 0

    cdef int _add_object(self, Number* cell, int64_t place, object value) except -1:
        cdef Number number = 0
        if not object_to_number(value, &number) or not add_numbers(cell, number):
            rest = self.store.objects.get(place)
            self.store.keep_object(place, value if rest is None else add_exactly(rest, value))
        return 0

    cdef int adopt(self, _States other, int64_t offset) except -1:
        """Take what belongs to the other's rows, which have been copied to `offset`."""
        cdef int64_t i
        self.store.arenas += other.store.arenas
        self.store.arena_bytes += other.store.arena_bytes - other.store.room
        for place, value in other.store.objects.items():
            self.store.keep_object(place + offset, value)
        for i in range(self.count):
            self.states[i].kind = min(self.states[i].kind, other.states[i].kind)
        return 0

    cdef tuple new_columns(self, int64_t rows):
        return tuple([new_column(self.states[i].kind, rows) for i in range(self.count)])

    cdef int copy(self, Cells rows, PyObject** columns) except -1 nogil:
        """Append the states of these rows to the columns."""
        cdef int64_t i
        cdef Cells cells = rows
        for i in range(self.count):
            cells.first = rows.first + self.states[i].offset
            _copy_cells(cells, self.states[i].operation, <Column>columns[i])
        return 0

    cdef list completed(self, tuple copied, const uint32_t* ids, int64_t step):
        """The copied columns, with the Python objects that their cells could not hold."""
        cdef list columns = list(copied)
        cdef Column column
        cdef int64_t i, at
        for i in range(self.count if self.store.objects else 0):
            column, wide = columns[i], {}
            for at in range(column.length if column.kind == Kind.NUMBER else 0):
                value = self.store.objects.get(
                    self.states[i].offset + (ids[at] if ids else at) * step)
                if self.states[i].operation == SUM and value is not None:
                    wide[at] = value if lacks(column, at) else add_exactly(column[at], value)
                elif tag_of((<Number*>column.data)[at]) == TAG_OBJECT:
                    wide[at] = value
            if wide:
                columns[i] = with_wide(column, wide)
        return columns


cdef bint _takes(Operation operation, Kind kind, bint merging) noexcept:
    if operation == ADD_COUNTS or (merging and operation < SUM):
        return kind == Kind.INT64
    if operation == SUM or operation >= MOMENTS:
        return is_text(kind) if merging and operation != SUM else Kind.OBJECT <= kind < Kind.INDEX
    return kind != Kind.INDEX


cdef int _copy_cells(Cells cells, Operation operation, Column out) except -1 nogil:
    cdef int64_t i, at = out.length
    cdef const uint8_t* cell
    cdef uint8_t* data = out.data
    if operation == VALUES:
        return copy_lists(cells, out)
    if out.kind == Kind.INT64:
        for i in range(cells.count):
            (<int64_t*>data)[at + i] = (<int64_t*>cell_of(&cells, i))[0]
        out.length += cells.count
        return 0
    for i in range(cells.count):
        cell = cell_of(&cells, i)
        if operation == MOMENTS:
            out.push_bytes(cell, sizeof(Moments))
        elif unlikely(cell[0] == TAG_EMPTY):
            out.push_missing()
        elif out.kind == Kind.NUMBER:
            (<Number*>data)[at + i] = (<Number*>cell)[0]
            out.length += 1
        else:
            out.push_bytes((<TextCell*>cell).text, (<TextCell*>cell).size)
    return 0
