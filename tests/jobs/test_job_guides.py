import doctest
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "page", ["jobs.md", "porting.md", "formats.md", "pipelines.md", "mrjob.md", "../README.md"]
)
def test_the_examples_in_a_guide_print_what_it_shows(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    text = (ROOT / "docs" / page).read_text().replace("```", "\n")
    examples = doctest.DocTestParser().get_doctest(text, {"__name__": "guide"}, page, page, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert outcome.attempted
    assert not outcome.failed
