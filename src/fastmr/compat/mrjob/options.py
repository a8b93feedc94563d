"""mrjob's own command-line options, and the arguments that a job passes on to its tasks."""

from __future__ import annotations

import os
from argparse import SUPPRESS, Action, ArgumentParser, HelpFormatter, Namespace
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from fastmr.errors import JobError

_LOCAL_RUNNERS = (None, "inline", "local", "hadoop")
# These say where Hadoop is, or how to tidy up after it. None can change the output.
_IGNORED = (
    "cleanup cleanup-on-failure hadoop-bin hadoop-log-dirs hadoop-streaming-jar hadoop-tmp-dir "
    "hadoop-version label owner sort-bin"
)
_IGNORED_SWITCHES = (
    "no-conf bootstrap-mrjob no-bootstrap-mrjob check-input-paths no-check-input-paths read-logs "
    "no-read-logs"
)
_REFUSED = {
    "conf_path": "give its settings as options, such as -D, --cmdenv and --files",
    "step_output_dir": "only the last step's output is kept; run the first steps as their own job",
}


class Parser(ArgumentParser):
    """It remembers its options, so that those for the tasks can be picked out again."""

    def __init__(self) -> None:
        self.options: dict[str, Action] = {}
        super().__init__(
            usage="fastmr mrjob %(prog)s [options] [input files]",
            formatter_class=partial(HelpFormatter, width=80),
            epilog="`fastmr mrjob --help` lists the flags for speed and place.",
        )
        _add_mrjob_options(self.add_argument)
        self.mrjobs_own = set(self.options)

    def add_argument(self, *names: Any, **settings: Any) -> Action:
        action = super().add_argument(*names, **settings)
        self.options |= dict.fromkeys(action.option_strings, action)
        return action

    def picked(
        self, arguments: Sequence[str], wanted: Mapping[str, Callable[[str], str]]
    ) -> list[str]:
        """The uses of the `wanted` options, by `dest`, with each value put through its function."""
        if not wanted:
            return []
        words: list[str] = []

        class Note(Action):
            def __call__(self, _: Any, __: Any, given: Any, flag: str | None = None) -> None:
                if change := wanted.get(self.dest):
                    is_one = isinstance(given, str)
                    joined = [f"{flag}={change(given)}"] if is_one else []
                    words.extend(joined or [str(flag), *map(change, given or ())])

        mirror = ArgumentParser(add_help=False, formatter_class=self.formatter_class)
        for flag, action in self.options.items():
            if flag == action.option_strings[0]:
                flags, count = action.option_strings, action.nargs
                mirror.add_argument(*flags, action=Note, dest=action.dest, nargs=count)
        mirror.parse_known_args(arguments)
        return words


class _Assign(Action):
    def __call__(self, parser: ArgumentParser, into: Namespace, given: Any, _: Any = None) -> None:
        name, equals, value = given.partition("=")
        if not (name and equals):
            parser.error(f"{self.option_strings[0]} takes NAME=VALUE, not {given!r}")
        setattr(into, self.dest, {**(getattr(into, self.dest) or {}), name: value})


def _add_mrjob_options(add: Callable[..., Action]) -> None:
    def listed(flag: str, dest: str, help: str) -> None:
        add(flag, dest=dest, action="extend", type=_at_commas, metavar="PATH,...", help=help)

    add("args", nargs="*", help=SUPPRESS)
    add("-o", "--output-dir", metavar="DIR", help="the folder to write (default: print the rows)")
    add("-D", "--jobconf", action=_Assign, metavar="NAME=VALUE", help="one of Hadoop's properties")
    add("--cmdenv", action=_Assign, metavar="NAME=VALUE", help="a variable for the tasks")
    add("-r", "--runner", help="inline, local or hadoop, which all give Hadoop's output")
    add("--cat-output", action="store_true", default=None, help="print the rows, even with -o")
    add("--no-cat-output", "--no-output", dest="cat_output", action="store_false", help=SUPPRESS)
    listed("--files", "upload_files", "files for the tasks' folder; PATH#NAME renames one")
    listed("--dirs", "upload_dirs", "the same for folders")
    listed("--archives", "upload_archives", "the same for archives, which are unpacked")
    listed("--py-files", "py_files", "zip files for the tasks to import from")
    add("--setup", action="append", default=[], help="a shell command to run before each task")
    add("--python-bin", "--task-python-bin", help="the tasks' Python, which must have fastmr")
    add("--hadoop-args", default="", help="more of Hadoop Streaming's flags")
    add("--num-cores", type=int, metavar="N", help="as --workers")
    add("--local-tmp-dir", metavar="DIR", help="as --temp-dir")
    add("-q", "--quiet", action="store_true", help="show no progress and no summary")
    add("-v", "--verbose", action="store_true", help=SUPPRESS)
    add("--libjars", action="extend", type=_at_commas, help=SUPPRESS)
    add("-c", "--conf-path", help=SUPPRESS)
    add("--step-output-dir", help=SUPPRESS)
    add("--step-num", type=int, default=0, help=SUPPRESS)
    for role in ("mapper", "combiner", "reducer"):
        add(f"--{role}", dest=f"run_{role}", action="store_true", help=SUPPRESS)
    for name in _IGNORED.split():
        add(f"--{name}", help=SUPPRESS)
    for name in _IGNORED_SWITCHES.split():
        add(f"--{name}", action="store_true", help=SUPPRESS)


def _at_commas(text: str) -> list[str]:
    return [os.path.expanduser(word) for word in text.split(",") if word]


def refuse_cloud(arguments: Sequence[str]) -> None:
    """Before the others are parsed, since a cloud's own options are unknown here."""
    if not any(word.startswith(("-r", "--runner")) for word in arguments):
        return
    parser = ArgumentParser(
        add_help=False, allow_abbrev=False, formatter_class=partial(HelpFormatter, width=80)
    )
    parser.add_argument("-r", "--runner")
    if (runner := parser.parse_known_args(arguments)[0].runner) not in _LOCAL_RUNNERS:
        raise JobError(
            f"fastmr has no {runner!r:.40} runner",
            "leave out -r to run on this machine, or pass --cluster to run on Dask",
        )


def refuse_unhonoured(options: Namespace) -> None:
    for name, hint in _REFUSED.items():
        if getattr(options, name):
            raise JobError(f"fastmr cannot honour --{name.replace('_', '-')}", hint)
