"""The fold's kernels. _fold.pyi has the contracts."""

from fastmr._core cimport Buffer, Column, Kind, new_column  # For key_table.pyx, which _core shares.

include "_kernels/hash/key_table.pyx"
include "_kernels/hash/cells.pyx"
include "_kernels/hash/sums.pyx"
include "_kernels/hash/moments.pyx"
include "_kernels/hash/picks.pyx"
include "_kernels/hash/lists.pyx"
include "_kernels/hash/states.pyx"
include "_kernels/hash/slices.pyx"
include "_kernels/hash/dealer.pyx"
include "_kernels/hash/fold_table.pyx"
include "_kernels/hash/rounds.pyx"
include "_kernels/hash/numbering.pyx"
include "_kernels/tables/selection.pyx"
include "_kernels/hash/lane.pyx"
include "_kernels/hash/distinct.pyx"
