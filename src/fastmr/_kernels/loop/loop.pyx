# A worker's loop: take a piece, and push each chunk that its feed gives through the operators.
#
# It takes the GIL to open another file, to report twenty times a second, and to return whatever an
# operator has put in `ready`. With a native feed and sink, that is all.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t
from libcpp.atomic cimport atomic
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

cdef extern from "Python.h" nogil:
    Py_ssize_t list_size "PyList_GET_SIZE"(object)

cdef enum:
    REPORT_MILLISECONDS = 50

cdef struct Piece:
    int64_t source, start, length


@cython.final
cdef class Pieces:
    cdef readonly tuple splits
    cdef public bint is_stopped
    cdef Buffer held
    cdef atomic[int64_t] taken

    def __init__(self, splits):
        self.splits = tuple(splits)
        self.held = Buffer(sizeof(Piece) * len(self.splits))
        self.taken.store(0)
        for i, split in enumerate(self.splits):
            (<Piece*>self.held.data)[i] = Piece(split.source, split.start, split.length)

    @property
    def are_all_taken(self):
        return self.is_stopped or self.taken.load() >= len(self.splits)

    cdef const Piece* take(self) noexcept nogil:
        if self.is_stopped:  # Asked first, so that no piece before a faulty one is left out.
            return NULL
        cdef int64_t at = sizeof(Piece) * self.taken.fetch_add(1)
        if at >= self.held.size:
            return NULL
        return <Piece*>(self.held.data + at)


@cython.final
cdef class BatchFeed(Feed):
    """Rows that Python reads."""
    cdef object batches, locate
    cdef tuple columns
    cdef bint has_begun

    def __init__(self, batches):
        self.batches = iter(batches)

    cdef int begin(self, int64_t start, int64_t length) except -1 nogil:
        cdef bint is_first = not self.has_begun
        self.has_begun = True
        return is_first

    cdef int next_chunk(self, Chunk* chunk) except -1 nogil:
        with gil:
            self.columns = self.locate = None
            batch = next(self.batches, None)
            if batch is None:
                return 0
            self.columns, self.locate = fill_chunk(chunk, batch[0], batch[1]), batch[2]
        return 1

    cdef tuple lend(self):
        return self.locate, None

    def close(self):
        if hasattr(self.batches, "close"):
            self.batches.close()


@cython.final
cdef class Loop:
    cdef Pieces pieces
    cdef object open_feed, report
    cdef Operator head
    cdef list ready
    cdef Feed feed
    cdef const Piece* piece
    cdef bint is_reading, has_ended
    cdef int64_t unreported, report_time

    def __init__(self, Pieces pieces not None, open_feed, operators, list ready not None,
                 report=None):
        self.pieces, self.open_feed, self.ready, self.report = pieces, open_feed, ready, report
        self.head = chained(operators)
        self.report_time = _milliseconds() + REPORT_MILLISECONDS

    @property
    def position(self):
        return -1 if self.piece == NULL else self.piece - <Piece*>self.pieces.held.data

    def __iter__(self):
        return self

    def __next__(self):
        if not self.ready and not self.has_ended:
            with nogil:
                self._run()
            self._report()
            if self.has_ended:
                self._close_feed()
                finish_all(self.head)
                self.head = None
        if not self.ready:
            raise StopIteration
        return self.ready.pop(0)

    def close(self):
        cdef Operator step = self.head
        self.head, self.has_ended = None, True
        while step is not None:
            step.abort()
            step = step.following
        self._close_feed()

    cdef _close_feed(self):
        feed, self.feed = self.feed, None
        if feed is not None:
            feed.close()

    cdef int _run(self) except -1 nogil:
        cdef Chunk chunk = Chunk(NULL, 0, 0, NULL, NULL, NULL)
        while not list_size(self.ready) and (self.is_reading or self._take_piece()):
            chunk.feed = <PyObject*>self.feed
            if not self.feed.next_chunk(&chunk):
                self.is_reading = False
                self.unreported += self.piece.length
            elif chunk.rows:
                self.head.push(&chunk)
            if _milliseconds() >= self.report_time:
                with gil:
                    self._report()
        return 0

    cdef int _take_piece(self) except -1 nogil:
        cdef const Piece* last = self.piece
        cdef const Piece* piece = self.pieces.take()
        if piece == NULL:
            self.has_ended = True
            return 0
        self.piece = piece
        self.head.begin_piece(piece - <Piece*>self.pieces.held.data)
        if (self.feed is None or piece.source != last.source
                or not self.feed.begin(piece.start, piece.length)):
            with gil:
                self._close_feed()
                self.feed = <Feed?>self.open_feed(self.pieces.splits[self.position])
            self.feed.begin(piece.start, piece.length)
        self.is_reading = True
        return 1

    cdef int _report(self) except -1:
        done, self.unreported = self.unreported, 0
        self.report_time = _milliseconds() + REPORT_MILLISECONDS
        if self.report is not None:  # Running Python code also lets the main thread see Ctrl-C.
            self.report(done, self.has_ended and self.pieces.is_stopped)
        return 0


cdef inline int64_t _milliseconds() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec * 1000 + now.tv_nsec // 1000000
