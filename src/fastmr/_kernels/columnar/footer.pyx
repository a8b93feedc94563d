# Where a Parquet file's row groups and column chunks lie. pyarrow interprets the schema.
# The numbers of the members are those of parquet.thrift.
from libc.stdint cimport int64_t, uint8_t
from libcpp.vector cimport vector

cdef enum:
    FILE_SCHEMA = 2
    FILE_ROW_GROUPS = 4
    FILE_PROPERTIES = 5
    GROUP_COLUMNS = 1
    GROUP_ROWS = 3
    CHUNK_OTHER_FILE = 1
    CHUNK_METADATA = 3
    CHUNK_ENCRYPTION = 8
    META_ENCODINGS = 2
    META_CODEC = 4
    META_UNPACKED_SIZE = 6
    META_SIZE = 7
    META_DATA_OFFSET = 9
    META_DICTIONARY_OFFSET = 11

cdef struct ColumnChunk:
    int64_t start, size, unpacked_size
    int64_t codec      # -1 if the chunk is encrypted, or lies in another file
    int64_t encodings  # a bit for each


def read_footer(const uint8_t[::1] footer not None):
    cdef Bytes source = Bytes(&footer[0], &footer[0] + footer.shape[0], False)
    cdef Member member = Member(0, 0)
    cdef const uint8_t* start
    cdef int item_type
    schema, groups = b"", []
    while next_member(&source, &member):
        start = source.at
        if member.number == FILE_ROW_GROUPS and member.type == WIRE_LIST:
            groups = [_read_group(&source) for _ in range(begin_list(&source, &item_type))]
        else:
            skip_value(&source, member.type)
            if member.number in (FILE_SCHEMA, FILE_PROPERTIES):
                schema += start[:source.at - start]
    if source.is_spent or not schema:
        raise ValueError("its footer is damaged")
    return schema, groups


cdef tuple _read_group(Bytes* source):
    cdef Member member = Member(0, 0)
    cdef vector[ColumnChunk] chunks
    cdef int64_t _
    cdef int64_t numbers[GROUP_ROWS + 1]
    cdef int item_type
    numbers[GROUP_ROWS] = -1
    while next_member(source, &member):
        if member.number == GROUP_COLUMNS and member.type == WIRE_LIST:
            for _ in range(begin_list(source, &item_type)):
                chunks.push_back(_read_chunk(source))
        else:
            keep_integer(source, member, numbers, GROUP_ROWS + 1)
    if not 0 <= numbers[GROUP_ROWS] < 1LL << 40:
        raise ValueError("its footer is damaged")
    return numbers[GROUP_ROWS], (<char*>chunks.data())[:chunks.size() * sizeof(ColumnChunk)]


cdef ColumnChunk _read_chunk(Bytes* source) noexcept nogil:
    cdef Member member = Member(0, 0)
    cdef ColumnChunk chunk = ColumnChunk(0, 0, 0, -1, 0)
    cdef bint is_foreign = False
    while next_member(source, &member):
        if member.number == CHUNK_METADATA and member.type == WIRE_STRUCT:
            chunk = _read_chunk_metadata(source)
        else:
            is_foreign |= member.number in (CHUNK_OTHER_FILE, CHUNK_ENCRYPTION)
            skip_value(source, member.type)
    if is_foreign:
        chunk.codec = -1
    return chunk


cdef ColumnChunk _read_chunk_metadata(Bytes* source) noexcept nogil:
    cdef Member member = Member(0, 0)
    cdef int64_t _, start, encodings = 0
    cdef int64_t numbers[META_DICTIONARY_OFFSET + 1]
    cdef int item_type
    for _ in range(META_DICTIONARY_OFFSET + 1):
        numbers[_] = -1
    while next_member(source, &member):
        if member.number == META_ENCODINGS and member.type == WIRE_LIST:
            for _ in range(begin_list(source, &item_type)):
                encodings |= 1LL << min(<unsigned long long>read_integer(source), 62)
        else:
            keep_integer(source, member, numbers, META_DICTIONARY_OFFSET + 1)
    start = numbers[META_DATA_OFFSET]
    if 0 < numbers[META_DICTIONARY_OFFSET] < start:  # Some writers put a 0 for none.
        start = numbers[META_DICTIONARY_OFFSET]
    return ColumnChunk(start, numbers[META_SIZE], numbers[META_UNPACKED_SIZE], numbers[META_CODEC],
                       encodings)
