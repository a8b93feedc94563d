"""S3, and the stores that speak its protocol.

pyarrow's client cannot pin an object's version, abandon an upload, or write without also creating
every folder above, so this one is built on botocore.
"""

from __future__ import annotations

import errno
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any

from fastmr.storage import REQUESTS_AT_ONCE
from fastmr.storage.stores.base import Found, Store
from fastmr.storage.stores.s3_client import S3Client
from fastmr.storage.stores.s3_upload import Multipart, S3Upload, abort_uploads
from fastmr.threads import ordered_map
from fastmr.thresholds import THRESHOLDS

_NEXT_PAGE = {"ContinuationToken": "NextContinuationToken"}


class S3Store(Store):
    def __init__(self, client: S3Client) -> None:
        self._client = client

    def status(self, path: str) -> Found | None:
        """An empty object is the marker of a folder, if other names continue its own."""
        file = refusal = None
        try:
            file = self._head(path) if path else None
        except FileNotFoundError:
            pass
        except PermissionError as error:
            refusal = error
        if file and file.size:
            return file
        try:
            if self._first_key(_prefix(path)) is not None or not path:
                return Found(path, False)
        except FileNotFoundError:  # There is no such bucket.
            return None
        except PermissionError:
            if file is None:
                raise
        if refusal:
            # A role that may list only some prefixes is also refused the names that are missing.
            with suppress(PermissionError):
                if self._first_key(path) != path:
                    return None
            raise refusal
        return file

    def _head(self, path: str) -> Found:
        head = self._client.call("head_object", Key=path)
        return Found(path, True, head["ContentLength"], version=head.get("ETag", ""))

    def _first_key(self, prefix: str) -> str | None:
        pages = self._client.pages("list_objects_v2", _NEXT_PAGE, Prefix=prefix, MaxKeys=1)
        return next((each["Key"] for page in pages for each in page.get("Contents", ())), None)

    def listing(self, folder: str, recursive: bool) -> Iterator[Found]:
        prefix, levels = _prefix(folder), dict[str, Any]() if recursive else {"Delimiter": "/"}
        for page in self._client.pages("list_objects_v2", _NEXT_PAGE, Prefix=prefix, **levels):
            for each in page.get("CommonPrefixes", ()):
                yield Found(each["Prefix"][len(prefix) : -1], False)
            for each in page.get("Contents", ()):
                if not each["Key"].endswith("/"):
                    name, written = each["Key"][len(prefix) :], each["LastModified"].timestamp()
                    yield Found(name, True, each["Size"], written, each.get("ETag", ""))

    def read(
        self, path: str, offset: int, size: int, version: str, take: Callable[[bytes], object]
    ) -> None:
        last = offset + size - 1

        def read_the_rest() -> None:
            nonlocal offset, version
            if offset > last:
                return
            pinned = {"IfMatch": version} if version else {}
            got = self._client.once(
                "get_object", Key=path, Range=f"bytes={offset}-{last}", **pinned
            )
            version = version or got.get("ETag", "")
            with closing(got["Body"]) as body:
                while piece := body.read(THRESHOLDS.download_piece_bytes):
                    take(piece)
                    offset += len(piece)

        try:
            self._client.retried(read_the_rest)
        except OSError as error:
            if error.errno != errno.ERANGE:  # The range starts past the object's end.
                raise

    def create(self, path: str) -> S3Upload:
        return S3Upload(self._client, path)

    def publish(self, source: str, target: str) -> None:
        client, size = self._client, self._head(source).size
        origin = {"Bucket": client.bucket, "Key": source}
        largest = THRESHOLDS.largest_object_copy
        if size <= largest:
            client.call("copy_object", Key=target, CopySource=origin)
            return
        upload, starts = Multipart(client, target), range(0, size, largest)

        def copy(start: int) -> str:
            stop = min(start + largest, size)
            return upload.copy(starts.index(start) + 1, origin, start, stop)

        try:
            upload.complete(list(ordered_map(copy, starts, REQUESTS_AT_ONCE)), size)
        except BaseException:
            upload.abort()
            raise

    def remove(self, path: str, is_tidying: bool = False) -> None:
        with suppress(FileNotFoundError):
            self._client.call("delete_object", is_tidying, Key=path)

    def make_folder(self, path: str) -> None:
        if self._client.flag("allow_bucket_creation", False) and self.status("") is None:
            region = self._client.options.get("region", "us-east-1")
            place = {"CreateBucketConfiguration": {"LocationConstraint": region}}
            self._client.call("create_bucket", False, **({} if region == "us-east-1" else place))

    def remove_folder(self, path: str) -> None:
        abort_uploads(self._client, prefix := _prefix(path))
        pages = self._client.pages("list_objects_v2", _NEXT_PAGE, True, Prefix=prefix)
        keys = [each["Key"] for page in pages for each in page.get("Contents", ())]
        list(ordered_map(lambda key: self.remove(key, True), keys, REQUESTS_AT_ONCE))


def _prefix(folder: str) -> str:
    return folder and folder + "/"
