"""Kernels of the metrics that need all of a key's values. _groups.pyi has the contracts."""

include "_kernels/groups/quantiles.pyx"
include "_kernels/groups/ranks.pyx"
