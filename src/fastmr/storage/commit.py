"""Output that appears whole or not at all.

PARENT/.fastmr-RANDOM/            tasks write here
PARENT/.fastmr-RANDOM/accepted/   winning attempts; one rename makes this the output folder
"""

from __future__ import annotations

import errno
import os
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Self

from fastmr.errors import OutputError
from fastmr.storage import name_of, writing
from fastmr.storage.guard import SUCCESS, check_output, folders_like
from fastmr.storage.inputs import Inputs
from fastmr.storage.scratch import PrivateFolder
from fastmr.storage.writer import inherit_access, sync_files


class Committer(ABC):
    """A job's output folder. Making one only checks; leaving it uncommitted leaves nothing."""

    staging: str  # Where tasks write, once it has been entered.
    nearby: str  # A place for temporary files, in the same storage.

    _own: str | None = None  # The name of `staging`, if that lies inside the output.

    def __init__(self, path: str, overwrite: bool, subfolders: str | None) -> None:
        self.path = path
        self._overwrite = overwrite
        self._subfolders = subfolders
        self.spare(Inputs())

    def spare(self, inputs: Inputs) -> None:
        """Refuse, now and at the commit, to replace any of these or to become one of them."""
        self._inputs = inputs
        self._check_target()

    @abstractmethod
    def __enter__(self) -> Self: ...

    @abstractmethod
    def __exit__(self, *exception: object) -> None: ...

    def accept(self, attempt_path: str, name: str) -> None:
        """Make a finished file in `staging` the output's file `name`, which may hold folders."""
        if {"", ".", ".."} & set(name.split("/")):
            raise OutputError(f'"{name_of(name)}" cannot be the name of a file in the output')
        self._take(attempt_path, name)

    @abstractmethod
    def commit(self, mark_success: bool = True) -> list[str]:
        """Put the accepted files in place, and return their paths."""

    def _check_target(self) -> bool:
        """Return whether there is an earlier output to replace. Refuse whatever else is there."""
        return check_output(
            self.path,
            self._inputs,
            self._overwrite,
            is_folder=True,
            subfolders=self._subfolders,
            staging=self._own,
        )

    @abstractmethod
    def _take(self, attempt_path: str, name: str) -> None: ...


class OutputFolder(Committer):
    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        subfolders: str | None = None,
    ) -> None:
        if not os.fspath(path):
            raise OutputError("the output folder's name is empty")
        self._target = os.path.realpath(path)
        self.nearby = os.path.dirname(self._target)
        while not os.path.isdir(self.nearby):
            self.nearby = os.path.dirname(self.nearby)
        self._names: set[str] = set()
        self._new_parents: list[str] = []
        self._work: PrivateFolder | None = None
        super().__init__(os.fspath(path), overwrite, subfolders)

    def __enter__(self) -> Self:
        parent = missing = os.path.dirname(self._target)
        while not os.path.lexists(missing):
            self._new_parents.append(missing)
            missing = os.path.dirname(missing)
        try:
            with writing(self.path):
                if self._new_parents:
                    os.makedirs(parent, exist_ok=True)
                self._work = PrivateFolder(parent)
                self.staging = self._work.path  # A disk may take milliseconds to free a folder.
                self._accepted = os.path.join(self._work.path, "accepted")
                os.mkdir(self._accepted)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        if self._work is not None:
            self._work.remove()
        for parent in self._new_parents:
            with suppress(OSError):  # It holds the output, or something of someone else's.
                os.rmdir(parent)

    def _take(self, attempt_path: str, name: str) -> None:
        with writing(self.path):
            if "/" in name:
                os.makedirs(os.path.join(self._accepted, os.path.dirname(name)), exist_ok=True)
            os.rename(attempt_path, os.path.join(self._accepted, name))
        self._names.add(name)

    def commit(self, mark_success: bool = True) -> list[str]:
        """Sync the accepted files, move them into place at once, and return their paths."""
        names = sorted(self._names)
        self._subfolders = folders_like(names)
        with writing(self.path):
            if mark_success:
                os.close(os.open(os.path.join(self._accepted, SUCCESS), os.O_CREAT, 0o666))
            folders = sorted({"", *map(os.path.dirname, names)})
            sync_files([os.path.join(self._accepted, name) for name in names + folders])
            self._move_into_place()
        with suppress(OSError):  # The output stands; its parent need not even be readable.
            sync_files([os.path.dirname(self._target)])
        return [os.path.join(self.path, name) for name in names]

    def _move_into_place(self) -> None:
        while not self._check_target():
            try:
                # A rename never replaces a folder with files in it, so one racing job wins.
                os.rename(self._accepted, self._target)
                return
            except OSError as error:
                if error.errno not in (errno.EEXIST, errno.ENOTEMPTY):
                    raise
        inherit_access(self._accepted, self._target)
        _exchange(self._accepted, self._target)


def _exchange(new: str, target: str) -> None:
    """Put `new` in the place of `target`, and the old folder beside or in the place of `new`."""
    import ctypes

    at_cwd, rename_exchange = -100, 2
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
    paths = (at_cwd, os.fsencode(new), at_cwd, os.fsencode(target))
    if renameat2 and renameat2(*paths, rename_exchange) == 0:
        return
    # Without an atomic exchange there is a moment with no output, but never one with half.
    try:
        os.rename(target, f"{new}.old")
        os.rename(new, target)
    except BaseException:
        with suppress(OSError):
            os.rename(f"{new}.old", target)
        raise
