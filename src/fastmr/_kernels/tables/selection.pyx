# Some rows of a chunk's columns, for an operator to pass on.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint32_t

from fastmr._core cimport Buffer, Column, reused_column, reused_spans

cdef extern from "Python.h" nogil:
    PyObject** list_items "PySequence_Fast_ITEMS"(object)


@cython.final
cdef class _Selection:
    cdef list outputs  # made when the kinds are seen
    cdef Buffer held
    cdef int64_t width

    def __cinit__(self):
        self.outputs, self.held = [], Buffer()

    cdef PyObject** resized(self, int64_t width) except NULL nogil:
        """Room for the columns to pass on, which the caller sets."""
        if width > self.width or self.width == 0:
            with gil:
                self.width = max(width, 1)
                self.outputs = [None] * self.width
                self.held.reserve(sizeof(PyObject*) * self.width)
        return <PyObject**>self.held.data

    cdef int keep(self, int64_t width, const uint32_t* rows, int64_t count) except -1 nogil:
        """Replace the first `width` columns with these rows of them."""
        cdef PyObject** columns = <PyObject**>self.held.data
        cdef PyObject** outputs = list_items(self.outputs)
        cdef int64_t i
        for i in range(width):
            if outputs[i] == <PyObject*>None or (
                    (<Column>outputs[i]).kind != (<Column>columns[i]).kind):
                with gil:
                    kind = (<Column>columns[i]).kind
                    self.outputs[i] = (reused_column(kind) if (<Column>columns[i]).width
                                       else reused_spans(kind))
            (<Column>outputs[i]).select(<Column>columns[i], rows, count)
            columns[i] = outputs[i]
        return 0
