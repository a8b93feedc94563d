"""SequenceFiles in plain Python, and seeded values for each Writable."""

import struct
import zlib

IO = "org.apache.hadoop.io."
MARKER = bytes(range(16))
SYNC = b"\xff" * 4 + MARKER
FIXED = {
    "ByteWritable": ">b",
    "ShortWritable": ">h",
    "IntWritable": ">i",
    "LongWritable": ">q",
    "FloatWritable": ">f",
    "DoubleWritable": ">d",
    "BooleanWritable": ">?",
}
BITS = {"Byte": 8, "Short": 16, "Int": 32, "VInt": 32, "Long": 64, "VLong": 64}
WRITABLES = ["Text", "BytesWritable", "NullWritable", "VIntWritable", "VLongWritable", *FIXED]


def draw(rng, writable):
    if bits := BITS.get(writable.removesuffix("Writable")):
        return rng.randrange(-(1 << bits - 1), 1 << bits - 1) >> rng.randrange(bits)
    return {
        "Text": "".join(rng.choices("abé🍵 ", k=rng.choice([0, 1, 5, 40, 200]))),
        "BytesWritable": rng.randbytes(rng.choice([0, 3, 150])),
        "FloatWritable": rng.randrange(-4000, 4000) / 8,
        "DoubleWritable": rng.uniform(-1e6, 1e6),
        "BooleanWritable": rng.random() < 0.5,
        "NullWritable": None,
    }[writable]


def vint(value):
    if -112 <= value <= 127:
        return struct.pack(">b", value)
    digits = (~value if value < 0 else value).to_bytes(8).lstrip(b"\0")
    return struct.pack(">b", (-120 if value < 0 else -112) - len(digits)) + digits


def serialized(writable, value):
    if writable == "Text":
        return vint(len(value.encode())) + value.encode()
    if writable == "BytesWritable":
        return len(value).to_bytes(4) + value
    if writable in FIXED:
        return struct.pack(FIXED[writable], value)
    return b"" if value is None else vint(value)


def written(pairs, key="Text", value="Text", manner="NONE", block_size=1_000_000):
    """A file's bytes, and for each record where the last sync mark before it starts."""
    out = bytearray(b"SEQ\x06" + serialized("Text", IO + key) + serialized("Text", IO + value))
    out += bytes([manner != "NONE", manner == "BLOCK"])
    out += serialized("Text", IO + "compress.DefaultCodec") * (manner != "NONE")
    out += bytes(4) + MARKER
    records = [(serialized(key, k), serialized(value, v)) for k, v in pairs]
    marks = (_add_blocks if manner == "BLOCK" else _add_records)(out, records, manner, block_size)
    return bytes(out), marks


def _add_records(out, records, manner, _):
    marks, mark, synced = [], 0, 0
    for key, value in records:
        if len(out) >= synced + 102_400:
            mark = len(out)
            out += SYNC
            synced = len(out)
        value = zlib.compress(value) if manner == "RECORD" else value
        out += struct.pack(">ii", len(key) + len(value), len(key)) + key + value
        marks.append(mark)
    return marks


def _add_blocks(out, records, _, block_size):
    marks, block, size = [], [], 0
    for number, record in enumerate(records, 1):
        block.append(record)
        size += sum(map(len, record))
        if size >= block_size or number == len(records):
            marks += [len(out)] * len(block)
            out += SYNC + vint(len(block))
            for side in zip(*block, strict=True):
                for data in (b"".join(vint(len(item)) for item in side), b"".join(side)):
                    out += vint(len(zlib.compress(data))) + zlib.compress(data)
            block, size = [], 0
    return marks


def masked(content):
    """A SequenceFile with MARKER in place of its own, which Hadoop draws at random."""
    if not content.startswith(b"SEQ\x06"):
        return content
    at = 4
    for _ in range(2):
        at += 1 + content[at]
    at += 2 + (1 + content[at + 2] if content[at] else 0)
    assert content[at : at + 4] == bytes(4), "the file has metadata"
    return content.replace(content[at + 4 : at + 20], MARKER)
