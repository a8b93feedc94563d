"""All-or-nothing output, and the private folders that it and scratch files live in."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import fastmr as mr
from fastmr.errors import OutputError
from fastmr.storage.commit import OutputFolder
from fastmr.storage.scratch import NamelessFile, Scratch
from fastmr.storage.whole_file import whole_file
from fastmr.storage.writer import part_writer


def stage(folder, data, name="part-r-00000"):
    attempt = os.path.join(folder.staging, "attempt")
    with part_writer(attempt) as writer:
        writer.write(data)
    folder.accept(attempt, name)


def publish(path, data, **options):
    with OutputFolder(path, **options) as folder:
        stage(folder, data)
        return folder.commit()


def contents(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def test_the_folder_appears_only_at_the_commit(tmp_path):
    out = tmp_path / "out"
    with OutputFolder(out) as folder:
        stage(folder, b"a")
        Path(folder.staging, "losing-attempt").touch()
        assert not out.exists()
        assert folder.commit() == [str(out / "part-r-00000")]
    assert contents(tmp_path) == {"out": False, "out/part-r-00000": b"a", "out/_SUCCESS": b""}
    (tmp_path / "plain").mkdir()
    assert out.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_failure_leaves_not_even_new_parent_folders(tmp_path):
    with OutputFolder(tmp_path / "a/b/out") as folder:
        stage(folder, b"a")
    assert contents(tmp_path) == {}


def test_of_two_racing_jobs_the_first_to_commit_wins(tmp_path):
    with OutputFolder(tmp_path / "out") as slow:
        stage(slow, b"slow")
        publish(tmp_path / "out", b"fast")
        with pytest.raises(OutputError, match="already exists"):
            slow.commit()
    assert contents(tmp_path) == {"out": False, "out/part-r-00000": b"fast", "out/_SUCCESS": b""}


def test_overwrite_keeps_the_old_output_until_the_new_is_complete(tmp_path):
    out = tmp_path / "out"
    publish(out, b"old")
    (out / "part-r-00001").touch()
    (out / ".part-r-00001.crc").touch()
    before = contents(tmp_path)
    with OutputFolder(out, overwrite=True) as failing:
        stage(failing, b"half")
    assert contents(tmp_path) == before
    publish(out, b"new", overwrite=True)
    assert contents(tmp_path) == {"out": False, "out/part-r-00000": b"new", "out/_SUCCESS": b""}


@pytest.mark.parametrize("name", ["thesis.txt", ".env", "sub/notes", "scan-m-00001.jpg"])
def test_overwrite_spares_a_folder_with_other_files_even_ones_added_meanwhile(tmp_path, name):
    out = tmp_path / "out"
    publish(out, b"old")
    with OutputFolder(out, overwrite=True) as folder:
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_bytes(b"mine")
        with pytest.raises(OutputError, match="which no job wrote"):
            folder.commit()
    assert (out / name).read_bytes() == b"mine"


def test_overwrite_spares_a_folder_that_holds_an_input_under_any_name(tmp_path):
    [part] = publish(tmp_path / "out", b"old")
    (tmp_path / "link").symlink_to(part)
    with pytest.raises(OutputError, match="holds the input"):
        mr.Job().run(tmp_path / "link", tmp_path / "out", overwrite=True)


def test_a_full_disk_has_a_remedy():
    with pytest.raises(OutputError, match="free some space"), part_writer("/dev/full") as writer:
        writer.write(b"a")


def test_a_whole_file_replaces_the_old_one_only_when_finished(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_bytes(b"old")
    path.chmod(0o600)
    with pytest.raises(ZeroDivisionError), whole_file(path) as file:
        file.write(b"%d" % (1 // 0))
    assert contents(tmp_path) == {"rows.csv": b"old"}
    with whole_file(path) as file:
        file.write(b"new")
    assert contents(tmp_path) == {"rows.csv": b"new"}
    assert path.stat().st_mode & 0o777 == 0o600


def test_scratch_is_made_on_first_use_and_is_private(tmp_path):
    with Scratch(tmp_path) as scratch:
        assert contents(tmp_path) == {}
        assert scratch.path("run") != scratch.path("run")
        assert os.stat(scratch.folder).st_mode & 0o777 == 0o700
    assert contents(tmp_path) == {}


def test_a_later_run_clears_what_a_killed_one_left_and_only_that(tmp_path):
    (tmp_path / ".fastmr-notes").mkdir()
    (tmp_path / ".fastmr-notes/todo").touch()
    with Scratch(tmp_path) as running:
        Path(running.path("run")).touch()
        before = contents(tmp_path)
        code = (
            "import os, sys; from fastmr.storage.scratch import Scratch\n"
            "open(Scratch(sys.argv[1]).path('run'), 'w'); os.kill(os.getpid(), 9)"
        )
        subprocess.run([sys.executable, "-c", code, tmp_path], check=False)
        assert contents(tmp_path) != before
        with Scratch(tmp_path) as later:
            later.path("run")
        assert contents(tmp_path) == before


def test_a_nameless_file_is_local_even_if_the_temporary_folder_is_a_url():
    with closing(NamelessFile(lambda: "s3://bucket/tmp")) as file:
        assert [file.append(b"ab"), file.append(b"cde")] == [0, 2]
        assert file.read(1, 3) == b"bcd"
