# Thrift's compact protocol, in which Parquet writes its footer and the header of each page.
#
# A reader that meets the end of its bytes, or nonsense, is marked as spent and gives zeros from
# then on. So callers check once, when they have finished.
from libc.stdint cimport int64_t, uint8_t, uint64_t

cdef enum:
    DEEPEST_STRUCT = 32

cdef enum WireType:
    WIRE_STOP, WIRE_TRUE, WIRE_FALSE, WIRE_BYTE, WIRE_I16, WIRE_I32, WIRE_I64, WIRE_DOUBLE
    WIRE_BINARY, WIRE_LIST, WIRE_SET, WIRE_MAP, WIRE_STRUCT, WIRE_UUID

cdef struct Bytes:
    const uint8_t* at
    const uint8_t* end
    bint is_spent

cdef struct Member:  # of a struct
    int64_t number
    int type


cdef inline const uint8_t* pass_bytes(Bytes* source, uint64_t count) noexcept nogil:
    """Return where they start."""
    cdef const uint8_t* start = source.at
    if count > <uint64_t>(source.end - start):
        source.at, source.is_spent = source.end, True
    else:
        source.at += count
    return start


cdef inline uint8_t read_byte(Bytes* source) noexcept nogil:
    cdef const uint8_t* byte = pass_bytes(source, 1)
    return 0 if source.is_spent else byte[0]


cdef inline uint64_t read_varint(Bytes* source) noexcept nogil:
    cdef uint64_t byte = 0x80, value = 0
    cdef int shift = 0
    while byte & 0x80 and shift < 64:
        byte = read_byte(source)
        value |= (byte & 0x7F) << shift
        shift += 7
    return value


cdef inline int64_t read_integer(Bytes* source) noexcept nogil:
    cdef uint64_t zigzag = read_varint(source)
    return zigzag >> 1 ^ -(zigzag & 1)


cdef inline bint next_member(Bytes* source, Member* member) noexcept nogil:
    """Start with the number 0. Return False at the end of the struct."""
    cdef uint8_t head = read_byte(source)
    member.type = head & 15
    if member.type == WIRE_STOP:
        return False
    member.number = member.number + (head >> 4) if head >> 4 else <short>read_integer(source)
    return True


cdef int64_t begin_list(Bytes* source, int* item_type) noexcept nogil:
    cdef uint8_t head = read_byte(source)
    cdef uint64_t count = head >> 4 if head >> 4 < 15 else read_varint(source)
    item_type[0] = WIRE_BYTE if head & 15 <= WIRE_FALSE else head & 15
    if count > <uint64_t>(source.end - source.at):  # Every item takes a byte or more.
        pass_bytes(source, count)
        return 0
    return count


cdef void skip_value(Bytes* source, int type, int depth=0) noexcept nogil:
    cdef Member member = Member(0, 0)
    cdef int64_t _
    if depth > DEEPEST_STRUCT or type == WIRE_MAP or type > WIRE_UUID:  # Parquet has no maps.
        source.at, source.is_spent = source.end, True
    elif WIRE_I16 <= type <= WIRE_I64:
        read_varint(source)
    elif type == WIRE_BINARY:
        pass_bytes(source, read_varint(source))
    elif type == WIRE_LIST or type == WIRE_SET:
        for _ in range(begin_list(source, &member.type)):
            skip_value(source, member.type, depth + 1)
    elif type == WIRE_STRUCT:
        while next_member(source, &member):
            skip_value(source, member.type, depth + 1)
    elif type > WIRE_FALSE:
        pass_bytes(source, 1 if type == WIRE_BYTE else 8 if type == WIRE_DOUBLE else 16)


cdef void read_integers(Bytes* source, int64_t* by_number, int count) noexcept nogil:
    """Read a struct, and keep its integers and truth values whose numbers are below `count`."""
    cdef Member member = Member(0, 0)
    while next_member(source, &member):
        keep_integer(source, member, by_number, count)


cdef inline void keep_integer(Bytes* source, Member member, int64_t* by_number,
                              int count) noexcept nogil:
    if not 0 <= member.number < count:
        skip_value(source, member.type)
    elif WIRE_I16 <= member.type <= WIRE_I64:
        by_number[member.number] = read_integer(source)
    elif member.type <= WIRE_FALSE:
        by_number[member.number] = member.type == WIRE_TRUE
    else:
        skip_value(source, member.type)
