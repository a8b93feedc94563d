"""Kernels that keep the first rows of each group. _ranking.pyi has the contracts."""

include "_kernels/tables/selection.pyx"
include "_kernels/ranking/top_rows.pyx"
include "_kernels/ranking/first_rows.pyx"
