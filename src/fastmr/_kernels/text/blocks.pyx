# Reads a file as scans of whole records, from any offset.
#
# One small buffer is filled again and again, so that all that works on it finds it in the cache.
# Once Python has been lent a block, the next gets a buffer of its own, and a larger one.
cimport cython
from libc.stdint cimport int64_t
from posix.unistd cimport pread

cdef enum:
    TAIL_BYTES = 4096  # Read this far past a piece's end, for the rest of its last record.
    MARGIN = 256  # Left for the next block, so that a block shows whether more records follow it.


@cython.final
cdef class Blocks:
    cdef object file, scanner
    cdef int descriptor
    cdef int64_t file_size, own_bytes, lent_bytes, longest_record
    cdef Scan scan
    cdef int64_t offset     # in the file, of the scan's text
    cdef int64_t following  # where the record after the scan's last begins
    cdef int64_t last_start
    cdef bint is_lent, is_final, has_ended

    def __init__(self, file, scanner):
        self.file, self.scanner = file, scanner
        self.descriptor, self.file_size = file.descriptor, file.file.size
        self.own_bytes, self.lent_bytes = file.block_bytes
        self.longest_record = file.longest_record
        self.scan = scanner(Buffer(), 0, 0, True)
        self.has_ended = True

    def seek(self, int64_t offset, int64_t last_start):
        self.move_to(offset, last_start)
        return self

    def __iter__(self):
        return self

    def __next__(self):
        cdef bint has_block
        with nogil:
            has_block = self.advance()
        if not has_block:
            raise StopIteration
        return self.lend()

    cdef tuple lend(self):
        self.is_lent = True
        return self.scan, self.offset

    cdef inline void move_to(self, int64_t offset, int64_t last_start) noexcept nogil:
        """Next come the records that begin from `offset` up to and including `last_start`."""
        self.following, self.last_start, self.has_ended = offset, last_start, False

    cdef int advance(self) except -1 nogil:
        cdef int64_t last_start, usual = self.lent_bytes if self.is_lent else self.own_bytes
        cdef int64_t size = min(usual, self.last_start - self.following + TAIL_BYTES)
        while self.following <= self.last_start and not self.has_ended:
            self.read(self.following, size)
            size, last_start = self.scan.text.size, self.last_start - self.following
            if not self.is_final:
                last_start = min(last_start, max(size - MARGIN, 0))
            self.scan.run(0, last_start, self.is_final, False)
            self.has_ended = self.is_final and self.scan.consumed in (0, size)
            if self.scan.consumed:
                self.following += self.scan.consumed
                return 1
            if (self.is_final and self.scan.found.ends_in_quotes) or size > self.longest_record:
                with gil:
                    raise self.file.unfinished(self.lend(), self.is_final)
            size = min(4 * size, self.longest_record + 1)
        return 0

    cdef int read(self, int64_t offset, int64_t size) except -1 nogil:
        """Fill the scan's text."""
        if self.is_lent:
            with gil:
                self.scan, self.is_lent = self.scanner(Buffer(), 0, 0, True), False
        if not self._read_natively(offset, size):  # Python reads the rest, and explains a failure.
            with gil:
                self.scan.text, self.is_final = self.file.read(offset, size)
        self.offset = offset
        return 0

    cdef int _read_natively(self, int64_t offset, int64_t size) except -1 nogil:
        if self.descriptor < 0:
            return False
        size = max(0, min(size, self.file_size - offset))
        self.scan.text.reserve(size + 64)
        self.scan.text.size, self.is_final = size, offset + size >= self.file_size
        return pread(self.descriptor, self.scan.text.data, size, offset) == size
