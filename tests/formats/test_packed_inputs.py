"""Compressed files and archives are read, and other binary files are refused by name."""

import gzip
import io
import lzma
import os
import tarfile
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastmr as mr
from fastmr.cli import main

ROWS = b"k,v\na,1\nb,2\n"
# One raw block in a frame that asks for a window of 2 GiB, as `zstd --long=31` does from a pipe.
LONG_ZSTD = b"\x28\xb5\x2f\xfd\x00\xa8" + (len(ROWS) << 3 | 1).to_bytes(3, "little") + ROWS


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()


def tarred():
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"))
    return stream.getvalue()


def parquet():
    pq.write_table(pa.table({"k": ["a"]}), stream := io.BytesIO())
    return stream.getvalue()


PACKED = {
    "f.csv.xz": lzma.compress(ROWS),
    "f.lzma": lzma.compress(ROWS, lzma.FORMAT_ALONE),
    "f.csv.bgz": gzip.compress(ROWS[:6]) + gzip.compress(ROWS[6:]) + gzip.compress(b""),
    "f.zstd": pa.compress(ROWS, "zstd", asbytes=True),
    "long.zst": LONG_ZSTD,
    "F.ZIP": zipped({"f.csv": ROWS, "__MACOSX/._f.csv": b"\0\5", "empty/": b""}),
    "inner.zip": zipped({"d/f.csv.gz": gzip.compress(ROWS)}, zipfile.ZIP_BZIP2),
}


@pytest.mark.parametrize("name", PACKED)
def test_a_packed_file_gives_the_plain_files_result(name):
    Path(name).write_bytes(PACKED[name])
    assert dict(mr.aggregate(name, by="k", metrics=mr.Sum("v"))) == {"a": 1, "b": 2}
    assert [line for _, line in mr.Job().run(name)] == ROWS.decode().split()


def test_each_file_in_a_zip_has_its_own_header_and_name():
    Path("f.zip").write_bytes(zipped({"jan.csv": ROWS, "../feb.csv": b"v,k\n5,a\n"}))
    assert dict(mr.aggregate("f.zip", by="k", metrics=mr.Sum("v"))) == {"a": 6, "b": 2}
    assert os.listdir() == ["f.zip"]
    Path("f.zip").write_bytes(zipped({"jan.csv": ROWS, "feb.csv": b"k,v\na,1\na,x\n"}))
    with pytest.raises(mr.InputError, match=r"f\.zip/feb\.csv:3"):
        mr.aggregate("f.zip", by="k", metrics=mr.Sum("v"))


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-30], lambda data: data.replace(b"a,1", b"a,7"), lambda _: ROWS]
)
def test_a_damaged_zip_is_an_error(damage):
    Path("f.zip").write_bytes(damage(zipped({"f.csv": ROWS}, zipfile.ZIP_STORED)))
    with pytest.raises(mr.InputError, match="truncated, corrupt"):
        mr.aggregate("f.zip", by="k")


NOT_TEXT = {
    "part-00000": (gzip.compress(ROWS), "gzip data"),
    "f.txt": (lzma.compress(ROWS), "xz data"),
    "f.parquet": (parquet(), "a Parquet file"),
    "notepad.txt": ("\ufeffk,v".encode("utf-16-le"), "UTF-16"),
    "f.avro": (b"Obj\x01\x04\x14avro.codec", "an Avro file"),
    "f.tar.gz": (gzip.compress(tarred()), "an archive"),
    "f.lzo_deflate": (b"\0\0\0\4", "compressed data"),
    "f.xlsx": (zipped({"xl/workbook.xml": b""}), "a workbook"),
}


@pytest.mark.parametrize("name", NOT_TEXT)
def test_a_file_that_is_not_text_is_not_read_as_lines(name, capsys):
    data, what = NOT_TEXT[name]
    Path("a.txt").write_bytes(ROWS)
    Path(name).write_bytes(data)
    assert main(["wordcount", "a.txt", name]) == 1
    assert f"{name}: is {what}" in capsys.readouterr().err


def test_a_delta_table_is_not_taken_for_its_files():
    os.makedirs("table/_delta_log")
    Path("table/a.parquet").write_bytes(parquet())
    with pytest.raises(mr.InputError, match="Delta Lake"):
        mr.aggregate("table", by="k")


@pytest.mark.parametrize("name", ["d", "d/*.csv", "d/**"])
def test_an_input_with_only_hidden_data_is_an_error(name):
    os.mkdir("d")
    Path("d/_feb.csv").write_bytes(ROWS)
    with pytest.raises(mr.InputError, match=r"d/_feb\.csv.*starts with _"):
        mr.aggregate(name, by="k")


@pytest.mark.parametrize("name", ["d", "d/*.csv", "d/**", "d/{jan,_feb}.csv"])
def test_hidden_data_is_named_in_the_summary(name, capsys):
    os.mkdir("d")
    for file in ("jan.csv", "_feb.csv", "_SUCCESS", ".jan.csv.crc", ".DS_Store", "._jan.csv"):
        Path("d", file).write_bytes(ROWS)
    assert [each.subject for each in mr.aggregate(name, by="k").passed_over] == ["d/_feb.csv"]
    for command in (["wordcount"], ["skew", "--by", "k"]):
        assert main([*command, name, "-q"]) == 0
        assert capsys.readouterr().err.startswith("d/_feb.csv passed over")


NOT_CSV = {
    "f.jsonl": (b'{"k": "a", "v": 1}\n{"k": "b", "v": 2}\n', "JSON"),
    "f.json.gz": (gzip.compress(b'[\n {\n  "k": "a"\n }\n]'), "JSON"),
    "f.xls": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500), "an Excel workbook"),
} | {name: found for name, found in NOT_TEXT.items() if name != "f.parquet"}


@pytest.mark.parametrize("name", NOT_CSV)
def test_a_file_that_is_no_csv_is_called_what_it_is(name):
    data, what = NOT_CSV[name]
    Path(name).write_bytes(data)
    with pytest.raises(mr.InputError, match=f"{name}: is {what}"):
        mr.aggregate(mr.Csv(name), by="k")


def test_the_lab_can_read_a_zip_twice():
    Path("f.zip").write_bytes(zipped({"f.csv": ROWS}))
    assert main(["aggregate", "f.zip", "--by", "k", "-r", "2", "--balanced", "-o", "out"]) == 0
