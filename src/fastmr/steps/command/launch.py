"""Starting a command as Hadoop Streaming does: its words, its folder and its environment."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from fastmr.conf import CURRENT_NAMES, Conf
from fastmr.errors import JobError, clipped

if TYPE_CHECKING:
    from subprocess import Popen

_WORD = re.compile(r""""([^"]*)"?|'([^']*)'?|([^ "']+)""")
_MOST_LINKS = 1000
_SHIP_HINT = "on a cluster a command sees only the files that -files (files=) names"


def split_command(command: str) -> list[str]:
    """Cut at spaces. Quotes group, and each one also ends a word; nothing else is special.

    >>> split_command("score.py --name='a b' $HOME ''")
    ['score.py', '--name=', 'a b', '$HOME']
    """
    return [word for groups in _WORD.findall(command) if (word := "".join(groups))]


def neighbours(folder: str, command: str) -> dict[str, str]:
    """The paths in the caller's `folder` that a task should see too, by name.

    Of a crowded folder, that is only those named in the command, as each costs every task a link.
    """
    names = os.listdir(folder)
    if len(names) > _MOST_LINKS:
        names = [name for name in names if name in command]
    return {name: os.path.join(folder, name) for name in names}


def link(paths: Mapping[str, str], folder: str) -> None:
    """Make each path appear in `folder` under its name, unless that is taken."""
    for name in paths.keys() - os.listdir(folder):
        os.symlink(paths[name], os.path.join(folder, name))


class History:
    """How a command has fared in one process, by which its tasks decide whether to compile it.

    `work` is the bytes that it has been given. The others count its runs as native code.
    """

    work = successes = failures = 0
    has_looked_ahead = False  # Whether the commands that read its output are being compiled.


class Program:
    """A command, and what it may rely on finding. One that cannot start is refused at once."""

    def __init__(
        self, command: str, files: Mapping[str, str | os.PathLike[str]], env: Mapping[str, str]
    ) -> None:
        if not isinstance(command, str) or not split_command(command) or "\0" in command:
            raise JobError(f'a command is a string such as "python3 map.py", not {command!r:.60}')
        self.command = command
        self.compile: Literal["auto"] | bool = "auto"
        self.memory = 1 << 26  # That a task may use as native code.
        self.history = History()
        self.later: Sequence[Program] = ()  # A mapper's combiner and reducer, if they are commands.
        self._home = os.getcwd()
        self._files = {name: os.path.abspath(path) for name, path in files.items()}
        self._env = {name: str(value) for name, value in env.items()}
        for name, path in self._files.items():
            if "/" in name or not os.path.exists(path):
                raise JobError(f"cannot ship {clipped(path, 200)} as {clipped(name)}")
        self._find()

    @property
    def files(self) -> Mapping[str, str]:
        return self._files

    def words(self, conf: Conf) -> list[str]:
        """The program's path, and its arguments."""
        arguments = split_command(self.command)[1:]
        return [
            self._find(),
            *(arguments if conf.is_for_cluster else map(self._reachable, arguments)),
        ]

    def environment(self, conf: Conf) -> dict[str, str]:
        return environment(conf) | self._env

    def can_start(self, conf: Conf) -> bool:
        return not conf.is_for_cluster or self._unshipped()[:1] != split_command(self.command)[:1]

    def locate(self, name: str, conf: Conf) -> str | None:
        """The file that a task would find under this name, if that is certain."""
        first, slash, rest = name.removeprefix("./").partition("/")
        if os.path.isabs(name):
            path = name
        elif ".." in name.split("/"):
            return None
        else:
            near = {} if conf.is_for_cluster else neighbours(self._home, self.command)
            top = (near | self._files).get(first)
            path = top + slash + rest if top else ""
        return path if os.path.isfile(path) else None

    def arrive(self, folder: str) -> None:
        """On another machine: `folder` has copies of the files. The caller's may not be there."""
        self._files = {name: os.path.join(folder, name) for name in self._files}
        if os.access(self._home, os.R_OK | os.X_OK):
            link(neighbours(self._home, self.command), folder)  # For a script's own imports.
        else:
            self._home = folder

    def start(self, folder: str, conf: Conf, stdin: int, stdout: int, stderr: int) -> Popen[bytes]:
        """Fill the empty `folder` and start there, as the leader of a new process group."""
        from subprocess import Popen

        program, *arguments = self.words(conf)
        if conf.is_for_cluster:
            program = self._lay_out_shipped(folder, conf)._find()
        else:
            link(neighbours(self._home, self.command) | self._files, folder)
        try:
            return Popen(
                [*_interpreter(program), program, *arguments],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=folder,
                env=self.environment(conf) | {"PWD": folder},
                process_group=0,
            )
        except FileNotFoundError:
            raise JobError(
                f"{clipped(program, 200)}: the interpreter on its #! line does not exist",
                "name one that does, such as #!/usr/bin/env python3",
                first_line(program),
            ) from None
        except (OSError, ValueError) as error:
            raise JobError(f"cannot start {clipped(program, 200)}: {error}") from None

    def _lay_out_shipped(self, folder: str, conf: Conf) -> Program:
        """Give `folder` only the shipped files, as on a cluster, and return the program there."""
        import shutil

        named = [name for name in split_command(self.command) if name in self._files]
        for name in named:  # Through a link, Python would import from beside the original.
            if os.path.isfile(self._files[name]):
                shutil.copy(self._files[name], os.path.join(folder, name))
        link(self._files, folder)
        if not self.can_start(conf):
            raise JobError(f"{clipped(self._unshipped()[0], 200)} is not shipped", _SHIP_HINT)
        there = copy.copy(self)
        there._home, there._files = folder, {}
        return there

    def _unshipped(self) -> list[str]:
        """The command's words that name a file in the caller's folder, and none that is shipped."""
        return [
            word
            for word in split_command(self.command)
            if not os.path.isabs(word)
            and os.path.normpath(word).partition("/")[0] not in self._files
            and os.path.isfile(os.path.join(self._home, word))
        ]

    def hint_after_failure(self, conf: Conf) -> str | None:
        if conf.is_for_cluster and (unshipped := self._unshipped()):
            return f"{clipped(unshipped[0], 200)} is not shipped; {_SHIP_HINT}"
        if _interpreter(self._find()):
            return "the script has no #! line, so /bin/sh ran it"
        if {"|", ">", "<", "&&"} & set(split_command(self.command)):
            return "commands run with no shell: for pipes and redirections, use sh -c '...'"
        return None

    def _reachable(self, word: str) -> str:
        """No link in the task's folder can stand for a path that leaves the caller's."""
        path = os.path.join(self._home, word)
        return path if word.startswith("../") and os.path.exists(path) else word

    def _find(self) -> str:
        name = split_command(self.command)[0]
        shown = clipped(name, 200)
        first, slash, rest = os.path.normpath(name).partition("/")
        shipped = first in self._files
        path = self._files[first] + slash + rest if shipped else os.path.join(self._home, name)
        if not os.path.isfile(path):
            import shutil

            on_path = None if "/" in name else shutil.which(name)
            if on_path is None:
                raise JobError(
                    f"{shown}: no such script or program",
                    f"it is not among the shipped files, in {clipped(self._home, 200)} or on PATH",
                )
            return os.path.abspath(on_path)
        line = first_line(path)
        if line.startswith("#!") and line.endswith("\r"):
            raise JobError(
                f"{shown} has Windows (CRLF) line ends, so its #! line names no real interpreter",
                f"convert it, as with dos2unix {shown}",
                line,
            )
        if not os.access(path, os.X_OK):
            raise JobError(
                f"{shown} is not executable: its run bit is not set",
                f"run chmod +x {shown}, or name its interpreter first, as in python3 {shown}",
            )
        return path


def _interpreter(program: str) -> list[str]:
    """Java, like a shell, takes a text file with no #! line for a shell script."""
    line = first_line(program)
    return [] if line.startswith("#!") or "\0" in line else ["/bin/sh"]


def first_line(path: str) -> str:
    if not os.access(path, os.R_OK):
        return "\0"  # Only a binary can run without being read.
    with open(path, "rb") as script:
        return os.fsdecode(script.readline(256)).rstrip("\n")


def environment(conf: Conf) -> dict[str, str]:
    """Our own variables, and each property under its current and its old name.

    >>> environment(Conf({"mapreduce.map.input.start": 0}))["map_input_start"]
    '0'
    """
    limit = conf.integer("stream.jobconf.truncate.limit", -1)
    names = [*conf, *(old for old in CURRENT_NAMES if old in conf)]
    return os.environ | {
        re.sub("[^A-Za-z0-9]", "_", name): conf[name][:limit] if limit >= 0 else conf[name]
        for name in names
    }
