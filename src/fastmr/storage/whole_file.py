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
        if os.path.exists(path) and not os.path.isfile(path):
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
            inherit_access(draft, target)
            os.replace(draft, target)
        finally:
            work.remove()
