# Reads many small files into one block, with no Python between one and the next.
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcmp, memmove
from posix.fcntl cimport O_CLOEXEC, O_RDONLY
from posix.fcntl cimport open as open_file
from posix.unistd cimport close, pread


def join_files(Column paths not None, Column sizes not None, bytes head not None):
    require_kind(paths, RAW, RAW)
    require_kind(sizes, INDEX, INDEX)
    cdef int64_t i, count = common_length((paths, sizes)), head_size = len(head)
    cdef Buffer text = Buffer(total(sizes) + count), path = Buffer()
    cdef Column starts = new_column(INT64, count)
    cdef const char* expected = head
    cdef int64_t size
    cdef uint8_t* at
    text.size = 0
    with nogil:
        for i in range(count):
            path.size, size, at = 0, (<uint32_t*>sizes.data)[i], text.data + text.size
            put_value(path, paths, i)
            put_byte(path, 0)
            if (not _read_whole(<const char*>path.data, at, size) or size < head_size
                    or memcmp(at, expected, head_size)):
                break
            size -= head_size
            memmove(at, at + head_size, size)
            at[size] = c"\n"
            starts.push_integer(text.size)
            text.size += size + (size > 0 and at[size - 1] != c"\n")
    return (text, starts) if starts.length == count else None


cdef bint _read_whole(const char* path, uint8_t* out, int64_t size) noexcept nogil:
    cdef int descriptor = open_file(path, O_RDONLY | O_CLOEXEC)
    if descriptor < 0:
        return False
    cdef bint is_whole = pread(descriptor, out, size, 0) == size
    close(descriptor)
    return is_whole
