"""fastmr's kernels: one extension, assembled from a file for each job. _core.pyi has the contracts.

The files share one namespace, and each may use what those above it define.
"""

include "_kernels/column/pages.pyx"
include "_kernels/column/slabs.pyx"
include "_kernels/column/memory.pyx"
include "_kernels/column/views.pyx"
include "_kernels/column/copying.pyx"
include "_kernels/column/column.pyx"
include "_kernels/column/batch.pyx"

include "_kernels/column/numbers.pyx"
include "_kernels/text/row_watch.pyx"
include "_kernels/text/number_format.pyx"
include "_kernels/text/parse.pyx"
include "_kernels/text/format.pyx"
include "_kernels/column/boxes.pyx"
include "_kernels/column/objects.pyx"
include "_kernels/column/unboxing.pyx"
include "_kernels/text/lines.pyx"

include "_kernels/loop/operator.pyx"
include "_kernels/loop/loop.pyx"

include "_kernels/text/tokens.pyx"
include "_kernels/text/marks.pyx"
include "_kernels/text/scan.pyx"
include "_kernels/text/blocks.pyx"
include "_kernels/text/feed.pyx"

include "_kernels/json/syntax.pyx"
include "_kernels/json/fields.pyx"
include "_kernels/json/objects.pyx"

include "_kernels/column/key_codec.pyx"
include "_kernels/column/writables.pyx"
include "_kernels/loop/byte_counter.pyx"
include "_kernels/sort/sort.pyx"
include "_kernels/sort/key_order.pyx"
include "_kernels/text/small_files.pyx"

include "_kernels/hash/key_table.pyx"

include "_kernels/sort/spill_cuts.pyx"
include "_kernels/sort/quicksort.pyx"
include "_kernels/sort/spill.pyx"
include "_kernels/sort/spill_sink.pyx"
include "_kernels/sort/window.pyx"
include "_kernels/sort/merge.pyx"
include "_kernels/sort/merged_lines.pyx"

include "_kernels/python/python_steps.pyx"
