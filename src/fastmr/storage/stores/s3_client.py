"""Requests to S3, through botocore, with fastmr's retries in the place of its own."""

from __future__ import annotations

import errno
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import botocore.session
import urllib3.exceptions
from botocore import UNSIGNED, exceptions
from botocore.config import Config
from botocore.loaders import create_loader
from botocore.parsers import ResponseParserError

from fastmr.storage.stores.base import replaced
from fastmr.storage.stores.retries import Fault, retried

T = TypeVar("T")

_LOADER = create_loader()  # It keeps S3's description, which is slow to read.
_CONNECTIONS = 64
_SILENT_SECONDS = 60
_SILENT_COPY_SECONDS = 900  # Some stores say nothing until they are done.
_SLOW_OPERATIONS = ("copy_object", "upload_part_copy", "complete_multipart_upload")
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_PASSING_CODES = ("RequestTimeout", "IncompleteBody", "OperationAborted", "SlowDown")
_BROKEN_ANSWERS = (
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    urllib3.exceptions.HTTPError,
    ResponseParserError,
)
_ERRNOS = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 416: errno.ERANGE}
# These are the options of pyarrow's URLs. The last three have no effect here.
_OPTIONS = (
    "region", "endpoint_override", "scheme", "allow_bucket_creation",
    "tls_ca_file_path", "tls_ca_dir_path", "tls_verify_certificates",
    "allow_bucket_deletion", "allow_delayed_open", "smart_defaults",
)  # fmt: skip


class S3Client:
    """One bucket's. Any number of threads may use it."""

    def __init__(self, bucket: str, key: str, secret: str, options: Mapping[str, str]) -> None:
        if unknown := sorted(options.keys() - _OPTIONS):
            raise OSError(f"{unknown[0]} is not one of the options {', '.join(_OPTIONS[:-3])}")
        self.bucket, self.options = bucket, options
        self._session = botocore.session.Session()
        self._session.register_component("data_loader", _LOADER)
        if key:
            self._session.set_credentials(key, secret)
        self._clients: dict[int, Any] = {}
        self._making = threading.Lock()
        self._has_answered = False

    def call(self, operation: str, is_tidying: bool = False, **arguments: Any) -> Any:
        return self.retried(lambda: self.once(operation, **arguments), is_tidying)

    def pages(
        self, operation: str, markers: Mapping[str, str], is_tidying: bool = False, **arguments: Any
    ) -> Iterator[Any]:
        """`markers` gives each argument that continues a listing, and the answer's name for it."""
        while True:
            yield (page := self.call(operation, is_tidying, **arguments))
            if not page.get("IsTruncated"):
                return
            arguments |= {argument: page[name] for argument, name in markers.items()}

    def once(self, operation: str, **arguments: Any) -> Any:
        """For use within `retried`."""
        client = self._client(
            _SILENT_COPY_SECONDS if operation in _SLOW_OPERATIONS else _SILENT_SECONDS
        )
        answer = getattr(client, operation)(Bucket=self.bucket, **arguments)
        self._has_answered = True
        return answer

    def retried(self, request: Callable[[], T], is_tidying: bool = False) -> T:
        try:
            return retried(request, self._judge, is_tidying)
        except exceptions.ClientError as error:
            status, found = _status_of(error), error.response.get("Error", {})
            if status == 412:
                raise replaced() from None
            reason = f"{found.get('Message') or 'refused'} ({found.get('Code') or status})"
            raise OSError(_ERRNOS.get(status), reason) from None
        except (exceptions.BotoCoreError, ValueError) as error:
            raise OSError(str(error)) from None

    def _judge(self, error: Exception) -> Fault:
        if isinstance(error, exceptions.ClientError):
            self._has_answered = True
            code = error.response.get("Error", {}).get("Code")
            passes = _status_of(error) in _PASSING_STATUSES or code in _PASSING_CODES
            return "passing" if passes else "lasting"
        if isinstance(error, (exceptions.ConnectionError, *_BROKEN_ANSWERS)):
            return "passing" if self._has_answered else "doubtful"
        return "lasting"

    def _client(self, timeout: int) -> Any:
        with self._making:
            if timeout not in self._clients:
                self._clients[timeout] = self._new_client(timeout)
            return self._clients[timeout]

    def _new_client(self, timeout: int) -> Any:
        options = self.options
        endpoint = options.get("endpoint_override")
        if endpoint and "://" not in endpoint:
            endpoint = f"{options.get('scheme', 'https')}://{endpoint}"
        authorities = options.get("tls_ca_file_path") or options.get("tls_ca_dir_path")
        config = Config(
            signature_version=None if self._session.get_credentials() else UNSIGNED,
            retries={"total_max_attempts": 1},
            connect_timeout=10,
            read_timeout=timeout,
            max_pool_connections=_CONNECTIONS,
            # Many stores that speak S3 do not know the checksums that Amazon added in 2025.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        return self._session.create_client(
            "s3",
            region_name=options.get("region"),
            endpoint_url=endpoint,
            use_ssl=options.get("scheme") != "http",
            verify=authorities if self.flag("tls_verify_certificates", True) else False,
            config=config,
        )

    def flag(self, option: str, default: bool) -> bool:
        return self.options.get(option, str(default)).lower() not in ("false", "0")


def _status_of(error: exceptions.ClientError) -> int:
    return int(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0))
