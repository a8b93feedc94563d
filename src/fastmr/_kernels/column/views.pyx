# Python's buffer protocol, both ways: a column's memory as a memoryview, and a view's address.
cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int64_t, uint8_t


@cython.final
@cython.no_gc
cdef class _Exporter:
    """Shows some of a column's memory through the buffer protocol."""
    cdef Column column
    cdef uint8_t* data
    cdef Py_ssize_t count, itemsize
    cdef bytes format

    def __getbuffer__(self, Py_buffer* view, int flags):
        view.obj, view.buf, view.len = self, self.data, self.count * self.itemsize
        view.readonly, view.ndim, view.itemsize = False, 1, self.itemsize
        view.format, view.shape, view.strides = self.format, &self.count, &self.itemsize
        view.suboffsets = NULL
        view.internal = NULL


cdef object _view(Column column, void* data, int64_t count, int itemsize, bytes format):
    cdef _Exporter exporter = _Exporter.__new__(_Exporter)
    exporter.column, exporter.data = column, <uint8_t*>data
    exporter.count, exporter.itemsize, exporter.format = count, itemsize, format
    return memoryview(exporter)


cdef uint8_t* _address(object view) except? NULL:
    cdef Py_buffer raw
    PyObject_GetBuffer(view, &raw, PyBUF_C_CONTIGUOUS)
    cdef uint8_t* address = <uint8_t*>raw.buf
    PyBuffer_Release(&raw)
    return address
