"""Choosing how an output folder is committed: on a local disk, or at a URL."""

from __future__ import annotations

import os

from fastmr.storage import is_url, without_file_scheme
from fastmr.storage.commit import Committer, OutputFolder


def output_folder(
    path: str | os.PathLike[str], overwrite: bool, subfolders: str | None = None
) -> Committer:
    """`subfolders` is a regular expression for the names of those that the job writes, if any."""
    path = without_file_scheme(os.fspath(path))
    if not is_url(path):
        return OutputFolder(path, overwrite=overwrite, subfolders=subfolders)
    from fastmr.storage.url_commit import UrlOutputFolder

    return UrlOutputFolder(path, overwrite, subfolders)
