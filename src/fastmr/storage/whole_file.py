"""A single file, such as a report, that appears whole or not at all."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from fastmr.storage import create, is_url, without_file_scheme, writing
from fastmr.storage.guard import descriptor_of
from fastmr.storage.scratch import PrivateFolder
from fastmr.storage.writer import inherit_access, sync_files


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Write one file, which takes the place of any earlier one only if the block succeeds."""
    path = without_file_scheme(os.fspath(path))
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
        if (descriptor := descriptor_of(path)) is not None:
            sys.stdout.flush()
            # Opened anew, it would have an offset of its own, and be written over.
            with open(descriptor, "wb", closefd=False) as shared:
                yield shared
            return
        if not is_replaceable(path):
            with open(path, "ab") as file:  # A device or a pipe must not be replaced.
                yield file
            return
        with drafts_for(path) as folder:
            with open(draft := os.path.join(folder, "draft"), "wb") as file:
                yield file
            put_in_place(draft, path)


def is_replaceable(path: str) -> bool:
    """Whether a draft can be renamed to it. It cannot to a URL, a device or a pipe."""
    is_special = os.path.exists(path) and not os.path.isfile(path)
    return not (is_url(path) or is_special or descriptor_of(path) is not None)


@contextmanager
def drafts_for(path: str) -> Iterator[str]:
    """A temporary folder, on the file system of a file that is to be written."""
    with writing(path):
        work = PrivateFolder(os.path.dirname(os.path.realpath(path)))
    try:
        yield work.path
    finally:
        work.remove()


def put_in_place(draft: str, path: str) -> None:
    target = os.path.realpath(path)
    with writing(path):
        sync_files([draft])
        inherit_access(draft, target)
        os.replace(draft, target)
