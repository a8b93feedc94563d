"""The files and archives that a streaming job ships to its tasks."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from fastmr.errors import InputError, JobError, clipped
from fastmr.storage import is_url, name_of

_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz")
_ZIP_SUFFIXES = (".zip", ".jar")


def stage(files: Iterable[str], archives: Iterable[str], folder: str) -> dict[str, str]:
    """Copy `files` and unpack `archives`, each given as PATH or PATH#NAME, into `folder`.

    As on a cluster, the copies are executable and the originals are left alone. Returns the new
    paths by name.
    """
    staged: dict[str, str] = {}
    sources: dict[str, str] = {}
    for entries, place in ((files, _copy), (archives, _unpack)):
        for source, name in _named(entries):
            if sources.setdefault(name, source) != source:
                raise JobError(
                    f"{clipped(sources[name], 200)} and {clipped(source, 200)} are both shipped "
                    f"as {clipped(name)}",
                    hint="give one another name, as PATH#NAME",
                )
            if name not in staged:
                staged[name] = os.path.join(folder, name)
                try:
                    place(source, staged[name])
                except OSError as error:
                    raise InputError(
                        f"cannot ship {clipped(source, 200)}: {error.strerror}"
                    ) from None
    return staged


def local_path(path: str) -> str:
    """Turn Hadoop's spellings of a local file into a plain path.

    >>> local_path("file:/data/in"), local_path("file:///data/in"), local_path("s3://data/in")
    ('/data/in', '/data/in', 's3://data/in')
    """
    return re.sub("^file:/+", "/", path)


def _named(entries: Iterable[str]) -> Iterator[tuple[str, str]]:
    for entry in entries:
        path, _, alias = entry.partition("#")
        if is_url(path := local_path(path)):
            raise JobError(
                f"cannot ship {name_of(path)}: it is not on this machine",
                hint="copy it here, and give its path",
            )
        if "/" in alias:
            raise JobError(f"cannot ship {clipped(entry, 200)}: the name after # holds a /")
        for source in map(os.path.abspath, _matches(path)):
            yield source, alias or os.path.basename(source)


def _matches(pattern: str) -> list[str]:
    if os.path.exists(pattern):
        return [pattern]
    import glob

    if matches := sorted(glob.glob(pattern)):
        return matches
    raise InputError(f"cannot ship {clipped(pattern, 200)}: no such file or folder")


def _copy(source: str, target: str) -> None:
    import shutil

    if os.path.isdir(source):
        os.symlink(source, target)
    else:
        shutil.copyfile(source, target)
        os.chmod(target, 0o700)


def _unpack(source: str, target: str) -> None:
    if source.lower().endswith(_TAR_SUFFIXES):
        _untar(source, target)
    elif source.lower().endswith(_ZIP_SUFFIXES):
        _unzip(source, target)
    else:
        _copy(source, target)


def _untar(source: str, target: str) -> None:
    # Unlike tarfile before Python 3.11.4, the system's tar writes nothing outside the folder.
    import subprocess

    os.mkdir(target)
    done = subprocess.run(["tar", "-xf", source, "-C", target], capture_output=True, check=False)
    if done.returncode:
        complaint = " ".join(os.fsdecode(done.stderr).split())
        raise InputError(f"cannot unpack {clipped(source, 200)}: {clipped(complaint, 200)}")


def _unzip(source: str, target: str) -> None:
    import zipfile
    import zlib

    os.mkdir(target)
    try:
        with zipfile.ZipFile(source) as archive:
            for member in archive.infolist():
                os.chmod(archive.extract(member, target), 0o700)
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"cannot unpack {clipped(source, 200)}: {clipped(str(error))}") from None
