"""Which column chunks fastmr decodes itself. pyarrow reads all the others.

pyarrow builds whole arrays, with a copy of all their text, and spends longer on that than an
aggregate spends on the rest. So the usual encodings are decoded a chunk at a time, in the cache.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import cramjam
import pyarrow as pa

from fastmr._columnar import Layout
from fastmr.formats.parquet.footer import ColumnChunk, Leaf
from fastmr.records.arrow import Storage

_PLAIN, _PLAIN_DICTIONARY, _RLE, _BIT_PACKED, _RLE_DICTIONARY = (1 << n for n in (0, 2, 3, 4, 8))
# Old writers list BIT_PACKED for the levels that a flat column does not have.
_DECODED = _PLAIN | _PLAIN_DICTIONARY | _RLE | _BIT_PACKED | _RLE_DICTIONARY
_WIDEST_DECIMAL = 14  # Bytes. Any such number fits in a cell.


def _unpack(into: Callable[[Any, Any], int], packed: memoryview, out: memoryview) -> int:
    try:
        return into(packed, out)
    except (cramjam.DecompressionError, OSError):
        return -1


# By the codecs' numbers in the format.
UNPACKERS = {
    0: None,
    1: partial(_unpack, cramjam.snappy.decompress_raw_into),
    2: partial(_unpack, cramjam.gzip.decompress_into),
    4: partial(_unpack, cramjam.brotli.decompress_into),
    6: partial(_unpack, cramjam.zstd.decompress_into),
}


def can_decode(leaf: Leaf, chunk: ColumnChunk) -> bool:
    has_old_levels = leaf.is_optional and chunk.encodings & (_RLE | _BIT_PACKED) == _BIT_PACKED
    return chunk.codec in UNPACKERS and not chunk.encodings & ~_DECODED and not has_old_levels


def storage_in_pages(leaf: Leaf, own: Any, wanted: Any) -> Storage | None:
    """How a column of the type `own` is stored, if its values need no cast to be `wanted` ones."""
    types, physical = pa.types, leaf.physical_type
    width = {"INT32": 4, "INT64": 8, "FLOAT": 4, "DOUBLE": 8}.get(physical)
    if types.is_decimal(own) and own == wanted and 0 <= own.scale <= own.precision <= 35:
        if physical == "FIXED_LEN_BYTE_ARRAY" and 0 < leaf.length <= _WIDEST_DECIMAL:
            return Layout.BIG_ENDIAN, leaf.length, own.scale
        return (Layout.SIGNED, width, own.scale) if width else None
    if own in (pa.string(), pa.binary()) and wanted in (pa.string(), pa.binary()):
        return (Layout.OFFSETS, 4, 0) if physical == "BYTE_ARRAY" else None
    if not width or pa.uint64() in (own, wanted):
        return None
    if types.is_floating(own) and types.is_floating(wanted):
        return Layout.REAL, width, 0
    if types.is_integer(own) and types.is_integer(wanted):
        is_unsigned = types.is_unsigned_integer(own) and width == 4
        return Layout.UNSIGNED if is_unsigned else Layout.SIGNED, width, 0
    is_moment = own == pa.date32() or (types.is_timestamp(own) and own.unit in ("us", "ns"))
    return (Layout.SIGNED, width, 0) if is_moment and own == wanted else None
