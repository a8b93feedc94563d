"""Writing an object to S3: a small one in one request, and a large one in parts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from threading import Event

from fastmr.storage.stores.s3_client import S3Client
from fastmr.threads import cancelled_by, wait_for
from fastmr.thresholds import THRESHOLDS

_GROWTH = 1400  # A part is this fraction of what went before, so that 10,000 of them hold 5 TB.
_MOST_UNSENT = 48 << 20
_NEXT_PAGE = {"KeyMarker": "NextKeyMarker", "UploadIdMarker": "NextUploadIdMarker"}


class Multipart:
    """An open upload. The store keeps it, and charges for it, until it is completed or aborted."""

    def __init__(self, client: S3Client, key: str) -> None:
        self._client, self._key, tries = client, key, 0

        def begin() -> str:
            nonlocal tries
            tries += 1
            return str(client.once("create_multipart_upload", Key=key)["UploadId"])

        self._id = ""
        try:
            self._id = client.retried(begin)
        finally:
            if tries > bool(self._id):  # A try whose answer was lost may have opened one too.
                abort_uploads(client, key, is_whole_key=True, spared=self._id)
        self._call = partial(client.call, Key=key, UploadId=self._id)

    def send(self, number: int, data: bytearray) -> str:
        return str(self._call("upload_part", PartNumber=number, Body=data)["ETag"])

    def copy(self, number: int, origin: Mapping[str, str], start: int, stop: int) -> str:
        span = f"bytes={start}-{stop - 1}"
        got = self._call(
            "upload_part_copy", PartNumber=number, CopySource=origin, CopySourceRange=span
        )
        return str(got["CopyPartResult"]["ETag"])

    def complete(self, tags: Sequence[str], size: int) -> None:
        parts = [{"PartNumber": number, "ETag": tag} for number, tag in enumerate(tags, 1)]
        try:
            self._call("complete_multipart_upload", MultipartUpload={"Parts": parts})
        except FileNotFoundError:  # An earlier try may have succeeded, and its answer been lost.
            if self._client.call("head_object", Key=self._key)["ContentLength"] != size:
                raise

    def abort(self) -> None:
        with suppress(OSError):
            self._call("abort_multipart_upload", True)


def abort_uploads(
    client: S3Client, prefix: str, is_whole_key: bool = False, spared: str = ""
) -> None:
    with suppress(OSError):  # Many roles may not list uploads.
        pages = client.pages("list_multipart_uploads", _NEXT_PAGE, True, Prefix=prefix)
        for each in [each for page in pages for each in page.get("Uploads", ())]:
            key, upload = each["Key"], each["UploadId"]
            if upload != spared and (key == prefix or not is_whole_key):
                with suppress(FileNotFoundError):
                    client.call("abort_multipart_upload", True, Key=key, UploadId=upload)


def part_size(sent: int) -> int:
    return max(THRESHOLDS.smallest_upload_part, sent // _GROWTH)


class S3Upload:
    """Full parts are sent on other threads while the next is being filled."""

    def __init__(self, client: S3Client, key: str) -> None:
        self._client, self._key = client, key
        self._held = bytearray()
        self._sent = 0
        self._multipart: Multipart | None = None
        self._parts: list[Future[str]] = []
        self._senders = ThreadPoolExecutor(4, "fastmr-upload")
        self._abandoned = Event()

    def write(self, data: memoryview, /) -> None:
        while data:
            room = part_size(self._sent) - len(self._held)
            self._held += data[:room]
            if len(data) >= room:
                self._send_part()
            data = data[room:]

    def _send_part(self) -> None:
        multipart = self._multipart = self._multipart or Multipart(self._client, self._key)
        part, self._held, number = self._held, bytearray(), len(self._parts) + 1

        def send() -> str:
            with cancelled_by(self._abandoned.is_set):
                return multipart.send(number, part)

        at_once = max(1, _MOST_UNSENT // len(part))
        if len(self._parts) >= at_once:
            wait_for(self._parts[-at_once])
        self._parts.append(self._senders.submit(send))
        self._sent += len(part)

    def finish(self) -> None:
        if self._multipart is None:
            self._client.call("put_object", Key=self._key, Body=self._held)
            return
        if self._held:
            self._send_part()
        self._multipart.complete(list(map(wait_for, self._parts)), self._sent)
        self._senders.shutdown()

    def abandon(self) -> None:
        self._abandoned.set()
        self._senders.shutdown(cancel_futures=True)  # A part under way could outlive the abort.
        if self._multipart:
            self._multipart.abort()
