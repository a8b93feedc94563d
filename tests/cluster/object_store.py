"""A bucket on a test's own S3 server, behind a front that records requests and injects faults."""

import io
import socket
import threading
from typing import NamedTuple
from urllib.parse import parse_qsl

import botocore.session
from botocore.config import Config

KEY, SECRET = "AKIDEXAMPLE", "hush/hush+hush"
KEY_OF_TESTS = "AKIDTESTS"  # What the tests themselves ask is neither recorded nor disturbed.

# A "cut" request never reaches the store. The store carries out the other two, and then none or
# only half of its answer arrives.
FAULTS = (503, 500, "cut", "answer lost", "answer cut short")

_CODES = {403: "AccessDenied", 500: "InternalError", 503: "SlowDown"}


class Request(NamedTuple):
    method: str
    key: str
    options: dict
    range: str | None
    authorization: str
    is_copy: bool

    @property
    def kind(self):
        marks = sorted(self.options.keys() & {"list-type", "uploads", "uploadId"})
        return " ".join([self.method, *marks, *["copy"] * self.is_copy])


class Front:
    """WSGI middleware. `fault` gives each request a status, one of FAULTS, or None to pass it."""

    def __init__(self, application):
        self._application = application
        self._one_at_a_time = threading.Lock()  # moto is not safe for racing requests.
        self.reset()

    def reset(self):
        self.requests = []
        self.fault = lambda request: None

    def __call__(self, environ, respond):
        request = Request(
            environ["REQUEST_METHOD"],
            environ["PATH_INFO"][1:].partition("/")[2],
            dict(parse_qsl(environ["QUERY_STRING"], keep_blank_values=True)),
            environ.get("HTTP_RANGE"),
            environ.get("HTTP_AUTHORIZATION", ""),
            "HTTP_X_AMZ_COPY_SOURCE" in environ,
        )
        size = int(environ.get("CONTENT_LENGTH") or 0)
        environ["wsgi.input"] = io.BytesIO(environ["wsgi.input"].read(size))
        fault = None
        if KEY_OF_TESTS not in request.authorization:
            self.requests.append(request)
            fault = self.fault(request)
        if fault in _CODES:
            respond(f"{fault} {_CODES[fault]}", [("Content-Type", "application/xml")])
            return [f"<Error><Code>{_CODES[fault]}</Code><Message>No</Message></Error>".encode()]
        with self._one_at_a_time:
            body = b"" if fault == "cut" else b"".join(self._application(environ, respond))
        return _cut_off(environ["werkzeug.socket"], body, fault) if fault else [body]


def _cut_off(connection, body, fault):
    if fault == "answer cut short" and body:
        yield body[: len(body) // 2]
    connection.shutdown(socket.SHUT_RDWR)
    raise ConnectionAbortedError


def new_client(endpoint):
    return botocore.session.Session().create_client(
        "s3",
        region_name="us-east-1",
        endpoint_url=f"http://{endpoint}",
        aws_access_key_id=KEY_OF_TESTS,
        aws_secret_access_key=SECRET,
        config=Config(request_checksum_calculation="when_required"),
    )


class Bucket:
    def __init__(self, name, server):
        self.name, self.endpoint, self.front = name, server.endpoint, server.front
        self._client = server.client
        self._client.create_bucket(Bucket=name)

    def url(self, path):
        options = f"endpoint_override={self.endpoint}&scheme=http&region=us-east-1"
        return f"s3://{KEY}:{SECRET}@{self.name}/{path}?{options}"

    def put(self, path, data):
        self._client.put_object(Bucket=self.name, Key=path, Body=data)
        return self.url(path)

    def files(self, folder=""):
        """Every object, folder markers included."""
        prefix = folder and f"{folder}/"
        listed = self._client.list_objects_v2(Bucket=self.name, Prefix=prefix).get("Contents", ())
        return {each["Key"].removeprefix(prefix): self._read(each["Key"]) for each in listed}

    def has(self, key):
        listed = self._client.list_objects_v2(Bucket=self.name, Prefix=key).get("Contents", ())
        return any(each["Key"] == key for each in listed)

    def _read(self, key):
        return self._client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def begin_upload(self, path):
        self._client.create_multipart_upload(Bucket=self.name, Key=path)

    def open_uploads(self):
        listed = self._client.list_multipart_uploads(Bucket=self.name).get("Uploads", ())
        return [each["Key"] for each in listed]
