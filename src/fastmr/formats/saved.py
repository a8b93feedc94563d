"""An earlier job's output folder as the input of another."""

from __future__ import annotations

import os
from collections.abc import Sequence

from fastmr import storage
from fastmr.conf import Conf
from fastmr.errors import InputError
from fastmr.formats.parquet.input import Parquet
from fastmr.formats.source import Input, Source
from fastmr.storage.files import InputFile, ScratchSpace, list_files, open_stream


def load(folder: str | os.PathLike[str]) -> Input:
    """Open a folder of sequence or Parquet parts, with its keys, values and types.

    A mapper gets the same pairs as it would from that job's `Result`. For a named output, give a
    pattern such as `out/rejects-*`.
    """
    return Saved([os.fspath(folder)])


class Saved(Input):
    def __init__(self, paths: Sequence[str]) -> None:
        self.paths = paths

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        files = self._parts(conf, scratch)
        start = bytearray(4)
        for file in files[:1]:
            with open_stream(file) as stream:
                stream.readinto(start)
        if start == b"PAR1":
            return _parquet_pairs(files)
        if files and not start.startswith(b"SEQ"):
            raise InputError(
                f"{storage.name_of(self.paths[0])}: holds text, which has no types to load",
                'read it with KeyValueLines, or write it with output_format="sequence"',
            )
        from fastmr.formats.sequence.input import SequenceSource

        return SequenceSource(files, conf)

    def _parts(self, conf: Conf, scratch: ScratchSpace) -> list[InputFile]:
        """A job's own parts, without the named outputs that lie beside or below them."""
        files = list_files(self.paths, recursive=True, as_hdfs=conf.is_for_cluster, scratch=scratch)
        start = conf.get("mapreduce.output.basename", "part") + "-"
        own = [f for f in files if not f.subfolder and storage.base_name(f.name).startswith(start)]
        is_folder = all(
            getattr(storage.status(path), "kind", "") == "folder" for path in self.paths
        )
        return own if own and is_folder else files


def _parquet_pairs(files: Sequence[InputFile]) -> Source:
    import pyarrow.parquet as pq

    from fastmr.formats.parquet.sides import with_sides
    from fastmr.storage.remote import open_file

    table = Parquet([file.path for file in files]).over(files)
    with open_file(files[0].path, files[0].size, files[0].version) as first:
        return with_sides(table, pq.read_schema(first).metadata, files[0].name)
