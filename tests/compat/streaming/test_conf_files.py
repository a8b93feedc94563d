"""Properties from -conf files, in each of the forms that Hadoop reads."""

from pathlib import Path

import pytest

import fastmr as mr
from fastmr import streaming

OPENING = '<configuration xmlns:xi="http://www.w3.org/2001/XInclude">'


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CITY", "Goa")
    Path("in.txt").write_text("a\n")
    Path("etc").mkdir()
    Path("etc/more.xml").write_text(f'{OPENING}<property name="x" value="more"/></configuration>')


def x_given(body, *flags):
    Path("etc/site.xml").write_text(f"{OPENING}{body}</configuration>")
    job = ["-conf", "etc/site.xml", *flags, "-input", "in.txt", "-mapper", "printenv x"]
    [(value, _)] = streaming.run(job)
    return value


@pytest.mark.parametrize(
    ("body", "value"),
    [
        ('<property name="x" value="short"/>', "short"),
        ('<property name="x" value="1"/><xi:include href="more.xml"/>', "more"),
        ('<xi:include href="more.xml"/><property name="x"><value>2</value></property>', "2"),
        ('<property name="x" value="1" final="true"/><xi:include href="more.xml"/>', "1"),
        ('<configuration><property name="x" value="nested"/></configuration>', "nested"),
        (
            '<xi:include href="gone.xml">'
            '<xi:fallback><property name="x" value="spare"/></xi:fallback></xi:include>',
            "spare",
        ),
        ('<property name="x" value="${y}/${env.CITY}"/><property name="y" value="in"/>', "in/Goa"),
        ('<property name="x" value="${mapred.reduce.tasks} ${z}"/>', "1 ${z}"),
    ],
)
def test_a_property_reaches_the_command(body, value):
    assert x_given(body) == value


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<xi:include href="gone.xml"/>', "gone.xml"),
        ('<xi:include href="site.xml"/>', "includes itself"),
        ('<property name="mapred.input.pathFilter.class" value="a.b.Filter"/>', "a.b.Filter"),
    ],
)
def test_what_cannot_be_honoured_is_refused(body, message):
    with pytest.raises(mr.JobError, match=message):
        x_given(body)
