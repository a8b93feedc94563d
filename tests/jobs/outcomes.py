"""What a job left behind, in a form that can be compared between fastmr, the model and Hadoop."""

import hashlib
from typing import NamedTuple

import model
import twins

import fastmr


class Failed(NamedTuple):
    reason: str


class Written(NamedTuple):
    files: dict
    counters: dict  # Without the zeros, which Hadoop sometimes lists and sometimes does not.

    @classmethod
    def of(cls, files, counters):
        return cls(files, {name: count for name, count in counters.items() if count})

    @classmethod
    def to(cls, folder, counters):
        """Hadoop's .crc sidecars are left out."""
        files = (path for path in folder.iterdir() if path.suffix != ".crc")
        return cls.of({path.name: path.read_bytes() for path in files}, counters)

    def digests(self):
        return {
            name: {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
            for name, data in self.files.items()
        }


def by_fastmr(case, paths, output, **options):
    job, source = twins.define(fastmr, case.job, case.reducers, case.conf, paths)
    try:
        return Written.to(output, job.run(source, output, **options).counters)
    except fastmr.FastMRError as error:
        return Failed(str(error))


def modelled(case, paths):
    """The model's whole outcome, or None if a number or a partition fails the job."""
    job, source = twins.define(model, case.job, case.reducers, case.conf, paths)
    try:
        return job.run(source)
    except ValueError:
        return None


def by_model(case, paths):
    outcome = modelled(case, paths)
    return Written.of(outcome.files, outcome.counters) if outcome else Failed("in the model")


def assert_same(actual, expected, about):
    """Point at the first line that differs: a diff of whole parts would take minutes."""
    if failures := [side for side in (actual, expected) if isinstance(side, Failed)]:
        assert len(failures) == 2, f"only one side failed: {about}\n{failures[0].reason}"
        return
    assert actual.files.keys() == expected.files.keys(), about
    for name, data in expected.files.items():
        lines = zip(actual.files[name].split(b"\n"), data.split(b"\n"), strict=False)
        for number, (line, wanted) in enumerate(lines, 1):
            if line != wanted:
                raise AssertionError(f"{name}:{number}: {about}\n{line!r:.2000}\n{wanted!r:.2000}")
        assert len(actual.files[name]) == len(data), f"{name}: {about}"
    assert actual.counters == expected.counters, f"{actual.counters}, {expected.counters}: {about}"
