"""Kernels for tables and reports, which a plain job never loads. _tables.pyi has the contracts."""

include "_kernels/tables/shared.pyx"
include "_kernels/tables/arrow.pyx"
include "_kernels/tables/selection.pyx"
include "_kernels/tables/filters.pyx"
include "_kernels/tables/dates.pyx"
include "_kernels/tables/periods.pyx"
include "_kernels/tables/spreadsheet.pyx"
