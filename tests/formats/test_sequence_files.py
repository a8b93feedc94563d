import random
import struct
import zlib
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import live_hadoop
import pyarrow as pa
import pytest
import sequence_reference as reference
from sequence_reference import WRITABLES, draw, masked, written

import fastmr as mr
from fastmr.thresholds import THRESHOLDS

SAMPLES = Path(__file__).parent / "sequence_samples"
COMPRESS = "mapreduce.output.fileoutputformat.compress"
SPLIT_SIZE = "mapreduce.input.fileinputformat.split.maxsize"
MANNERS = ["NONE", "RECORD", "BLOCK"]
DECLARED = [name for name in WRITABLES if hasattr(mr, name)]


def pairs_of(count, key="Text", value="Text", seed=1):
    rng = random.Random(seed)
    return [(draw(rng, key), draw(rng, value)) for _ in range(count)]


def compression(manner, codec="DefaultCodec"):
    return {
        COMPRESS: manner != "NONE",
        COMPRESS + ".type": manner,
        COMPRESS + ".codec": f"{reference.IO}compress.{codec}",
        "io.seqfile.compress.blocksize": 30_000,
    }


def read(given):
    given = mr.SequenceFiles(given) if isinstance(given, Path) else given
    return list(mr.Job(num_reducers=0).run(given))


def write(pairs, folder, **options):
    job = mr.Job(lambda k, v: [(k, v)], num_reducers=0, output_format="sequence", **options)
    return Path(job.run(pairs, folder).parts[0])


@pytest.mark.parametrize("manner", MANNERS)
@pytest.mark.parametrize("writable", WRITABLES)
def test_each_writable_is_read_as_its_python_value(writable, manner, tmp_path):
    pairs = pairs_of(60, writable, writable)
    (tmp_path / "in").write_bytes(written(pairs, writable, writable, manner, 500)[0])
    assert read(tmp_path / "in") == pairs


@pytest.mark.parametrize("manner", MANNERS)
@pytest.mark.parametrize(("writable", "count"), [*((w, 50) for w in DECLARED), ("Text", 4000)])
def test_parts_have_the_bytes_of_the_reference(writable, count, manner, tmp_path):
    pairs, types = pairs_of(count, value=writable), (mr.Text, getattr(mr, writable))
    part = write(pairs, tmp_path / "out", output_types=types, conf=compression(manner))
    assert masked(part.read_bytes()) == written(pairs, "Text", writable, manner, 30_000)[0]


@pytest.mark.parametrize("manner", MANNERS)
@pytest.mark.parametrize("size", [1, 102_420, 150_001])
def test_a_record_belongs_to_the_split_that_holds_the_sync_mark_before_it(size, manner, tmp_path):
    pairs = list(enumerate(value for _, value in pairs_of(9000, value="BytesWritable")))
    content, marks = written(pairs, "IntWritable", "BytesWritable", manner, 70_000)
    (tmp_path / "in").write_bytes(content)
    job = mr.Job(mr.Columns("key"), num_reducers=0, conf={SPLIT_SIZE: size})
    parts = job.run(mr.SequenceFiles(tmp_path / "in"), tmp_path / "out").parts
    expected = [[] for _ in parts]
    for number, mark in enumerate(marks):
        expected[min(mark // max(size, 102_400), len(parts) - 1)].append(number)
    assert len(parts) > 2
    assert sorted([*map(int, Path(p).read_text().split())] for p in parts) == sorted(expected)


@pytest.mark.parametrize("manner", MANNERS[1:])
@pytest.mark.parametrize("codec", ["Gzip", "BZip2", "Snappy", "Lz4", "ZStandard"])
def test_every_codec_gives_its_records_back(codec, manner, tmp_path):
    pairs = [*pairs_of(40), ("long", "chai " * 120_000)]
    assert read(write(pairs, tmp_path / "out", conf=compression(manner, f"{codec}Codec"))) == pairs


ANY_VALUES = [
    ("chai", 2),
    (0.15, ["a", ("b", None)]),
    {"hot": {1, 2}, (1, 2): b"\xff"},
    Decimal("1.50"),
    10**30,
    datetime(2024, 2, 29, 1, 2, 3, 4, UTC),
    date(2024, 2, 29),
    "tab\tand\udcff",
    None,
]


def test_load_gives_back_values_that_hadoop_has_no_writable_for(tmp_path):
    pairs = [((f"k{n}", n), value) for n, value in enumerate(ANY_VALUES)]
    write(pairs, tmp_path / "out")
    assert repr(read(mr.load(tmp_path / "out"))) == repr(pairs)


def test_the_first_version_of_stored_types_still_opens():
    pairs = [((f"k{n}", n), value) for n, value in enumerate(ANY_VALUES)]
    assert read(SAMPLES / "types-version-1") == pairs


def test_an_aggregate_keeps_its_column_names_and_types(tmp_path):
    days = [date(2024, 1, 2), None, date(2024, 1, 2)]
    table = pa.table({"day": days, "item": ["a", None, "a"], "n": [Decimal("1.5"), None, 2]})
    metrics, by = [mr.Count(), mr.Sum("n")], ["day", "item"]
    first = mr.aggregate(table, tmp_path / "out", by=by, metrics=metrics, output_format="sequence")
    again = mr.Job(num_reducers=0).run(mr.load(tmp_path / "out"))
    assert again.to_arrow().to_pylist() == first.to_arrow().to_pylist()


@pytest.mark.parametrize("odd", [0, 39_999])
def test_all_parts_share_their_classes_however_late_a_type_changes(odd, tmp_path):
    def reducer(key, values):
        yield key, 0.5 if key == odd else key

    job = mr.Job(None, reducer, num_reducers=3, partitioner=mr.TotalOrder([30_000, 50_000]))
    job.replace(output_format="sequence").run([(n, n) for n in range(40_000)], tmp_path / "out")
    assert sorted(read(tmp_path / "out")) == [(n, 0.5 if n == odd else n) for n in range(40_000)]


def test_an_empty_part_is_the_header_that_the_others_have(tmp_path):
    job = mr.Job(None, lambda k, vs: [(k, sum(vs))], num_reducers=2, output_format="sequence")
    parts = job.run([(2, 1.5)], tmp_path / "out").parts
    assert masked(Path(parts[1]).read_bytes()) == written([], "LongWritable", "DoubleWritable")[0]


def test_a_sequence_file_that_holds_others_is_split_at_its_own_marks(tmp_path):
    inner = write([("a", b"x" * 1000)] * 300, tmp_path / "inner").read_bytes()
    outer = write([(str(n), inner) for n in range(4)], tmp_path / "outer")
    job = mr.Job(num_reducers=1, conf={SPLIT_SIZE: 1})
    assert list(job.run(mr.SequenceFiles(outer))) == [(str(n), inner) for n in range(4)]


def test_an_object_that_cannot_be_stored_safely_is_refused(tmp_path):
    with pytest.raises(mr.JobError, match="cannot hold a complex"):
        write([("a", 1j)], tmp_path / "out")
    assert not (tmp_path / "out").exists()


HEADER = written([])[0]
BLOCK_HEADER = written([], manner="BLOCK")[0]
BOMB = zlib.compress(bytes(3 << 20))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a SequenceFile"),
        (b"key\tvalue\n", "not a SequenceFile"),
        (b"SEQ\x04" + HEADER[4:], "version 4"),
        (HEADER[:-3], "truncated"),
        (HEADER.replace(b"io.Text", b"io.Pair", 1), "keys are of the Java class .*io.Pair"),
        (BLOCK_HEADER.replace(b"Default", b"Unknown"), "compressed with .*UnknownCodec"),
        (HEADER[:-20] + b"\x7f\xff\xff\xff" + reference.MARKER, "impossible length"),
        (HEADER + struct.pack(">ii", 2**31 - 1, 1) + b"\0", "should follow"),
        (HEADER + struct.pack(">ii", 2, 3) + b"\0\0\0", "byte 78: a record has an impossible"),
        (HEADER + struct.pack(">ii", 2, 1) + b"\5\0", "does not hold one Text"),
        (HEADER + b"\xff" * 20, "not the one in the header"),
        (BLOCK_HEADER + reference.SYNC + b"\1" + reference.vint(2**40), "impossible length"),
        (BLOCK_HEADER + reference.SYNC + b"\1\2no", "cannot be unpacked"),
        (BLOCK_HEADER + reference.SYNC + b"\1" + reference.vint(len(BOMB)) + BOMB, "the limit"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(
    content, message, tmp_path, monkeypatch
):
    monkeypatch.setattr(THRESHOLDS, "largest_binary_record", 1 << 20)
    (tmp_path / "in").write_bytes(content)
    with pytest.raises(mr.InputError, match=message):
        read(tmp_path / "in")


def test_files_of_different_types_are_refused(tmp_path):
    (tmp_path / "a").write_bytes(written([("a", "b")])[0])
    (tmp_path / "b").write_bytes(written([("a", 1)], value="IntWritable")[0])
    with pytest.raises(mr.InputError, match=r"b: holds Text and IntWritable, but .*a holds Text"):
        read(tmp_path)


@pytest.fixture(scope="module")
def hadoop():
    with live_hadoop.Hadoop() as jvm:
        yield jvm


@pytest.mark.hadoop
@pytest.mark.parametrize(
    ("writable", "manner", "codec"),
    [(writable, MANNERS[n % 3], "Default") for n, writable in enumerate(WRITABLES)]
    + [("Text", m, codec) for m in MANNERS[1:] for codec in ("Gzip", "BZip2", "Snappy", "Lz4")],
)
def test_hadoop_and_fastmr_read_each_others_files(writable, manner, codec, hadoop, tmp_path):
    count = 100 if (manner, codec) == ("RECORD", "BZip2") else 5000
    pairs, conf = pairs_of(count, value=writable), compression(manner, f"{codec}Codec")
    lines = (f"{k}\t{v.hex() if isinstance(v, bytes) else v}\n" for k, v in pairs)
    (tmp_path / "in").write_text("".join(lines))
    types = {"twins.key": "Text", "twins.value": writable}
    hadoop.run("typed_sequence", [tmp_path / "in"], tmp_path / "theirs", 0, conf | types)
    theirs = tmp_path / "theirs" / "part-m-00000"
    assert read(theirs) == pairs
    if writable in DECLARED:
        ours = write(
            pairs, tmp_path / "ours", output_types=(None, getattr(mr, writable)), conf=conf
        )
        assert codec != "Default" or masked(ours.read_bytes()) == masked(theirs.read_bytes())
        printed = []
        for part in (ours, theirs):
            flags = ["-inputformat", "SequenceFileAsTextInputFormat", "-reducer", "NONE"]
            hadoop.streaming(["-input", part, "-output", f"{part}.out", "-mapper", "cat", *flags])
            printed.append(Path(f"{part}.out/part-00000").read_bytes())
        assert printed[0] == printed[1]


def test_records_longer_than_a_block_are_read_among_short_ones(tmp_path):
    pairs = [(f"k{i}", "v" * (300_000 if i % 9001 == 9000 else i % 200)) for i in range(20_000)]
    (tmp_path / "in").write_bytes(written(pairs, "Text", "Text", "NONE", 500)[0])
    result = mr.Job(num_reducers=0, conf={SPLIT_SIZE: 700_000}).run(
        mr.SequenceFiles(tmp_path / "in")
    )
    assert sorted(result) == sorted(pairs)
    assert result.counters["MAP_INPUT_RECORDS"] == len(pairs)


def test_a_mappers_error_shows_its_own_record(tmp_path):
    pairs = [(f"k{i}", i - 29_000) for i in range(30_000)]
    (tmp_path / "in").write_bytes(written(pairs, "Text", "IntWritable", "NONE", 500)[0])
    job = mr.Job(lambda key, value: [(key, 1 // value)], num_reducers=0)
    with pytest.raises(mr.FastMRError, match=r"(?s)after byte.*\('k29000', 0\)"):
        job.run(mr.SequenceFiles(tmp_path / "in"))
