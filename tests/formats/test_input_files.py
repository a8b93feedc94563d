"""Listing inputs, and reading them through codecs and encodings."""

import bz2
import gzip
import lzma
import os
import random
import threading
import zlib

import pyarrow as pa
import pytest

import fastmr as mr
from fastmr import storage
from fastmr.errors import InputError
from fastmr.storage.files import list_files, open_stream
from fastmr.storage.scratch import Scratch
from fastmr.thresholds import THRESHOLDS

PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "deflate": zlib.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
TEXT = random.Random(1).randbytes(150_000).hex().encode()


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("b.csv", "a.csv", "_x.csv", ".y.csv", "sub/c.csv", "_tmp/d.csv", "[a].txt"):
        (tmp_path / "in" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "in" / name).write_text("x")


def names(paths, **options):
    return [file.name for file in list_files(paths, scratch=Scratch(), **options)]


def read(path, encoding=None, scratch=None):
    [file] = list_files(path, scratch=scratch or Scratch())
    data, buffer = b"", bytearray(70_001)
    with open_stream(file, encoding) as stream:
        while count := stream.readinto(buffer):
            data += buffer[:count]
    return data


@pytest.mark.parametrize(
    ("paths", "options", "expected"),
    [
        ("in", {"ignore_subfolders": True}, "[a].txt a.csv b.csv"),
        ("in", {"recursive": True}, "[a].txt a.csv b.csv sub/c.csv"),
        ("in/*.csv", {}, "a.csv b.csv"),
        ("in/*", {}, "[a].txt a.csv b.csv sub/c.csv"),
        ("in/**", {}, "[a].txt a.csv b.csv sub/c.csv"),
        ("in/**/*.csv", {}, "a.csv b.csv sub/c.csv"),
        ("i?/*/c.csv", {}, "sub/c.csv"),
        ("in/{b,a,a,z}.csv", {}, "a.csv b.csv"),
        ("in/[^a].csv", {}, "b.csv"),
        ("in/[a].txt", {}, "[a].txt"),
        (["in/b.csv", "in/a.csv", "in/b.csv"], {}, "b.csv a.csv b.csv"),
    ],
)
def test_files_are_listed_by_hadoops_rules(tree, paths, options, expected):
    assert names(paths, **options) == [f"in/{name}" for name in expected.split()]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("in", "in/sub: is a folder inside"),
        ("in/z.csv", "no such file"),
        ("in/*.tsv", "matches it"),
        ("in/_x.csv", "starts with _"),
        ([], "no input"),
    ],
)
def test_a_path_that_gives_no_input_is_refused(tree, path, message):
    with pytest.raises(InputError, match=message):
        names(path)


def test_a_broken_link_in_a_folder_is_not_passed_over(tree):
    os.symlink("gone", "in/sub/e.csv")
    with pytest.raises(InputError, match="broken link"):
        names("in/sub")


def test_a_pipe_is_read_once_and_its_copy_removed(tmp_path):
    pipe = tmp_path / "orders.gz"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=(gzip.compress(TEXT),)).start()
    with Scratch(tmp_path) as scratch:
        assert read(pipe, scratch=scratch) == TEXT
    assert os.listdir(tmp_path) == ["orders.gz"]


@pytest.mark.parametrize("codec", PACKERS)
def test_joined_archives_read_as_one(tmp_path, codec):
    path = tmp_path / f"a.{codec.upper()}"
    path.write_bytes(b"".join(map(PACKERS[codec], (TEXT, b"", b"a" * 1_000_000))))
    assert read(path) == TEXT + b"a" * 1_000_000


@pytest.mark.parametrize("codec", PACKERS)
@pytest.mark.parametrize(
    "damage",
    [lambda d: d[:-1], lambda d: d[:99], lambda d: b"", lambda d: b"text", lambda d: d + d[1:]],
    ids=["last byte lost", "cut", "empty", "plain", "second member"],
)
def test_a_damaged_archive_is_an_error(tmp_path, codec, damage):
    path = tmp_path / f"a.{codec}"
    path.write_bytes(damage(PACKERS[codec](TEXT[:5000])))
    with pytest.raises(InputError, match="truncated, corrupt"):
        read(path)


@pytest.mark.parametrize("suffix", ["txt", "gz", "zst"])
def test_a_file_that_shrinks_after_listing_is_an_error(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    path.write_bytes(PACKERS.get(suffix, bytes)(TEXT))
    [file] = list_files(path, scratch=Scratch())
    os.truncate(path, 1000)
    with pytest.raises(InputError, match="became shorter"), open_stream(file) as stream:
        stream.readinto(bytearray(len(TEXT)))


def test_another_encoding_arrives_as_utf8_or_not_at_all(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes(("चाय 🍵" * 40_000).encode("utf-16"))
    assert read(path, "utf-16") == ("चाय 🍵" * 40_000).encode()
    with pytest.raises(InputError, match="is not ascii text"):
        read(path, "ascii")
    with pytest.raises(InputError, match="not a text encoding"):
        read(path, "base64")


def test_a_url_is_listed_and_read_like_a_path(tree, tmp_path):
    assert read(f"file://{tmp_path}/in/s*/*.csv") == b"x"


@pytest.mark.parametrize("secret", ["id:pass@", "id:pa/ss@", "token@"])
def test_a_urls_credentials_stay_out_of_its_name(secret):
    assert storage.name_of(f"s3://{secret}sales/a@b.csv?key=pass") == "s3://sales/a@b.csv"


@pytest.mark.parametrize("left", range(0, 30, 3))
def test_a_gzip_header_may_straddle_two_reads(tmp_path, monkeypatch, left):
    first, second = (
        gzip.compress(random.Random(1).randbytes(200).hex().encode()),
        gzip.compress(b"\nb"),
    )
    second = second[:3] + b"\x18" + second[4:10] + b"a name\0a comment\0" + second[10:]
    monkeypatch.setattr(THRESHOLDS, "codec_piece_bytes", len(first) + left)
    (tmp_path / "a.gz").write_bytes(first + second)
    assert [len(line) for _, line in mr.Job().run(tmp_path / "a.gz")] == [400, 1]
