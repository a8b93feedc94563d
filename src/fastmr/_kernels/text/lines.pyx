# Columns as lines: each column is printed by itself, and then the rows are joined.
from libc.stdint cimport int64_t, uint8_t

from fastmr._kernels.bits cimport copy_bytes, equal_mask, low_bits, unlikely

cdef struct Joined:  # a column of text, and what follows each of its values
    const uint8_t* data
    const int64_t* starts
    const int64_t* ends
    const uint8_t* joint
    int64_t joint_size
    const uint8_t* joins  # a byte a row, 0 where the joint is left out; or NULL


cdef Buffer _join(list texts, list joints, list joins, int64_t* row_ends):
    cdef int64_t i, row, size, at = 0, count = len(texts), rows = common_length(tuple(texts))
    cdef Buffer joint, held = Buffer(sizeof(Joined) * count)
    cdef Joined* fields = <Joined*>held.data
    cdef const Joined* field
    cdef Column text
    joints = [Buffer.copy_of(given) for given in joints]
    for i in range(count):
        text, joint = texts[i], joints[i]
        fields[i] = Joined(text.data, text.starts, text.ends, joint.data, joint.size, NULL)
        if joins[i] is not None:
            fields[i].joins = (<Buffer>joins[i]).data
        at += text.value_bytes(0, rows) + joint.size * rows
    cdef Buffer lines = Buffer(at)
    cdef uint8_t* out = lines.data
    at = 0
    with nogil:
        for row in range(rows):
            for i in range(count):
                field = fields + i
                size = field.ends[row] - field.starts[row]
                copy_bytes(out + at, field.data + field.starts[row], size)
                copy_bytes(out + at + size, field.joint, field.joint_size)
                at += size + (0 if unlikely(field.joins != NULL) and not field.joins[row]
                              else field.joint_size)
            if row_ends:
                row_ends[row] = at
    lines.size = at
    return lines


cdef inline bint _would_shift_columns(const uint8_t* text, int64_t size) noexcept nogil:
    while size > 0:
        if equal_mask(text, c"\t", c"\n", c"\r") & low_bits(size):
            return True
        text, size = text + 64, size - 64
    return False


cdef int put_quoted(Buffer out, const uint8_t* text, int64_t size) except -1 nogil:
    """In quotes, if it holds a tab or a line break."""
    cdef int64_t at
    if not _would_shift_columns(text, size):
        return put(out, text, size)
    put_byte(out, c'"')
    for at in range(size):
        put(out, b'"', text[at] == c'"')
        put_byte(out, text[at])
    return put_byte(out, c'"')


cdef Column _quoted(Column column):
    cdef Column text = column.packed()  # So that one look at its bytes usually settles it.
    if not _would_shift_columns(text.data + text.starts[0], text.value_bytes(0, text.length)):
        return text
    cdef Column quoted = new_column(TEXT, text.length)
    cdef Buffer out = quoted.bytes_held
    cdef int64_t row
    with nogil:
        for row in range(text.length):
            put_quoted(out, text.data + text.starts[row], text.ends[row] - text.starts[row])
            quoted.ends[row] = out.size
    quoted.data, quoted.length = out.data, text.length
    return quoted


cdef Buffer _not_none(list side, int64_t rows):
    """A byte for each row, 0 where the side is a Python None."""
    cdef Buffer present = Buffer(rows)
    cdef Column column = side[0] if len(side) == 1 and side[0].kind == OBJECT else None
    cdef int64_t row
    for row in range(rows):
        present.data[row] = (column is None or column.is_missing(row)
                             or column.data[column.starts[row]] != BOX_NONE)
    return present


def format_lines(keys, values, bytes separator=b"\t", bint quoted=False):
    cdef list sides = [side for side in (list(keys), list(values))
                       if side and (len(side) > 1 or side[0].kind != NOTHING)]
    cdef list texts = [], joints = []
    for side in sides:
        texts += [_quoted(printed(column)) if quoted and column.kind <= RAW else printed(column)
                  for column in side]
        joints += [b"\t"] * (len(side) - 1)
        joints.append(b"\n" if side is sides[len(sides) - 1] else separator)
    cdef list joins = [None] * len(texts)
    cdef int64_t row, rows = common_length(tuple(texts))
    cdef Buffer both, either
    if any([len(side) == 1 and side[0].kind == OBJECT for side in sides]):
        both, either = _not_none(sides[0], rows), _not_none(sides[len(sides) - 1], rows)
        for row in range(rows):
            both.data[row], either.data[row] = (both.data[row] & either.data[row],
                                                both.data[row] | either.data[row])
        joins[len(sides[0]) - 1], joins[len(joins) - 1] = both, either
    return _join(texts, joints, joins, NULL)


def as_text(columns):
    cdef list texts = [printed(column) for column in columns]
    cdef Column text = new_column(TEXT, common_length(tuple(texts)))
    joints = [b"\t"] * (len(texts) - 1) + [b""]
    text.bytes_held = _join(texts, joints, [None] * len(texts), text.ends)
    text.data, text.length = text.bytes_held.data, len(texts[0]) if texts else 0
    return text
