"""The folder that a job's tasks work in, and the commands that run tasks as processes."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from fastmr.compat.mrjob.inside import Role
from fastmr.compat.mrjob.util import expand_path
from fastmr.compat.streaming import shipping
from fastmr.steps.command import launch

if TYPE_CHECKING:
    from fastmr.steps.command.step import Command

_SHIPPED_IN_SETUP = re.compile(r"([^\s:;=|&<>()'\"]+)#([^\s:;=|&<>()'\"/]*)(/?)")


class TaskFolder:
    """`path` gets the shipped files, and links to whatever else is in the present folder."""

    def __init__(self, job: Any, path: str) -> None:
        options = job.options
        self.path, self._job, self._home = path, job, os.getcwd()
        self._files = _listed(job.files(), options.upload_files, job.dirs(), options.upload_dirs)
        self._archives = _listed(job.archives(), options.upload_archives)
        self._named: dict[str, str] = {}  # The paths that file arguments and the like ship.
        wanted = dict.fromkeys(job.fastmr_passed, str) | dict.fromkeys(
            job.fastmr_shipped, self._ship
        )
        self.arguments = job.arg_parser.picked(job.fastmr_arguments, wanted)
        self._setup = [
            *(f'export PYTHONPATH="$PWD"/{shlex.quote(self._ship(each))}:"$PYTHONPATH"'
              for each in options.py_files or ()),
            *(_SHIPPED_IN_SETUP.sub(self._ship_for_setup, line) for line in options.setup),
        ]  # fmt: skip
        os.mkdir(path)
        self._staged = shipping.stage(self._files, self._archives, path)
        if self._staged:
            launch.link(launch.neighbours(self._home, ""), path)

    @property
    def has_files(self) -> bool:
        return bool(self._staged)

    @property
    def has_setup(self) -> bool:
        options = self._job.options
        return bool(self._setup or options.cmdenv or options.python_bin)

    def _ship(self, entry: str) -> str:
        """Return the name that the tasks know a file by."""
        path, _, name = str(expand_path(entry)).partition("#")
        path = os.path.abspath(path) if "://" not in path else path
        base, number = os.path.basename(path), 0
        while not name or self._named.setdefault(name, path) != path:
            name, number = f"{number}-{base}" if number else base, number + 1
        self._files.append(f"{path}#{name}")
        return name

    def _ship_for_setup(self, found: re.Match[str]) -> str:
        path, name, slash = found.groups()
        if slash and not os.path.isdir(path):
            name = name or os.path.basename(path)
            self._archives.append(f"{expand_path(path)}#{name}")
        else:
            name = self._ship(f"{path}#{name}")
        return f'"$PWD"/{shlex.quote(name)}{slash}'

    def command(self, line: str, files: dict[str, str] | None = None) -> Command:
        from fastmr.steps.command.step import Command

        return Command(line, files=files or self._staged, env=self._job.options.cmdenv)

    def _job_name(self) -> str:
        """What a process is told to run: a script, or a class by its module."""
        job_class = type(self._job)
        module, script = job_class.__module__, os.path.basename(job_class.mr_job_script() or "")
        if module == "__main__" and self._job.fastmr_is_program:
            return script
        module = script.removesuffix(".py") if module == "__main__" else module
        return f"{module}:{job_class.__qualname__}"

    def process_for(self, role: Role, pre_filter: str | None) -> Command:
        """A shell script, since Streaming's own quoting cannot hold every argument."""
        script, files = self._job.mr_job_script(), dict(self._staged)
        if script:
            files[os.path.basename(script)] = script
        task = shlex.join(["-m", "fastmr.compat.mrjob", self._job_name(), *role.task_arguments()])
        python = self._job.options.python_bin or '"$python"'
        pythons = (sys.prefix, sys.base_prefix)
        own = [os.path.join(self._home, each) for each in sys.path if not each.startswith(pythons)]
        lines = [
            f'export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}"{shlex.quote(os.pathsep.join(own))}',
            f"python={shlex.quote(sys.executable)}",
            '[ -x "$python" ] || python=python3',  # On another machine.
            *(["{", *self._setup, "} </dev/null >&2"] if self._setup else []),
            f"{pre_filter} | {python} {task}" if pre_filter else f"exec {python} {task}",
        ]
        name = f"step-{role.step_num + 1}-{role.name}.sh"
        files[name] = os.path.join(self.path, f".{name}")
        with open(files[name], "w", errors="surrogateescape") as file:
            file.write("\n".join([*lines, ""]))
        return self.command(f"/bin/sh -e {name}", files)


def _listed(*lists: Iterable[str] | str | None) -> list[str]:
    paths = (path for each in lists for path in ([each] if isinstance(each, str) else each or ()))
    return [str(expand_path(path)) for path in paths]
