import mrjob_jobs
import pytest

# These import mrjob, which only the command provides.
collect_ignore = ["scripts"]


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
