# Finding records in a file's bytes, and laying them out again.
#
# A SequenceFile's record:  int32 key size + value size | int32 key size | key | value
# Its sync mark:            int32 -1                    | the file's 16-byte marker
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcmp, memcpy

from fastmr._core cimport Buffer, Column, Kind, new_spans
from fastmr._kernels.bits cimport copy_bytes, prefetch, unlikely

cdef enum:
    SYNC_SIZE = 20
    RECORD_HEAD = 8
    SYNC_INTERVAL = 102400


cdef int expect_sync(bytes sync) except -1:
    if len(sync) != SYNC_SIZE:
        raise ValueError(f"a sync mark has {SYNC_SIZE} bytes, not {len(sync)}")
    return 0


cdef struct Found:
    int64_t size    # of the whole records
    int64_t needed  # from there to read on, or 0 at the sync mark that ends the range
    const char* fault


cdef Found list_records(Buffer data, const uint8_t* mark, int64_t stop, Column keys, Kind key_kind,
                        Column values, Kind value_kind) noexcept nogil:
    """Each record's place depends on the last one's, and the wait leaves time to take the count
    off a side whose kind is text or bytes. Any other side is listed whole."""
    cdef const uint8_t* text = data.data
    cdef int64_t* key_starts = keys.starts
    cdef int64_t* key_ends = keys.ends
    cdef int64_t* value_starts = values.starts
    cdef int64_t* value_ends = values.ends
    cdef int64_t size, key_size, key, value, at = 0, rows = 0, end = data.size
    cdef Found found = Found(0, RECORD_HEAD, NULL)
    while at + RECORD_HEAD <= end:
        prefetch(text + at + 512)
        size, key_size = read_signed(text + at, 4), read_signed(text + at + 4, 4)
        if unlikely(not 0 <= key_size <= size <= end - at - RECORD_HEAD):
            if size != -1:
                found.needed = RECORD_HEAD + size
                if not 0 <= key_size <= size:
                    found.fault = "a record has an impossible length"
            elif at + SYNC_SIZE > end:
                found.needed = SYNC_SIZE
            elif memcmp(text + at, mark, SYNC_SIZE):
                found.fault = "a sync mark is not the one in the header"
            elif at >= stop:
                found.needed = 0
            else:
                at += SYNC_SIZE
                continue
            break
        key, value = at + RECORD_HEAD, at + RECORD_HEAD + key_size
        at = key + size
        key_ends[rows], value_ends[rows] = value, at
        if key_kind <= Kind.BINARY:
            key = after_count(text, key, value, key_kind)
        if value_kind <= Kind.BINARY:
            value = after_count(text, value, at, value_kind)
        if unlikely(key | value < 0):
            found.fault = "a count of bytes is wrong"
            break
        key_starts[rows], value_starts[rows] = key, value
        rows += 1
    keys.length = values.length = rows
    found.size = at
    return found


def find_records(Buffer data not None, bytes sync not None, int64_t stop):
    expect_sync(sync)
    cdef const uint8_t* mark = sync
    cdef Column keys = new_spans(Kind.RAW, data, data.size // RECORD_HEAD)
    cdef Column values = new_spans(Kind.RAW, data, keys.length)
    cdef Found found
    with nogil:
        found = list_records(data, mark, stop, keys, Kind.OBJECT, values, Kind.OBJECT)
    if found.fault:
        raise Malformed(found.fault.decode(), found.size)
    return keys, values, found.size, found.needed


def frame_records(Column keys not None, Column values not None, bytes sync not None,
                  int64_t unsynced):
    expect_sync(sync)
    expect_bytes(keys)
    expect_bytes(values)
    cdef int64_t row, key_size, value_size, rows = min(keys.length, values.length)
    cdef int64_t size = keys.value_bytes(0, rows) + values.value_bytes(0, rows) + RECORD_HEAD * rows
    cdef Buffer out = Buffer(size + SYNC_SIZE * (1 + size // SYNC_INTERVAL))
    cdef const uint8_t* mark = sync
    cdef uint8_t* at = out.data
    with nogil:
        for row in range(rows):
            if unlikely(unsynced >= SYNC_INTERVAL):
                memcpy(at, mark, SYNC_SIZE)
                at, unsynced = at + SYNC_SIZE, 0
            key_size = keys.ends[row] - keys.starts[row]
            value_size = values.ends[row] - values.starts[row]
            at = write_signed(write_signed(at, key_size + value_size, 4), key_size, 4)
            copy_bytes(at, keys.data + keys.starts[row], key_size)
            copy_bytes(at + key_size, values.data + values.starts[row], value_size)
            at += key_size + value_size
            unsynced += RECORD_HEAD + key_size + value_size
    out.size = at - out.data
    return out, unsynced


def cut_by_lengths(Buffer data not None, Buffer lengths not None, int64_t count):
    if not 0 <= count <= lengths.size:
        raise Malformed("a block has an impossible number of records", 0)
    cdef Column out = new_spans(Kind.RAW, data, count)
    cdef int64_t row = 0, size = 0, read = 0, at = 0
    with nogil:
        while row < count and read < lengths.size:
            read += read_vint(lengths.data + read, lengths.size - read, &size)
            if not 0 <= size <= data.size - at:
                break
            out.starts[row], out.ends[row] = at, at + size
            at, row = at + size, row + 1
    if row != count or read != lengths.size or at != data.size:
        raise Malformed("a block's lengths do not match its records", 0)
    return out


def lengths_of(Column column not None):
    expect_bytes(column)
    cdef Buffer out = Buffer(LONGEST_VINT * column.length)
    cdef uint8_t* at = out.data
    cdef int64_t row
    with nogil:
        for row in range(column.length):
            at = write_vint(at, column.ends[row] - column.starts[row])
    out.size = at - out.data
    return out


def fixed_field(Buffer data not None, int64_t record_size, int64_t start, int64_t stop, Kind kind):
    if not 0 <= start <= stop <= record_size or record_size == 0 or kind > Kind.BINARY:
        raise ValueError(f"records of {record_size} bytes have no field from {start} to {stop}")
    cdef Column out = new_spans(kind, data, data.size // record_size)
    cdef int64_t row
    with nogil:
        for row in range(out.length):
            out.starts[row], out.ends[row] = row * record_size + start, row * record_size + stop
    return out


def interleave(Column keys not None, Column values not None):
    expect_bytes(keys)
    expect_bytes(values)
    cdef int64_t row, size, rows = min(keys.length, values.length)
    cdef Buffer out = Buffer(keys.value_bytes(0, rows) + values.value_bytes(0, rows))
    cdef uint8_t* at = out.data
    with nogil:
        for row in range(rows):
            size = keys.ends[row] - keys.starts[row]
            copy_bytes(at, keys.data + keys.starts[row], size)
            at += size
            size = values.ends[row] - values.starts[row]
            copy_bytes(at, values.data + values.starts[row], size)
            at += size
    return out


def place_records(Column key_sizes not None, Column value_sizes not None, int64_t size,
                  int64_t synced):
    if not key_sizes.kind == value_sizes.kind == Kind.INDEX:
        raise TypeError("sizes must be INDEX columns")
    cdef int64_t row
    cdef list marks = []
    for row in range(min(key_sizes.length, value_sizes.length)):
        if unlikely(size - synced >= SYNC_INTERVAL):
            marks.append((size, row))
            synced = size = size + SYNC_SIZE
        size += RECORD_HEAD + (<uint32_t*>key_sizes.data)[row] + (<uint32_t*>value_sizes.data)[row]
    return marks, size, synced
