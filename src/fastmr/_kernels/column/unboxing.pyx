# A column of Python values as plainer columns, without making the values.
from libc.stdint cimport int64_t, uint8_t

from fastmr._kernels.bits cimport load_word
from fastmr._kernels.number cimport Number, double_from_bits, make_number, wrap_double


def tuple_item(Column tuples not None, int64_t position):
    require_kind(tuples, OBJECT, OBJECT)
    cdef Column items = spans_within(tuples, OBJECT, tuples.length)
    cdef const uint8_t* box
    cdef int64_t row, _
    for row in range(tuples.length):
        box = tuples.data + tuples.starts[row]
        if box[0] == BOX_TUPLE and 0 <= position < box_count(box):
            box += 5
            for _ in range(position):
                box = box_end(box)
        elif box[0] == BOX_PICKLE and isinstance(_unbox(box), tuple):  # A named tuple.
            plain = [tuple(each) if isinstance(each, tuple) else each for each in tuples.to_list()]
            return tuple_item(Column.of(OBJECT, plain), position)
        elif box[0] != BOX_NONE:
            return None, row
        items.starts[row], items.ends[row] = box - tuples.data, box_end(box) - tuples.data
    return items, -1


def holds_pickles(Column objects not None):
    cdef int64_t row
    require_kind(objects, OBJECT, OBJECT)
    for row in range(objects.length):
        if not objects.is_missing(row) and objects.data[objects.starts[row]] == BOX_PICKLE:
            return True
    return False


cdef bint _is_number(object value) except -1:
    return value.is_finite() if is_decimal(value) else kind_of(value) in (INT64, FLOAT64)


cdef inline Number box_number(const uint8_t* box) noexcept nogil:
    """The number in an int's, a float's or a Decimal's box. Any other gives an empty cell."""
    if box[0] == BOX_INT:
        return make_number(<int64_t>load_word(box + 1), 0)
    if box[0] == BOX_FLOAT:
        return wrap_double(double_from_bits(load_word(box + 1)))
    return box_decimal(box) if box[0] == BOX_DECIMAL else 0


cdef double number_as_double(Column column, int64_t row) except? -1 nogil:
    """For a column of numbers of any kind."""
    cdef Number number = (box_number(column.data + column.starts[row]) if column.kind == OBJECT
                          else number_at(column, row))
    if number:
        return number_to_double(number)
    with gil:
        return float(exact_context().create_decimal(object_at(column, row)))


def unbox_numbers(Column objects not None):
    require_kind(objects, OBJECT, OBJECT)
    cdef Column numbers = new_column(NUMBER, objects.length)
    cdef const uint8_t* box
    cdef int64_t row
    cdef bint wide = False
    for row in range(objects.length):
        box = objects.data + objects.starts[row]
        if box[0] == BOX_NONE or objects.is_missing(row):
            numbers.push_missing()
        elif BOX_INT <= box[0] <= BOX_DECIMAL:
            numbers.push_number(box_number(box))
        elif box[0] < BOX_INT:
            numbers.push_number(make_number(box[0] == BOX_TRUE, 0))
        elif box[0] == BOX_PICKLE and _is_number(_unbox(box)):
            numbers.push_number(make_number(0, 0))
            wide = True
        else:
            return None, row
    return objects.with_validity(numbers.validity) if wide else numbers, -1


def tuple_length(Column objects not None):
    require_kind(objects, OBJECT, OBJECT)
    cdef const uint8_t* box
    cdef int64_t row, length = 0
    for row in range(objects.length):
        box = objects.data + objects.starts[row]
        if box[0] != BOX_TUPLE or (row and box_count(box) != length):
            return 0
        length = box_count(box)
    return length


def unbox_alike(Column objects not None):
    require_kind(objects, OBJECT, OBJECT)
    cdef const uint8_t* box
    cdef int64_t row, tags = 0
    for row in range(objects.length):
        tags |= 1 << objects.data[objects.starts[row]]
    tags &= ~(1 << <int>BOX_NONE)
    if tags not in (1 << <int>BOX_STR, 1 << <int>BOX_INT, 1 << <int>BOX_FLOAT):
        return None
    cdef Column plain = new_column(TEXT if tags == 1 << <int>BOX_STR else
                                   INT64 if tags == 1 << <int>BOX_INT else FLOAT64, objects.length)
    for row in range(objects.length):
        box = objects.data + objects.starts[row]
        if box[0] == BOX_NONE or objects.is_missing(row):
            plain.push_missing()
        elif box[0] == BOX_STR:
            plain.push_bytes(box + 5, box_count(box))
        else:  # A double's bits are copied as they are.
            plain.push_integer(<int64_t>load_word(box + 1))
    return plain
