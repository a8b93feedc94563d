"""Damaged SequenceFiles and Hadoop's Snappy and LZ4 files, for `fuzz.py`."""

import tempfile
from pathlib import Path

import sequence_reference as reference

import fastmr as mr
from fastmr.storage import block_codecs

LENGTHS = [b"\xff\xff\xff\xff", b"\x7f\xff\xff\xff", b"\x80\0\0\0", b"\x88\x7f", b"\x80", b"\0"]


def damaged(rng, content):
    """Cut short, or with a few bytes replaced by others or by absurd lengths."""
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(content) + 1)
        new = rng.choice([rng.randbytes(1), rng.choice(LENGTHS)])
        content[at : rng.choice([at, at + len(new), at + len(new), len(content)])] = new
    return bytes(content)


def read_both_ways(rng, name, content, kind, expected):
    """The file must give its records, and once damaged either some records or a clear refusal."""
    job = mr.Job(num_reducers=0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(content)
        assert [value for _, value in job.run(kind(path))] == expected
        path.write_bytes(damaged(rng, content))
        try:
            list(job.run(kind(path)))
        except mr.InputError as error:
            assert name in error.message


def sequence_files(rng):
    key, value = rng.choices(reference.WRITABLES, k=2)
    pairs = [
        (reference.draw(rng, key), reference.draw(rng, value)) for _ in range(rng.randrange(30))
    ]
    content, _ = reference.written(pairs, key, value, rng.choice(["NONE", "RECORD", "BLOCK"]), 300)
    read_both_ways(rng, "input.seq", content, mr.SequenceFiles, [value for _, value in pairs])


def framed_text(rng):
    codec = rng.choice(["snappy", "lz4"])
    lines = [reference.draw(rng, "Text") for _ in range(rng.randrange(30))]
    blocks = (block_codecs.compress([f"{line}\n".encode()], codec) for line in lines)
    content = b"".join(map(b"".join, blocks)) or bytes(4)
    read_both_ways(rng, f"input.{codec}", content, mr.Lines, lines)
