# The steps of a worker's loop, and the sources of its rows.
#
# An operator's `push` takes a chunk, without the GIL, and passes any number of chunks on. The last
# operator is the sink. Each belongs to one thread. Making a column needs the GIL, so an operator
# makes its output columns once, with `reused_column`, and fills them again for each chunk.
#
# For what it cannot do natively, an operator takes the GIL. It may call Python for a single row,
# and raise; `locator_of` says where a row came from. Or it hands the whole chunk to `receive`, by
# calling `Operator.push(self, chunk)`. An operator that is written in Python has only `receive`.
#
# Kinds can differ from one chunk to the next: a NUMBER column comes as OBJECT if one of its values
# is too wide for a cell. No chunk is empty.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy

# For rows whose places nothing will ask for.
cdef const uint32_t* UNKNOWN_ORIGINS = <const uint32_t*>-1


cdef class Feed:
    cdef int begin(self, int64_t start, int64_t length) except -1 nogil:
        """Turn to a piece of the same source, or return 0 if that needs another feed."""
        return 0

    cdef int next_chunk(self, Chunk* chunk) except -1 nogil:
        """Set the chunk's columns, width and rows, or return 0 at the end of the piece."""
        return 0

    cdef tuple lend(self):
        """A `locate` for the chunk in hand, and any Buffer that its text lies in. Both last."""
        raise NotImplementedError

    def close(self):
        pass


@cython.final
cdef class _Sent(Feed):
    cdef object columns, locate

    cdef tuple lend(self):
        return self.locate, None


cdef class Operator:
    cdef int begin_piece(self, int64_t position) except -1 nogil:
        """The chunks that follow are of this piece. They are counted from 0, in input order."""
        return 0 if self.following is None else self.following.begin_piece(position)

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        with gil:
            self.receive(columns_of(chunk), chunk.rows, locator_of(chunk))
        return 0

    cdef int pass_on(self, const Chunk* parent, PyObject** columns, int64_t width, int64_t rows,
                     const uint32_t* origins) except -1 nogil:
        cdef Chunk chunk = Chunk(columns, width, rows, parent, origins, NULL)
        if self.following is None:
            with gil:
                raise ValueError(f"{self!r} has no operator to pass its rows to")
        return self.following.push(&chunk) if rows else 0

    def receive(self, columns, rows, locate):
        raise NotImplementedError

    def send(self, columns, int64_t rows, locate=None):
        cdef _Sent feed = _Sent.__new__(_Sent)
        cdef Chunk chunk = Chunk(NULL, 0, 0, NULL, NULL, <PyObject*>feed)
        feed.columns, feed.locate = fill_chunk(&chunk, columns, rows), locate
        if rows:
            with nogil:
                self.push(&chunk)

    def finish(self):
        pass

    def abort(self):
        pass


cpdef Operator chained(operators):
    cdef Operator first = None, step
    for step in reversed(operators):
        if first is not None:
            step.following = first
        first = step
    if first is None:
        raise ValueError("expected at least one operator")
    return first


cpdef finish_all(Operator step):
    while step is not None:
        step.finish()
        step = step.following


cdef tuple fill_chunk(Chunk* chunk, columns, int64_t rows):
    """Point the chunk at columns that Python has made. The caller must hold what is returned."""
    cdef tuple given = tuple(columns)
    if given and common_length(given) != rows:
        raise ValueError(f"expected {rows} rows")
    chunk.columns, chunk.width, chunk.rows = tuple_items(given), len(given), rows
    return given


cdef int require_width(const Chunk* chunk, int64_t least) except -1 nogil:
    if chunk.width < least:
        with gil:
            raise ValueError(f"expected at least {least} columns, got {chunk.width}")
    return 0


cdef tuple _lent_by_feed(const Chunk* chunk):
    while chunk.parent:
        chunk = chunk.parent
    return (<Feed>chunk.feed).lend()


cdef object locator_of(const Chunk* chunk):
    """A function from one of the chunk's rows to its Place, or None. It outlasts the chunk."""
    cdef Column origins
    if chunk.origins == UNKNOWN_ORIGINS:
        return None
    locate = locator_of(chunk.parent) if chunk.parent else _lent_by_feed(chunk)[0]
    if locate is None or chunk.origins == NULL:
        return locate
    origins = filled_column(INDEX, chunk.rows)
    memcpy(origins.data, chunk.origins, 4 * chunk.rows)
    return _through(locate, origins)


def _through(locate, origins):
    return lambda row: locate(origins[row])


cdef list columns_of(const Chunk* chunk):
    """The chunk's columns, in a form that may be kept."""
    cdef Buffer text = _lent_by_feed(chunk)[1]
    cdef int64_t i
    return [_kept(<Column>chunk.columns[i], text) for i in range(chunk.width)]


cdef Column _kept(Column column, Buffer text):
    cdef int64_t rows = column.length
    cdef Column copy
    if not column.is_reused:
        return column
    if column.width or text is None or column.data != text.data:
        copy = new_column(column.kind, rows)
        with nogil:
            copy.extend(column, 0, rows)
        return copy
    copy = new_spans(column.kind, text, rows)
    copy.whole_lines = column.whole_lines
    with nogil:
        memcpy(copy.starts, column.starts, 8 * rows)
        memcpy(copy.ends, column.ends, 8 * rows)
        if column.valid:
            copy.mark_missing(0)
            memcpy(copy.valid, column.valid, rows)
    return copy
