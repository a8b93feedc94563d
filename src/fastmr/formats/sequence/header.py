"""The start of a SequenceFile, which says what its records hold and how they are compressed.

"SEQ" 6 | key class | value class | compressed? | in blocks? | codec | metadata | marker
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from fastmr._binary import vint
from fastmr.errors import InputError, clipped
from fastmr.formats.sequence.cursor import Cursor
from fastmr.storage.compression import HADOOP_CODECS, codec_of

MAGIC = b"SEQ\x06"
SYNC_ESCAPE = b"\xff" * 4
MARKER_SIZE = 16
SYNC_INTERVAL = 102_400  # The least bytes between two marks. Hadoop makes no split smaller.

_LONGEST_TEXT = 16 << 20


class Header(NamedTuple):
    key_class: str
    value_class: str
    codec_class: str | None
    in_blocks: bool
    metadata: Mapping[str, str]
    marker: bytes = b""

    @property
    def sync(self) -> bytes:
        return SYNC_ESCAPE + self.marker

    @property
    def codec(self) -> str | None:
        return codec_of(self.codec_class)

    def __bytes__(self) -> bytes:
        return b"".join(
            [
                MAGIC + _text(self.key_class) + _text(self.value_class),
                bytes([self.codec_class is not None, self.in_blocks]),
                _text(self.codec_class) if self.codec_class else b"",
                len(self.metadata).to_bytes(4),
                *(_text(name) + _text(value) for name, value in sorted(self.metadata.items())),
                self.marker,
            ]
        )


def _text(text: str) -> bytes:
    return vint(len(text.encode())) + text.encode()


def read_header(cursor: Cursor) -> Header:
    """Read from the start of a file, and leave the cursor at its first record."""

    def text() -> str:
        return bytes(cursor.take(cursor.count(_LONGEST_TEXT))).decode(errors="replace")

    magic = bytes(cursor.take(min(len(MAGIC), cursor.file.size)))
    if magic != MAGIC:
        is_old = magic[:3] == MAGIC[:3] and len(magic) == len(MAGIC)
        raise InputError(
            f"{cursor.file.name}: is "
            + (f"a SequenceFile of version {magic[3]}, not 6" if is_old else "not a SequenceFile"),
            "name only SequenceFiles, which start with the bytes SEQ",
        )
    key_class, value_class = text(), text()
    is_compressed, in_blocks = map(bool, bytes(cursor.take(2)))
    codec_class = text() if is_compressed else None
    if in_blocks and not is_compressed:
        raise cursor.damaged("its header names blocks but no codec")
    if codec_class is not None and not codec_of(codec_class):
        raise InputError(
            f"{cursor.file.name}: is compressed with {clipped(codec_class, 200)}, "
            "which fastmr lacks",
            f"write it again with one of {', '.join(HADOOP_CODECS)}",
        )
    entries = int.from_bytes(cursor.take(4))
    if 2 * entries > min(cursor.file.size, _LONGEST_TEXT):
        raise cursor.damaged("its header has an impossible length")
    metadata = {text(): text() for _ in range(entries)}
    marker = bytes(cursor.take(MARKER_SIZE))
    return Header(key_class, value_class, codec_class, in_blocks, metadata, marker)
