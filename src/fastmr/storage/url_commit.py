"""Output to a URL. An object store has no rename, so the parts appear one by one, then _SUCCESS.

OUTPUT/_temporary-RANDOM/   tasks write here, and the commit moves the winning attempts out

Jobs that overwrite one output commit in turns. A job removes the folders of all others before it
replaces anything, and one whose folder is gone replaces nothing.
"""

from __future__ import annotations

import os
import random
import re
import threading
import time
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from typing import Self

from fastmr import storage
from fastmr.errors import OutputError
from fastmr.storage import join, name_of, remote, writing
from fastmr.storage.commit import Committer
from fastmr.storage.guard import STAGING, SUCCESS, folders_like
from fastmr.storage.inputs import STAGING_PREFIX
from fastmr.threads import Cancelled, cancelled_by, ordered_map

_STARTED, _COMMITTING = "started", "committing"
_RENEWAL_SECONDS = 5
_LAPSE_SECONDS = 30  # A turn that has not been renewed for so long is a killed job's.


class UrlOutputFolder(Committer):
    def __init__(self, url: str, overwrite: bool, subfolders: str | None) -> None:
        self._own = STAGING_PREFIX + os.urandom(8).hex()
        self._accepted: dict[str, str] = {}
        self._is_new = storage.status(url) is None
        self.staging = self.nearby = join(url, self._own)
        super().__init__(url, overwrite, subfolders)

    def __enter__(self) -> Self:
        try:
            with writing(self.path):
                remote.make_folder(self.staging)
                self._touch(f"{self._own}/{_STARTED}")
            self._check_target()  # Of two jobs that start together, at least one sees the other.
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):
            remote.remove_folder(self.staging)
            if self._is_new and remote.has_folders(self.path) and not remote.files_under(self.path):
                remote.remove_folder(self.path)

    def _take(self, attempt_path: str, name: str) -> None:
        self._accepted[name] = attempt_path

    def commit(self, mark_success: bool = True) -> list[str]:
        """An earlier output loses its _SUCCESS first, so it is never taken for whole when mixed."""
        names = sorted(self._accepted)
        self._subfolders = folders_like(names)
        with writing(self.path), self._turn() as earlier:
            if self._check_target():
                self._remove([n for n in earlier if n == SUCCESS or n.endswith(f"/{_STARTED}")])
                self._remove(earlier)
                for rival in {found[0] for name in earlier if (found := re.match(STAGING, name))}:
                    with suppress(OSError):  # A killed job may have left uploads open there.
                        remote.remove_folder(join(self.path, rival))
            try:
                for folder in {os.path.dirname(name) for name in names} - {""}:
                    remote.make_folder(join(self.path, folder))
                _each(self._publish, names)
                self._require_started(remote.files_under(self.staging))
                if mark_success:
                    self._touch(SUCCESS)
            except BaseException:
                with suppress(OSError):
                    # If the store held this job up until its turn lapsed, the files are another's.
                    if _STARTED in remote.files_under(self.staging):
                        self._remove([SUCCESS, *names])
                raise
        self._is_new = False
        return [join(self.path, name) for name in names]

    @contextmanager
    def _turn(self) -> Iterator[list[str]]:
        """Wait until no other job is committing, and give the files that are not this job's."""
        claim, done = f"{self._own}/{_COMMITTING}", threading.Event()
        while (earlier := self._claim_turn(claim)) is None:
            self._remove([claim])
            time.sleep(random.SystemRandom().uniform(0.05, 1))

        def renew() -> None:
            while not done.wait(_RENEWAL_SECONDS):
                with suppress(OSError, Cancelled), cancelled_by(done.is_set):
                    self._touch(claim)

        renewing = threading.Thread(target=renew)
        renewing.start()
        try:
            yield earlier
        finally:
            done.set()
            renewing.join()

    def _claim_turn(self, claim: str) -> list[str] | None:
        """Each job writes its claim before it looks, so of two, at least one sees the other's."""
        remote.make_folder(self.staging)
        self._touch(claim)
        files = remote.files_under(self.path)
        self._require_started({name.removeprefix(f"{self._own}/") for name in files})
        others = [name for name in files if not name.startswith(f"{self._own}/")]
        rivals = (files[name] for name in others if re.fullmatch(STAGING + _COMMITTING, name))
        now = files.get(claim)  # By the store's clock.
        return None if now is None or any(now - t < _LAPSE_SECONDS for t in rivals) else others

    def _require_started(self, own_files: Container[str]) -> None:
        if _STARTED not in own_files:
            raise OutputError(
                f"{name_of(self.path)}: another job replaced this output while this one ran",
                "that job's output stands; run this one again to replace it",
            )

    def _touch(self, name: str) -> None:
        remote.touch(join(self.path, name))

    def _publish(self, name: str) -> None:
        remote.publish(self._accepted[name], join(self.path, name))

    def _remove(self, names: list[str]) -> None:
        _each(lambda name: remote.remove(join(self.path, name)), names)


def _each(request: Callable[[str], None], names: list[str]) -> None:
    list(ordered_map(request, names, min(len(names), storage.REQUESTS_AT_ONCE)))
