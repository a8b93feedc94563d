"""Running a script, and what the command that runs it tells the script's jobs."""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Collection, Sequence
from types import ModuleType
from typing import Any


class Session:
    """This one serves a program that imports a job itself. Each command has a subclass."""

    def take_flags(self, arguments: Sequence[str], jobs_own: Collection[str]) -> Sequence[str]:
        """Take out the flags that are meant for fastmr, and return the job's arguments."""
        return arguments

    def run_options(self, job: Any) -> dict[str, Any]:
        """The keyword arguments of `Job.run`, for a job that is about to run."""
        return {}

    def launch(self, job: Any) -> None:
        """Run a job as the script's whole work."""
        with job.make_runner() as runner:
            runner.run()
            if prints_output(job):
                job.stdout.writelines(runner.cat_output())
                job.stdout.flush()


current = Session()


def prints_output(job: Any) -> bool:
    asked: bool | None = job.options.cat_output
    return not job.options.output_dir if asked is None else asked


def run_script(path: str, arguments: Sequence[str]) -> None:
    """As `python PATH ARGUMENT...` does."""
    path = os.path.abspath(path)
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    module = ModuleType("__main__")
    module.__file__ = path
    del vars(module)["__spec__"]  # Python 3.15 warns, in a traceback, of one that is None.
    atexit.register(vars(module).clear)  # As Python does, which closes its files in good order.
    before = sys.modules["__main__"], sys.argv
    sys.modules["__main__"], sys.argv = module, [path, *arguments]
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    try:
        exec(code, vars(module))
    finally:
        sys.modules["__main__"], sys.argv = before
