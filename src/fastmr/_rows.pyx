"""Kernels for joins and for whole rows. _rows.pyi has the contracts."""

from fastmr._core cimport Buffer, Column, Kind, new_column  # For key_table.pyx, which _core shares.

include "_kernels/hash/key_table.pyx"
include "_kernels/tables/selection.pyx"
include "_kernels/rows/packing.pyx"
include "_kernels/rows/join_keys.pyx"
include "_kernels/rows/join_table.pyx"
include "_kernels/rows/join.pyx"
include "_kernels/rows/choosing.pyx"
