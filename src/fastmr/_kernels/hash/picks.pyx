# Cells that hold one of a key's values, whatever its kind: the least, the greatest, first or last.
#
# Such a cell is a Number, or has one of two tags that no Number has. Text lies in memory that never
# moves, and a longer text takes a new place at least twice as large, so that little is wasted.
cimport cython
from libc.stdint cimport INT32_MAX, int64_t, uint8_t

from fastmr._core cimport Buffer, Column, compare_numbers, number_to_object, object_at
from fastmr._kernels.bits cimport compare_bytes, copy_exactly, leading_zeros, likely, unlikely
from fastmr._kernels.forms cimport in_best_form
from fastmr._kernels.number cimport TAG_DOUBLE, TAG_EMPTY, Number, tag_of

from fastmr.errors import JobError

cdef enum:
    OBJECT_BYTES = 200  # What one takes there, or so.
    LARGEST_ARENA = 8 << 20


@cython.final
cdef class _Store:
    """What does not fit in a table's cells."""

    cdef list arenas
    cdef uint8_t* free
    cdef int64_t room, arena_bytes
    cdef dict objects  # By the cell's offset from the first row.
    cdef int64_t object_count

    def __cinit__(self):
        self.arenas, self.objects = [], {}

    cdef inline int64_t nbytes(self) noexcept nogil:
        return self.arena_bytes - self.room + OBJECT_BYTES * self.object_count

    cdef int keep_object(self, int64_t place, object value) except -1:
        self.objects[place] = value
        self.object_count = len(self.objects)
        return 0

    cdef int _add_arena(self, int64_t least) except -1:
        cdef int64_t usual = min(self.arena_bytes // 2 + 4096, LARGEST_ARENA) - 64
        cdef Buffer arena = Buffer(max(least, usual))
        self.arenas.append(arena)
        self.free, self.room = arena.data, arena.capacity
        self.arena_bytes += arena.capacity
        return 0

    cdef inline uint8_t* allocate(self, int64_t size) except NULL nogil:
        if unlikely(size > self.room):
            with gil:
                self._add_arena(size)
        self.free += size
        self.room -= size
        return self.free - size

    cdef inline int keep_text(self, TextCell* cell, Column column, int64_t row) except -1 nogil:
        cdef int64_t size = column.ends[row] - column.starts[row]
        if unlikely(cell.tag != TAG_TEXT or size > <int64_t>1 << cell.room_bits):
            if size > INT32_MAX:
                with gil:
                    raise OverflowError("a value is limited to 2 GiB")
            cell.tag, cell.room_bits = TAG_TEXT, 64 - leading_zeros(max(size, 8) - 1)
            cell.text = self.allocate(<int64_t>1 << cell.room_bits)
        copy_exactly(cell.text, column.data + column.starts[row], size)
        cell.size = size
        return 0

    cdef inline int keep(self, uint8_t* cell, int64_t place, Column column,
                         int64_t row) except -1 nogil:
        if is_text(column.kind):
            return self.keep_text(<TextCell*>cell, column, row)
        (<Number*>cell)[0] = number_in(column, row)
        if unlikely(cell[0] == TAG_EMPTY):
            cell[0] = TAG_OBJECT
            with gil:
                self.keep_object(place, object_at(column, row))
        return 0

    cdef inline int compare(self, Column column, int64_t row, const uint8_t* cell, int64_t place,
                            int if_equal) except -2 nogil:
        """Whether the value is below (-1) or above (1) the cell's, or the same (0).

        Equal values that print differently, as 1.5 and 1.50 do, give `if_equal` for the longer.
        """
        cdef const TextCell* text = <const TextCell*>cell
        cdef Number value, held = (<Number*>cell)[0]
        cdef int order
        if is_text(column.kind):
            order = compare_bytes(column.data + column.starts[row],
                                  column.ends[row] - column.starts[row], text.text, text.size)
            return (order > 0) - (order < 0)
        value = number_in(column, row)
        if likely(tag_of(value) == tag_of(held) != TAG_DOUBLE):
            return (value > held) - (value < held)
        if tag_of(value) != TAG_EMPTY and tag_of(held) != TAG_OBJECT:
            return compare_numbers(value, held) or if_equal * (tag_of(value) > tag_of(held))
        with gil:
            return _compare_objects(
                object_at(column, row),
                self.objects[place] if cell[0] == TAG_OBJECT else number_to_object(held), if_equal)


cdef int _compare_objects(object a, object b, int if_equal) except -2:
    try:
        if a == b:
            return if_equal * ((len(str(a)), str(a)) > (len(str(b)), str(b)))
        if a != a or b != b:  # NaN lies above all else.
            return <int>bool(a != a) - <int>bool(b != b)
        return -1 if a < b else 1
    except (TypeError, ValueError, ArithmeticError):
        raise JobError(
            f"the values {a!r:.60} and {b!r:.60} of one key cannot be put in order",
            "give values of one type, say with str()",
        ) from None


cdef inline int _keep_extremes(_Store store, const uint8_t* base, Cells cells, Column column,
                               int sign) except -1 nogil:
    cdef int64_t row, i = 0
    cdef uint8_t* cell
    while (i := pass_over(cells, column, sign, False, i)) < cells.count:
        cell, row = cell_of(&cells, i), cells.start + i
        if not lacks(column, row) and (
                cell[0] == TAG_EMPTY
                or store.compare(column, row, cell, cell - base, sign) == sign):
            store.keep(cell, cell - base, column, row)
        i += 1
    return 0


cdef int keep_extremes(_Store store, const uint8_t* base, Cells cells, Column column,
                       int sign) except -1 nogil:
    """If keys are few, most blocks of values are seen at a glance to beat no key's extreme."""
    cdef Bar bar
    cdef Cells block = cells
    cdef int64_t done = 0, misses = 0
    if cells.rows <= cells.count // 4 and lowest_bar(cells, column, sign, &bar):
        while misses <= cells.count // (4 * GLANCED_AT):
            done = in_best_form(first_block_over, &bar, done, cells.count)
            if done + GLANCED_AT > cells.count:
                break
            block.ids, block.start, block.count = cells.ids + done, cells.start + done, GLANCED_AT
            _keep_extremes(store, base, block, column, sign)
            done, misses = done + GLANCED_AT, misses + 1
    block.ids, block.start, block.count = cells.ids + done, cells.start + done, cells.count - done
    return _keep_extremes(store, base, block, column, sign)


cdef int keep_by_rank(_Store store, const uint8_t* base, Cells cells, Column values, Column ranks,
                      int sign) except -1 nogil:
    """The cells are the ranks'; each value's is the one before. A tie goes to the first or last."""
    cdef int64_t row, i = 0
    cdef uint8_t* cell
    while (i := pass_over(cells, ranks, sign, sign > 0, i)) < cells.count:
        cell, row = cell_of(&cells, i), cells.start + i
        if not (lacks(values, row) or lacks(ranks, row)) and (
                cell[0] == TAG_EMPTY
                or (store.compare(ranks, row, cell, cell - base, 0) >= 0) == (sign > 0)):
            store.keep(cell, cell - base, ranks, row)
            store.keep(cell - sizeof(Number), cell - sizeof(Number) - base, values, row)
        i += 1
    return 0


cdef int keep_ends(_Store store, const uint8_t* base, Cells cells, Column column,
                   bint last) except -1 nogil:
    cdef int64_t i
    cdef uint8_t* cell
    for i in range(cells.count):
        cell = cell_of(&cells, i)
        if (last or cell[0] == TAG_EMPTY) and not lacks(column, cells.start + i):
            store.keep(cell, cell - base, column, cells.start + i)
    return 0
