"""A bucket on a test's own S3 server, and a record of what was asked of that server."""

from typing import NamedTuple

from pyarrow import fs

KEY, SECRET = "AKIDEXAMPLE", "hush/hush+hush"

_DENIED = b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"


class Request(NamedTuple):
    method: str
    path: str
    range: str | None
    authorization: str


class Recorder:
    """WSGI middleware. It refuses the requests for which `denies` is true."""

    def __init__(self, application):
        self._application = application
        self.reset()

    def reset(self):
        self.requests = []
        self.denies = lambda request: False

    def __call__(self, environ, respond):
        names = ("REQUEST_METHOD", "PATH_INFO", "HTTP_RANGE", "HTTP_AUTHORIZATION")
        request = Request(*map(environ.get, names))
        self.requests.append(request)
        if self.denies(request):
            respond("403 Forbidden", [("Content-Type", "application/xml")])
            return [_DENIED]
        return self._application(environ, respond)


class Bucket:
    def __init__(self, name, endpoint, recorder):
        self.name, self.endpoint, self.recorder = name, endpoint, recorder
        self._system = fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region="us-east-1",
            scheme="http",
            endpoint_override=endpoint,
            allow_bucket_creation=True,
        )
        self._system.create_dir(name)

    def url(self, path):
        options = f"endpoint_override={self.endpoint}&scheme=http&region=us-east-1"
        return f"s3://{KEY}:{SECRET}@{self.name}/{path}?{options}"

    def put(self, path, data):
        with self._system.open_output_stream(f"{self.name}/{path}", compression=None) as file:
            file.write(data)
        return self.url(path)

    def files(self, folder=""):
        root = f"{self.name}/{folder}".rstrip("/")
        found = self._system.get_file_info(fs.FileSelector(root, True, recursive=True))
        return {
            info.path[len(root) + 1 :]: self._system.open_input_file(info.path).read()
            for info in found
            if info.is_file
        }

    def names(self):
        """At the top level, folders included."""
        found = self._system.get_file_info(fs.FileSelector(self.name))
        return sorted(info.base_name for info in found)
