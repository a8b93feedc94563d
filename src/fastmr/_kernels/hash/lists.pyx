# Cells that hold all of a key's values as doubles, for quantiles.
#
# The values lie in blocks that never move. Each begins with a link to the one before it, and holds
# about half as many as all of those together, so that little is wasted however many there are.
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from fastmr._core cimport Column
from fastmr._kernels.bits cimport prefetch, unlikely

cdef enum:
    SMALLEST_BLOCK = 6
    LARGEST_BLOCK = 1 << 11

cdef struct ListBlock:
    ListBlock* earlier
    int64_t room  # The values come next.

cdef struct ListCell:
    double* free
    double* end
    ListBlock* last
    int64_t room  # In all of its blocks.


cdef int _add_block(_Store store, ListCell* cell, int64_t least) except -1 nogil:
    cdef int64_t room = max(least, min(SMALLEST_BLOCK + cell.room // 2, LARGEST_BLOCK))
    cdef ListBlock* block = <ListBlock*>store.allocate(sizeof(ListBlock) + 8 * room)
    block.earlier, block.room = cell.last, room
    cell.free, cell.last = <double*>(block + 1), block
    cell.end = cell.free + room
    cell.room += room
    return 0


cdef int add_to_lists(_Store store, Cells cells, Column column) except -1 nogil:
    cdef const uint8_t* valid = column.valid + cells.start if column.valid else NULL
    cdef double converted[STRIP]
    cdef const double* values = doubles_of(column, cells.start, cells.count, converted)
    cdef ListCell* cell
    cdef int64_t i
    for i in range(cells.count):
        if valid == NULL or valid[i]:
            cell = <ListCell*>cell_of(&cells, i)
            if unlikely(cell.free == cell.end):
                _add_block(store, cell, 0)
            cell.free[0] = values[i]
            cell.free += 1
    return 0


cdef int merge_lists(_Store store, Cells cells, Column lists) except -1 nogil:
    cdef const uint8_t* values
    cdef ListCell* cell
    cdef int64_t i, left, count
    for i in range(cells.count):
        cell, values = <ListCell*>cell_of(&cells, i), lists.data + lists.starts[cells.start + i]
        left = (lists.ends[cells.start + i] - lists.starts[cells.start + i]) // 8
        while left:
            if cell.free == cell.end:
                _add_block(store, cell, left)
            count = min(left, cell.end - cell.free)
            memcpy(cell.free, values, 8 * count)
            cell.free += count
            values, left = values + 8 * count, left - count
    return 0


cdef inline int64_t list_bytes(const ListCell* cell) noexcept nogil:
    return 8 * (cell.room - (cell.end - cell.free))


cdef int copy_lists(Cells cells, Column out) except -1 nogil:
    cdef int64_t i, size = 0
    cdef const ListCell* cell
    cdef const ListBlock* block
    cdef uint8_t* at
    for i in range(cells.count):
        cell = <const ListCell*>cell_of(&cells, i)
        size += list_bytes(cell)
        prefetch(cell.last)
    out.reserve(cells.count, size)
    for i in range(cells.count):
        cell = <const ListCell*>cell_of(&cells, i)
        block, at = cell.last, out.data + out.starts[out.length]
        while block:
            size = 8 * (block.room - (cell.end - cell.free if block == cell.last else 0))
            memcpy(at, block + 1, size)
            at, block = at + size, block.earlier
        out.ends[out.length] = at - out.data
        out.length += 1
    return 0
