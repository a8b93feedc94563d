"""What fastmr asks of a remote store. Each method retries what may pass, and raises OSError."""

from __future__ import annotations

import errno
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol


class Found(NamedTuple):
    """A file or a folder in a store."""

    name: str  # Relative to the folder that was listed.
    is_file: bool
    size: int = 0
    written: float = 0  # In seconds, by the store's clock.
    version: str = ""  # It changes when the file does.


class Sending(Protocol):
    """A file on its way to a store."""

    def write(self, data: memoryview, /) -> None: ...

    def finish(self) -> None: ...

    def abandon(self) -> None:
        """Leave nothing of it behind."""


class Store(ABC):
    has_folders = False  # In an object store, a folder is only a prefix that some names share.

    @abstractmethod
    def status(self, path: str) -> Found | None: ...

    @abstractmethod
    def listing(self, folder: str, recursive: bool) -> Iterator[Found]:
        """It is empty if there is no such folder."""

    @abstractmethod
    def read(
        self, path: str, offset: int, size: int, version: str, take: Callable[[bytes], object]
    ) -> None:
        """Give `take` a range of a file in pieces, as far as the file goes.

        If `version` is given and the file no longer has it, this fails.
        """

    @abstractmethod
    def create(self, path: str) -> Sending: ...

    @abstractmethod
    def publish(self, source: str, target: str) -> None:
        """Give a file another name. The old one may stay, until its folder is removed."""

    @abstractmethod
    def remove(self, path: str) -> None:
        """A missing file is no error."""

    @abstractmethod
    def make_folder(self, path: str) -> None:
        """Make ready for files to be written in it."""

    @abstractmethod
    def remove_folder(self, path: str) -> None:
        """With all that it holds, unfinished uploads included."""


def replaced() -> OSError:
    return OSError(errno.ESTALE, "it was replaced or changed while the job was reading it")
