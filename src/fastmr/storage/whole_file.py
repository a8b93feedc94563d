"""A single file, such as a report, that appears whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO

from fastmr.errors import OutputError
from fastmr.storage import create, is_url, name_of, status, writing
from fastmr.storage.scratch import PrivateFolder
from fastmr.storage.writer import sync_files

_DESCRIPTORS = ("/dev/std", "/dev/fd/")


def check_new_file(path: str, overwrite: bool, inputs: Sequence[str]) -> None:
    """Refuse, before a job, a file that it could not write or must not replace."""
    name = name_of(path)
    if is_url(path):
        if (found := status(path)) and (found.kind != "file" or path in inputs or not overwrite):
            raise OutputError(f"{name}: already exists", "choose a new name")
        return
    if not path or os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
        raise OutputError(f"{name}: is not a file's name in a folder that exists")
    if path.startswith(_DESCRIPTORS) or not os.path.isfile(path):
        return
    if any(os.path.exists(other) and os.path.samefile(other, path) for other in inputs):
        raise OutputError(f"{name}: is also an input", "choose another name")
    if not overwrite:
        raise OutputError(f"{name}: already exists", "choose a new name, or pass --overwrite")


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Write one file, which takes the place of any earlier one only if the block succeeds."""
    path = os.fspath(path)
    with writing(path):
        if is_url(path):
            import tempfile

            with tempfile.TemporaryFile() as spooled:
                yield spooled
                spooled.seek(0)
                with create(path) as upload:
                    while piece := spooled.read(1 << 20):
                        upload.write(piece)
            return
        if path.startswith(_DESCRIPTORS) or (os.path.exists(path) and not os.path.isfile(path)):
            with open(path, "ab") as file:  # A device or a pipe must not be replaced.
                yield file
            return
        target = os.path.realpath(path)
        work = PrivateFolder(os.path.dirname(target))
        try:
            draft = os.path.join(work.path, "draft")
            with open(draft, "wb") as file:
                yield file
            sync_files([draft])
            with suppress(FileNotFoundError):
                os.chmod(draft, os.stat(target).st_mode & 0o777)
            os.replace(draft, target)
        finally:
            work.remove()
