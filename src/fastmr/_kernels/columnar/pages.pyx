# The pages of a Parquet column chunk: finding them in the file, and unpacking them.
from libc.stdint cimport INT32_MAX, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy
from posix.unistd cimport pread

from fastmr._core cimport Buffer

cdef enum:
    HEADER_BYTES = 1024  # Enough for most. Statistics can make one far longer.
    LONGEST_HEADER = 16 << 20
    # Kinds of page, encodings, and the numbers of members, as in parquet.thrift.
    DATA_PAGE = 0
    DICTIONARY_PAGE = 2
    DATA_PAGE_2 = 3
    PLAIN = 0
    PLAIN_DICTIONARY = 2
    RLE = 3
    RLE_DICTIONARY = 8
    FIRST_DETAILS = 5
    LAST_DETAILS = 8

cdef int64_t NO_CHECKSUM = 1LL << 32

cdef struct Page:
    int64_t kind, start, size, unpacked_size, checksum
    int64_t count, encoding
    int64_t level_encoding  # in version 1, whose levels are compressed with the values
    int64_t level_bytes     # in version 2, whose levels come first and are not
    bint is_compressed


cdef Page _read_header(Bytes* source) noexcept nogil:
    cdef Member member = Member(0, 0)
    cdef int64_t head[5]
    cdef int64_t details[8]
    head[:] = [0, -1, -1, -1, NO_CHECKSUM]
    details[:] = [0, 0, 0, 0, 0, 0, 0, True]
    while next_member(source, &member):
        if FIRST_DETAILS <= member.number <= LAST_DETAILS and member.type == WIRE_STRUCT:
            read_integers(source, details, 8)
        else:
            keep_integer(source, member, head, 5)
    if head[1] == DATA_PAGE_2:  # Only nested columns, which are not read here, repeat.
        return Page(head[1], 0, head[3], head[2], head[4], details[1], details[4], RLE,
                    -1 if details[6] else details[5], details[7])
    return Page(head[1], 0, head[3], head[2], head[4], details[1], details[2], details[3], 0, True)


cdef class _PageReader(Cursor):
    cdef object read_into, unpack
    cdef int descriptor        # of a local file, or -1
    cdef int64_t next_page, chunk_end, file_size, read_ahead
    cdef Buffer window         # some of the file
    cdef int64_t window_start

    cdef const uint8_t* _fetch(self, int64_t start, int64_t size) except NULL nogil:
        if not self.window_start <= start <= start + size <= self.window_start + self.window.size:
            self.window.size = 0
            size = max(size, min(size + self.read_ahead, self.chunk_end - start))
            self.window.reserve(size)
            self.window_start, self.window.size = start, size
            if self.descriptor < 0 or pread(self.descriptor, self.window.data, size, start) < size:
                with gil:  # This tries again, and knows what to say if it fails.
                    if self.read_into(memoryview(self.window), start) < size:
                        self.fail("the file ends too early")
        return self.window.data + (start - self.window_start)

    cdef int find_page(self, Page* page) except -1 nogil:
        """Read the next page's header, or return 0 after the last."""
        cdef int64_t size = HEADER_BYTES // 8, left = self.file_size - self.next_page
        cdef Bytes source = Bytes(NULL, NULL, True)
        cdef const uint8_t* start = NULL
        if self.next_page >= self.chunk_end:
            return 0
        while source.is_spent:
            if size >= min(8 * left, LONGEST_HEADER) and start:
                self.fail("the header of a page is damaged")
            size *= 8
            start = self._fetch(self.next_page, min(size, left))
            source = Bytes(start, start + min(size, left), False)
            page[0] = _read_header(&source)
        page.start = self.next_page + (source.at - start)
        if not (0 <= page.level_bytes <= page.size <= self.file_size - page.start
                and page.level_bytes <= page.unpacked_size <= INT32_MAX
                and 0 <= page.count <= INT32_MAX):
            self.fail("the header of a page is damaged")
        self.next_page = page.start + page.size
        return 1

    cdef int load(self, const Page* page, Buffer out) except -1 nogil:
        cdef const uint8_t* stored = self._fetch(page.start, page.size)
        cdef int64_t as_is = page.level_bytes, size = page.unpacked_size
        if page.checksum != NO_CHECKSUM:
            with gil:
                self._verify(stored - self.window.data, page)
        if self.unpack is None or not page.is_compressed or size == as_is:
            as_is = size
        if as_is > page.size:
            self.fail("a page is shorter than its header says")
        out.reserve(size)
        out.size = size
        memcpy(out.data, stored, as_is)
        if as_is < size:
            with gil:
                start = stored - self.window.data
                if self.unpack(memoryview(self.window)[start + as_is:start + page.size],
                               memoryview(out)[as_is:]) != size - as_is:
                    self.fail("a page cannot be decompressed")
        return 0

    cdef int _verify(self, int64_t start, const Page* page) except -1:
        from zlib import crc32

        if crc32(memoryview(self.window)[start:start + page.size]) != <uint32_t>page.checksum:
            self.fail("a page does not match its CRC checksum")
        return 0
