# Any Python value as bytes. A value in an OBJECT column is a tag byte, and then
#
#     nothing                      None, False, True
#     8 bytes                      an int64 or a double
#     16 bytes                     a Decimal, as a Number
#     a uint32 size, the bytes     a str, a bytes or a pickle
#     a uint32 count, the values   a tuple or a list
#
# so kernels can size, add and print what a Python step emits without the GIL.
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from fastmr._kernels.bits cimport copy_exactly, load_word, low_bits, non_ascii_mask
from fastmr._kernels.number cimport Number, double_from_bits

import sys

cdef extern from "Python.h":
    bint is_ascii "PyUnicode_IS_COMPACT_ASCII"(object)
    const uint8_t* ascii_bytes "(const uint8_t*)PyUnicode_DATA"(object)
    Py_ssize_t ascii_size "PyUnicode_GET_LENGTH"(object)
    object new_str "PyUnicode_New"(Py_ssize_t size, int highest)
    long long int64_of "PyLong_AsLongLongAndOverflow"(object, int* overflow)
    double double_of "PyFloat_AS_DOUBLE"(object)
    int enter_recursion "Py_EnterRecursiveCall"(const char*) except -1
    void leave_recursion "Py_LeaveRecursiveCall"()

cdef object value_pickle = None

cpdef enum Box:
    BOX_NONE
    BOX_FALSE
    BOX_TRUE
    BOX_INT
    BOX_FLOAT
    BOX_DECIMAL
    BOX_STR
    BOX_BYTES
    BOX_PICKLE
    BOX_TUPLE
    BOX_LIST


cdef inline uint32_t box_count(const uint8_t* box) noexcept nogil:
    return <uint32_t>load_word(box + 1)


cdef inline Number box_decimal(const uint8_t* box) noexcept nogil:
    cdef Number number
    memcpy(&number, box + 1, 16)
    return number


cdef const uint8_t* box_end(const uint8_t* box) noexcept nogil:
    cdef uint32_t left
    if box[0] < BOX_STR:
        return box + (1 if box[0] < BOX_INT else 17 if box[0] == BOX_DECIMAL else 9)
    if box[0] < BOX_TUPLE:
        return box + 5 + box_count(box)
    left, box = box_count(box), box + 5
    while left:
        left, box = left - 1, box_end(box)
    return box


cdef inline int _write_box(Column column, Box tag, int64_t count, const void* payload,
                           int64_t size) except -1:
    """Add to the value being built, which runs from starts[length] to ends[length]."""
    cdef int64_t at = column.ends[column.length]
    cdef uint32_t count32 = count
    if count > UINT32_MAX:
        raise OverflowError("a value is limited to 4 GiB")
    column.reserve(1, at - column.starts[column.length] + size + 5)
    column.data[at] = tag
    at += 1
    if tag >= BOX_STR:
        memcpy(column.data + at, &count32, 4)
        at += 4
    copy_exactly(column.data + at, <const uint8_t*>payload, size)
    column.ends[column.length] = at + size
    return 0


cdef inline int _write_bytes_box(Column column, Box tag, bytes payload) except -1:
    cdef int64_t size = PyBytes_GET_SIZE(payload)
    return _write_box(column, tag, size, PyBytes_AS_STRING(payload), size)


cdef int _box(Column column, object value) except -1:
    """Return 1 if Hadoop has no type for some part of the value."""
    cdef int overflow = 0, foreign
    cdef int64_t integer
    cdef double real
    cdef Number number = 0
    if type(value) is int:
        integer = int64_of(value, &overflow)
        if not overflow:
            return _write_box(column, BOX_INT, 0, &integer, 8)
    elif type(value) is str:
        if is_ascii(value):
            return _write_box(column, BOX_STR, ascii_size(value), ascii_bytes(value),
                              ascii_size(value))
        return _write_bytes_box(column, BOX_STR, text_bytes(value))
    elif type(value) is float:
        real = value
        return _write_box(column, BOX_FLOAT, 0, &real, 8)
    elif type(value) is tuple or type(value) is list:
        foreign = type(value) is list
        _write_box(column, BOX_LIST if foreign else BOX_TUPLE, len(value), NULL, 0)
        enter_recursion(" while storing a value")
        try:
            for item in value:
                foreign |= _box(column, item)
        finally:
            leave_recursion()
        return foreign
    elif value is None or value is True or value is False:
        return _write_box(column, BOX_NONE if value is None else BOX_TRUE if value else BOX_FALSE,
                          0, NULL, 0)
    elif type(value) is bytes:
        return _write_bytes_box(column, BOX_BYTES, value)
    elif is_decimal(value) and object_to_number(value, &number):
        return _write_box(column, BOX_DECIMAL, 0, &number, 16)
    elif _is_numpy_scalar(value):
        return _box(column, value.item())
    _write_bytes_box(column, BOX_PICKLE, _pickler().dumps(value))
    return not (isinstance(value, (int, tuple)) or is_decimal(value))


cdef object _pickler():
    """Most jobs never need it, and an import statement is too slow to run for each value."""
    global value_pickle
    if value_pickle is None:
        from fastmr import value_pickle
    return value_pickle


cdef inline object _str_of(const uint8_t* text, int64_t size):
    if size < 2 or size > 64 or non_ascii_mask(text) & low_bits(size):
        return PyUnicode_DecodeUTF8(<const char*>text, size, "surrogateescape")
    made = new_str(size, 127)
    copy_exactly(<uint8_t*>ascii_bytes(made), text, size)
    return made


cdef object _unbox(const uint8_t* box):
    cdef uint32_t left
    cdef const char* payload = <const char*>box + 5
    if box[0] == BOX_INT:
        return <int64_t>load_word(box + 1)
    if box[0] == BOX_STR:
        return _str_of(box + 5, box_count(box))
    if box[0] == BOX_FLOAT:
        return double_from_bits(load_word(box + 1))
    if box[0] < BOX_INT:
        return None if box[0] == BOX_NONE else box[0] == BOX_TRUE
    if box[0] == BOX_DECIMAL:
        return number_to_decimal(box_decimal(box))
    if box[0] == BOX_BYTES:
        return PyBytes_FromStringAndSize(payload, box_count(box))
    if box[0] == BOX_PICKLE:
        return _pickler().loads(PyBytes_FromStringAndSize(payload, box_count(box)))
    cdef list items = []
    cdef const uint8_t* item = box + 5
    for left in range(box_count(box), 0, -1):
        items.append(_unbox(item))
        if left > 1:
            item = box_end(item)
    return items if box[0] == BOX_LIST else tuple(items)


cdef bint _is_instance(object value, str module, str name) except -1:
    # A module that nobody has imported has made no values, and is slow to import. Nor has one that
    # another thread is still importing, and that so lacks the name.
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name, ()))


cdef bint is_decimal(object value) except -1:
    return _is_instance(value, "decimal", "Decimal")


cdef bint _is_numpy_scalar(object value) except -1:
    """Whether it has a Python twin. Of a time in nanoseconds, `item` gives only the count."""
    if not _is_instance(value, "numpy", "generic"):
        return False
    twin = value.item()
    return not (_is_instance(twin, "numpy", "generic")
                or (type(twin) is int and value.dtype.kind in "mM"))


cdef inline bytes text_bytes(object text):
    return str.encode(text, "utf-8", "surrogateescape")
