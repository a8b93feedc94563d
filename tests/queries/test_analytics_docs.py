"""The examples in the analytics guide and the API reference, and that the reference is whole."""

import doctest
import inspect
import re
import shlex
from pathlib import Path

import pytest

import fastmr as mr
from fastmr.cli import main

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs" / "api.md").read_text()


@pytest.mark.parametrize(
    "page", ["analytics.md", "api.md", "expressions.md", "reports.md", "rows.md"]
)
def test_the_examples_print_what_the_page_shows(page, tmp_path, monkeypatch, capfd):
    path = ROOT / "docs" / page
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testfile(str(path), module_relative=False, verbose=False)
    assert (failed, attempted > 0) == (0, True), capfd.readouterr().out
    text = path.read_text().replace("\\\n", "")
    for command, shown in re.findall(r"```console\n\$ fastmr (.*?)\n(.*?)```", text, re.DOTALL):
        assert main(shlex.split(command)) == 0
        assert capfd.readouterr().out == shown


def test_the_reference_has_every_public_name():
    assert [name for name in mr.__all__ if not re.search(rf"`{name}\b", REFERENCE)] == []


def test_the_reference_gives_real_arguments():
    for name, arguments in re.findall(r"`(\w+)\(([^`]*)\)`", REFERENCE):
        if name in mr.__all__:
            listed = set(re.findall(r"(?<![=\w])[a-z_]+", arguments))
            assert listed <= set(inspect.signature(getattr(mr, name)).parameters), name
