# A feed of columns that are stored apart. Each has a cursor, and they all advance together.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from fastmr._core cimport Chunk, Column, Feed, Kind, reused_column, reused_spans

from functools import partial

from fastmr.errors import InputError


cdef Column _reused(Kind kind):
    return reused_spans(kind) if kind <= Kind.OBJECT else reused_column(kind)


cdef class Cursor:
    cdef Column column  # the rows in hand
    cdef str subject    # begins the message of an error

    cdef int64_t available(self) except -1 nogil:
        """How many rows `take` can give at once. It turns to the next array or page if need be."""
        return 0

    cdef int take(self, int64_t rows) except -1 nogil:
        return 0

    cdef int fail(self, const char* reason) except -1 nogil:
        with gil:
            raise InputError(f"{self.subject}: {reason.decode()}")


@cython.final
cdef class ColumnCursor(Cursor):
    cdef object columns
    cdef Column whole
    cdef int64_t at, length

    def __init__(self, columns, str subject not None):
        self.columns, self.subject = iter(columns), subject

    cdef int64_t available(self) except -1 nogil:
        while self.at == self.length:
            with gil:
                self.whole = next(self.columns, None)
                if self.whole is None:
                    return 0
                self.column, self.at, self.length = _reused(self.whole.kind), 0, self.whole.length
        return self.length - self.at

    cdef int take(self, int64_t rows) except -1 nogil:
        self.column.data = self.whole.data + self.at * self.whole.width
        if self.whole.width == 0:
            self.column.starts = self.whole.starts + self.at
            self.column.ends = self.whole.ends + self.at
        if self.whole.valid:
            self.column.valid = self.whole.valid + self.at
        self.column.length = rows
        self.at += rows
        return 0


@cython.final
cdef class CursorFeed(Feed):
    cdef object segments, place
    cdef list held
    cdef vector[PyObject*] cursors, columns
    cdef vector[int] positions
    cdef int64_t chunk_rows, first, following, stop  # The rows in hand are first to following.
    cdef bint has_begun

    def __init__(self, segments, positions, place, int64_t chunk_rows):
        self.segments, self.positions, self.place = segments, positions, place
        self.chunk_rows = max(chunk_rows, 1)
        self.columns.resize(self.positions.size())

    cdef int begin(self, int64_t start, int64_t length) except -1 nogil:
        cdef bint is_first = not self.has_begun
        self.has_begun = True
        return is_first

    cdef int next_chunk(self, Chunk* chunk) except -1 nogil:
        cdef size_t i
        while self.following == self.stop:
            with gil:
                if not self._next_segment():
                    return 0
        cdef int64_t rows = min(self.chunk_rows, self.stop - self.following)
        for i in range(self.cursors.size()):
            rows = min(rows, (<Cursor>self.cursors[i]).available())
            if rows == 0:
                (<Cursor>self.cursors[i]).fail("it has too few rows")
        for i in range(self.cursors.size()):
            (<Cursor>self.cursors[i]).take(rows)
        for i in range(self.positions.size()):
            self.columns[i] = <PyObject*>(<Cursor>self.cursors[self.positions[i]]).column
        self.first, self.following = self.following, self.following + rows
        chunk.columns, chunk.width, chunk.rows = self.columns.data(), self.columns.size(), rows
        return 1

    cdef bint _next_segment(self) except -1:
        self.cursors.clear()
        self.held = None
        for cursors, first, rows in self.segments:
            if rows < 0 or not all([0 <= at < len(cursors) for at in self.positions]):
                raise ValueError("expected a number of rows, and a cursor for each position")
            self.held, self.following, self.stop = list(cursors), first, first + rows
            for cursor in self.held:
                self.cursors.push_back(<PyObject*><Cursor?>cursor)
            return True
        return False

    cdef tuple lend(self):
        return partial(self.place, self.first), None

    def close(self):
        self.cursors.clear()
        self.held, self.stop = None, self.following
        self.segments.close()
