"""Kernels for Hadoop's binary formats. _binary.pyi has the contracts."""

include "_kernels/binary/integers.pyx"
include "_kernels/binary/serial.pyx"
include "_kernels/binary/framing.pyx"
include "_kernels/binary/record_feed.pyx"
