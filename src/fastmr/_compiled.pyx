"""Runs compiled code over columns. _compiled.pyi has the contracts."""

include "_kernels/python/c_library.pyx"
include "_kernels/python/compiled_helpers.pyx"
include "_kernels/python/machine.pyx"
include "_kernels/python/script_streams.pyx"
include "_kernels/tables/selection.pyx"
include "_kernels/expressions/arithmetic.pyx"
include "_kernels/expressions/evaluator.pyx"
