"""mrjob scripts, on mrjob's own local runners or on fastmr."""

import real_mrjob

from benchmarks.contenders.with_command import fastmr
from benchmarks.jobs import FOLDER


def script(source, output, name, runner=None):
    arguments = [str(FOLDER / f"mrjob_{name}.py"), source, "--output-dir", output]
    if runner is None:
        return fastmr("mrjob", *arguments)
    return [real_mrjob.python(), *arguments, "-r", runner, "--no-conf", "--no-bootstrap-mrjob"]
