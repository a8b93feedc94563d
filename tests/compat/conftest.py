import mrjob_jobs
import pytest

# The scripts import mrjob, and another folder has a module of this name.
collect_ignore = ["scripts", "conftest.py"]


@pytest.fixture(scope="session")
def _mrjob_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mrjob")
    mrjob_jobs.lay_out(folder)
    return folder


@pytest.fixture
def desk(_mrjob_folder, monkeypatch):
    """Work in a folder that holds the mrjob scripts and their inputs."""
    monkeypatch.chdir(_mrjob_folder)
    return _mrjob_folder
