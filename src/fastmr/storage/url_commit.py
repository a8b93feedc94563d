"""Output to a URL. An object store has no rename, so the parts appear one by one, then _SUCCESS.

OUTPUT/_temporary-RANDOM/   tasks write here, and the commit moves the winning attempts out
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from fastmr import storage
from fastmr.storage import join, name_of, remote, writing
from fastmr.storage.commit import SUCCESS, Committer, is_job_file
from fastmr.threads import ordered_map

_TEMPORARY = r"_temporary-[0-9a-f]{16}/"


class UrlOutputFolder(Committer):
    def __init__(self, url: str, *, overwrite: bool = False) -> None:
        self._own = f"_temporary-{os.urandom(8).hex()}"
        self._accepted: dict[str, str] = {}
        self._published: list[str] = []  # To be removed unless the commit gets to its end.
        self._is_new = storage.status(url) is None
        self.staging = self.nearby = join(url, self._own)
        super().__init__(url, overwrite)

    def __enter__(self) -> Self:
        try:
            with writing(self.path):
                remote.make_folder(self.staging)
                self._touch(f"{self._own}/started")
            self._check_target()  # Of two jobs that start together, at least one sees the other.
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):
            self._remove(self._published)
        with suppress(OSError):
            remote.remove_folder(self.staging)
            if self._is_new and not remote.files_under(self.path):
                remote.remove_folder(self.path)

    def _take(self, attempt_path: str, name: str) -> None:
        self._accepted[name] = attempt_path

    def commit(self, mark_success: bool = True) -> list[str]:
        """An earlier output loses its _SUCCESS first, so it is never taken for whole when mixed."""
        names = sorted(self._accepted)
        with writing(self.path):
            if self._check_target():
                self._remove([SUCCESS])
                self._remove(self._earlier_files())
            for folder in {os.path.dirname(name) for name in names} - {""}:
                remote.make_folder(join(self.path, folder))
            self._published = [SUCCESS, *names]
            _each(lambda name: remote.move(self._accepted[name], join(self.path, name)), names)
            if mark_success:
                self._touch(SUCCESS)
        self._published, self._is_new = [], False
        return [join(self.path, name) for name in names]

    def _exists(self) -> bool:
        found = storage.status(self.path)
        return found is not None and (found.kind == "file" or bool(self._earlier_files()))

    def _objection_to_replacing(self) -> str | None:
        names = self._earlier_files()
        if not names:
            return "it is not a folder"
        for path in self._inputs:
            if name_of(path).startswith(name_of(self.path).rstrip("/") + "/"):
                return f"it holds the input {name_of(path)}"
        is_marked = SUCCESS in names
        for name in names:
            is_own = is_job_file(os.path.basename(name), is_marked) and (
                is_marked or "/" not in name
            )
            if not is_own and not re.match(_TEMPORARY, name):
                return f"it holds {name_of(name)}, which no job wrote"
        return None

    def _earlier_files(self) -> list[str]:
        with writing(self.path):
            names = remote.files_under(self.path)
        return [name for name in names if not name.startswith(self._own + "/")]

    def _touch(self, name: str) -> None:
        with remote.Upload(join(self.path, name)):
            pass

    def _remove(self, names: list[str]) -> None:
        _each(lambda name: remote.remove(join(self.path, name)), names)


def _each(request: Callable[[str], None], names: list[str]) -> None:
    list(ordered_map(request, names, min(len(names), storage.REQUESTS_AT_ONCE)))
