"""What compiled steps call: Python's strings, numbers and containers, without the GIL.

Each `cdef api` function gives exactly CPython's result, or a status that leaves the record to it.
compiler/library/ emits the calls, and _native.pyi has the contracts of the Python side.
"""

include "_kernels/native/heap.pyx"
include "_kernels/native/shapes.pyx"
include "_kernels/native/lists.pyx"
include "_kernels/native/dicts.pyx"
include "_kernels/native/set_order.pyx"
include "_kernels/native/sorting.pyx"
include "_kernels/native/characters.pyx"
include "_kernels/native/case.pyx"
include "_kernels/native/strings.pyx"
include "_kernels/native/splitting.pyx"
include "_kernels/native/parsing.pyx"
include "_kernels/native/formatting.pyx"
include "_kernels/native/json.pyx"
include "_kernels/native/printing.pyx"
include "_kernels/native/regex.pyx"
include "_kernels/native/regex_methods.pyx"
include "_kernels/native/maths.pyx"
include "_kernels/native/exact_sums.pyx"
include "_kernels/native/packing.pyx"
