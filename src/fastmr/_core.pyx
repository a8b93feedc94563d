"""fastmr's kernels: one extension, assembled from a file for each job. _core.pyi has the contracts.

The files share one namespace, and each may use what those above it define.
"""

include "_kernels/memory.pyx"
include "_kernels/views.pyx"
include "_kernels/copying.pyx"
include "_kernels/column.pyx"
include "_kernels/batch.pyx"

include "_kernels/numbers.pyx"
include "_kernels/parse.pyx"
include "_kernels/format.pyx"
include "_kernels/boxes.pyx"
include "_kernels/objects.pyx"
include "_kernels/unboxing.pyx"
include "_kernels/lines.pyx"

include "_kernels/scan.pyx"
include "_kernels/tokens.pyx"

include "_kernels/key_codec.pyx"
include "_kernels/writables.pyx"
include "_kernels/sort.pyx"
include "_kernels/small_files.pyx"

include "_kernels/key_table.pyx"
include "_kernels/states.pyx"
include "_kernels/fold.pyx"
include "_kernels/buckets.pyx"
include "_kernels/shared_fold.pyx"

include "_kernels/hadoop_order.pyx"
include "_kernels/spill.pyx"
include "_kernels/window.pyx"
include "_kernels/merge.pyx"

include "_kernels/python_steps.pyx"
