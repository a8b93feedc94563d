import doctest
import re
from pathlib import Path

from fastmr.cli import main

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs" / "lab.md").read_text(encoding="utf-8")


def test_the_guides_python_gives_what_it_shows(monkeypatch):
    monkeypatch.chdir(ROOT)
    examples = doctest.DocTestParser().get_doctest(GUIDE.replace("```", "\n"), {}, "lab", None, 0)
    failed, tried = doctest.DocTestRunner().run(examples)
    assert tried and not failed


def test_the_guides_commands_print_what_it_shows(monkeypatch, capfd):
    monkeypatch.chdir(ROOT)
    sessions = re.findall(r"```console\n\$ fastmr (.*?)\n(.*?)```", GUIDE, re.DOTALL)
    assert sessions
    for command, shown in sessions:
        assert main(command.split()) == 0
        assert capfd.readouterr().out == shown
