"""Cutting files into Hadoop's splits, and splits into pieces for threads."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from fastmr.conf import Conf
from fastmr.errors import JobError
from fastmr.formats.source import Split
from fastmr.sizes import parse_size
from fastmr.storage import is_url
from fastmr.storage.files import InputFile, Paths, ScratchSpace, list_files
from fastmr.thresholds import THRESHOLDS

BLOCK_SIZE = 128 << 20  # HDFS's
MAX_SPLITS = 1_000_000

_SLACK = 1.1  # The last split of a file may be this much longer than the others.
_PROPERTY = "mapreduce.input.fileinputformat."
_SAMPLES, _SAMPLE_BYTES = 256, 16 << 10


def files_of(paths: Paths, conf: Conf, scratch: ScratchSpace) -> list[InputFile]:
    return list_files(
        paths,
        recursive=conf.flag(_PROPERTY + "input.dir.recursive", False),
        ignore_subfolders=conf.flag(_PROPERTY + "input.dir.nonrecursive.ignore.subdirs", False),
        as_hdfs=conf.is_for_cluster,
        scratch=scratch,
    )


def plan_splits(
    files: Sequence[InputFile], conf: Conf, splittable: bool = True, smallest: int = 1
) -> list[Split]:
    """The splits, longest first, which is how Hadoop numbers its map tasks."""
    total = sum(file.size for file in files)
    size = max(smallest, _split_size(total, conf))
    if total // size > MAX_SPLITS:
        raise JobError(
            f"splits of {size:,} bytes would make over {MAX_SPLITS:,} map tasks",
            f"raise {_PROPERTY}split.maxsize",
        )
    splits = []
    for number, file in enumerate(files):
        start = 0
        while splittable and not file.codec and (file.size - start) / size > _SLACK:
            splits.append(Split(number, start, size, file))
            start += size
        splits.append(Split(number, start, file.size - start, file))
    return sorted(splits, key=lambda split: -split.length)


def _split_size(total: int, conf: Conf) -> int:
    block_size = parse_size(conf["dfs.blocksize"]) if "dfs.blocksize" in conf else BLOCK_SIZE
    if conf.flag("mapred.mapper.new-api", True):
        largest = conf.integer(_PROPERTY + "split.maxsize", block_size)
    else:
        largest = total // max(1, conf.integer("mapreduce.job.maps", 1 + conf.is_for_cluster))
    return max(conf.integer(_PROPERTY + "split.minsize", 1), min(largest, block_size))


def count_pieces(split: Split) -> int:
    is_far = split.file is not None and is_url(split.file.path)  # Each piece costs requests.
    return max(1, round(split.length / (THRESHOLDS.piece_bytes * (2 if is_far else 1))))


def cut_into_pieces(split: Split) -> list[Split]:
    count = count_pieces(split)
    if count == 1:
        return [split]
    edges = [split.start + split.length * i // count for i in range(count + 1)]
    rest = split[3:]
    return [Split(split.source, a, b - a, *rest) for a, b in pairwise(edges)]


def spread_samples(splits: Sequence[Split], size: int = _SAMPLE_BYTES) -> list[Split]:
    """Short pieces at even steps through `splits`, or all of them if that is little more."""
    step = sum(split.length for split in splits) // _SAMPLES
    if step <= 2 * size:
        return list(splits)
    samples, skip = [], 0
    for split in splits:
        samples += [
            split._replace(start=split.start + at, length=min(size, split.length - at))
            for at in range(skip, split.length, step)
        ]
        skip = (skip - split.length) % step
    return samples
