"""Arrow's arrays and Parquet's pages as a feed. _columnar.pyi has the contracts."""

include "_kernels/columnar/cursor.pyx"
include "_kernels/columnar/values.pyx"
include "_kernels/columnar/arrays.pyx"
include "_kernels/columnar/thrift.pyx"
include "_kernels/columnar/footer.pyx"
include "_kernels/columnar/pages.pyx"
include "_kernels/columnar/encodings.pyx"
