import os
import sys

import pytest
import streaming_jobs

# These read standard input, so the search for doctests must not import them.
collect_ignore = ["scripts"]


@pytest.fixture(scope="session")
def _laid_out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streaming")
    streaming_jobs.lay_out(folder)
    return folder


@pytest.fixture
def desk(_laid_out, monkeypatch):
    """Work in a folder that holds the streaming jobs' scripts and inputs."""
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)  # For python3.
    monkeypatch.chdir(_laid_out)
    return _laid_out
