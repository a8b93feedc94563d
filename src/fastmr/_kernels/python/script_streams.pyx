# A compiled script's standard streams. The code reads and writes the blocks in place, and calls
# these functions only when it needs another one.
cimport cython
from libc.stdint cimport int64_t, uint8_t

from fastmr._core cimport Buffer

cdef enum:
    OUTPUT_BLOCK = (512 << 10) - 64  # With its padding, a pooled size.
    ERRORS_BLOCK = (16 << 10) - 64


cdef struct Space:
    uint8_t* start
    uint8_t* stop


@cython.final
cdef class ScriptMachine(Machine):
    cdef object next_block, deliver
    cdef Buffer block, kept
    cdef list written

    def __init__(self, size_t entry, next_block, deliver, check):
        Machine.__init__(self, entry, (), 0, 0, check)
        self.next_block, self.deliver, self.written = next_block, deliver, [None, None]

    cdef int64_t _next_input(self, bint keeps, Space* out) except -1:
        if keeps and self.kept is None:
            self.kept = self.block
        self.block = self.next_block()
        if self.block is not None:
            out[0] = Space(self.block.data, self.block.data + self.block.size)
        return self.block is not None

    cdef int64_t _next_output(self, bint is_errors, uint8_t* end, int64_t needed,
                              Space* out) except -1:
        cdef Buffer block = self.written[is_errors]
        if block is not None:
            block.size, self.written[is_errors] = end - block.data, None
            self.deliver(block, is_errors)
        if needed:
            block = Buffer(max(needed, ERRORS_BLOCK if is_errors else OUTPUT_BLOCK))
            self.written[is_errors], out[0] = block, Space(block.data, block.data + block.size)
        return 0


cdef api int64_t next_input(Context* context, int64_t keeps, Space* out) noexcept nogil:
    """1, or 0 at the end. The block before is dropped, unless it is the first that `keeps`."""
    with gil:
        try:
            return (<ScriptMachine>context.machine)._next_input(keeps, out)
        except BaseException as error:
            (<Machine>context.machine).error = error
    return -1


cdef api int64_t next_output(Context* context, int64_t is_errors, uint8_t* end, int64_t needed,
                             Space* out) noexcept nogil:
    """Deliver what was written up to `end`, and give space for at least `needed` more bytes."""
    with gil:
        try:
            return (<ScriptMachine>context.machine)._next_output(is_errors, end, needed, out)
        except BaseException as error:
            (<Machine>context.machine).error = error
    return -1
