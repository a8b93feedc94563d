"""URLs that go through pyarrow.fs. Stand-ins take the place of the services."""

import errno
from types import SimpleNamespace

import pytest
from pyarrow import fs

import fastmr as mr
from fastmr import storage
from fastmr.storage import remote
from fastmr.storage.stores import arrow
from fastmr.storage.stores.retries import BACK_OFF


class Service:
    """A local folder that answers as a remote file system would. It notes what it is asked."""

    type_name = "hdfs"

    def __init__(self, folder):
        self._local = fs.SubTreeFileSystem(str(folder), fs.LocalFileSystem())
        self.roots, self.paths, self.faults = [], [], []

    def __getattr__(self, name):
        def request(path, *others):
            self.paths.append(path)
            if self.faults:
                raise self.faults.pop()
            return getattr(self._local, name)(path.lstrip("/"), *others)

        return request

    def connect(self, root, **options):
        self.roots.append(root)
        return self


@pytest.fixture
def service(tmp_path, monkeypatch):
    service = Service(tmp_path)
    systems = SimpleNamespace(from_uri=lambda root: (service.connect(root), ""))
    monkeypatch.setattr(arrow, "fs", SimpleNamespace(
        FileSystem=systems, HadoopFileSystem=service.connect, FileType=fs.FileType
    ))  # fmt: skip
    monkeypatch.setattr(BACK_OFF, "first_wait", 0.001)
    yield service
    remote._store.cache_clear()


@pytest.mark.parametrize(
    ("url", "root", "path"),
    [
        ("hdfs://name:8020/mail/a@b", "hdfs://name:8020/", "/mail/a@b"),
        ("hdfs://me@name:8020/a@b", "hdfs://me@name:8020/", "/a@b"),
        ("hdfs:///data/a", "default", "/data/a"),
        ("abfs://account.example/container/a", "abfs://account.example/", "container/a"),
    ],
)
def test_a_url_is_parted_into_its_service_and_its_path(url, root, path, service):
    assert storage.status(url) is None
    assert (service.roots, service.paths) == ([root], [path])
    assert storage.name_of(url) == url.replace("me@", "")


def test_a_missing_libhdfs_is_explained(service):
    def fail(root):
        raise OSError("Unable to load libhdfs: dlopen(./libhdfs.so) failed")

    arrow.fs.FileSystem.from_uri = fail
    with pytest.raises(mr.InputError, match="HDFS needs Java and Hadoop's libhdfs"):
        storage.status("hdfs://name/a")


def test_a_busy_service_is_asked_again_and_a_refusing_one_is_not(service, tmp_path):
    (tmp_path / "a").write_text("tea\n")
    service.faults = [OSError("Azure Error: [ServerBusy] 503 The server is busy.")] * 3
    assert list(mr.Job(mr.Words(), mr.Sum()).run("hdfs://name/a")) == [("tea", 1)]
    service.faults = [OSError("'unavailable.csv': 403 This request is not authorized")]
    with pytest.raises(mr.InputError, match="not authorized"):
        storage.status("hdfs://name/a")


def test_a_file_that_changes_is_not_read(service, tmp_path):
    (tmp_path / "a").write_text("tea\n")
    entry = storage.status("hdfs://name/a")
    (tmp_path / "a").write_text("coffee\n")
    ranges = storage.open_ranges(entry.path, entry.version)
    with ranges, pytest.raises(mr.InputError, match="replaced or changed"):
        ranges.read_into(bytearray(3), 0)


def test_a_missing_file_can_be_removed_whatever_the_service_says(service, tmp_path):
    service.faults = [OSError(errno.EIO, "HDFS Delete failed")]
    storage.remove("hdfs://name/a")
    (tmp_path / "a").touch()
    service.faults = [OSError(errno.EIO, "HDFS Delete failed")]
    with pytest.raises(OSError, match="Delete failed"):
        storage.remove("hdfs://name/a")
