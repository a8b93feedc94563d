"""The `fastmr` command. Each subcommand is a module that parses, calls the API and prints."""

from __future__ import annotations

import argparse
import errno
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from typing import NoReturn

from fastmr import __version__
from fastmr.cli import late_numpy
from fastmr.errors import FastMRError, printable

# Only the chosen command is imported.
COMMANDS = {
    "describe": "show the columns of a table, their types and a few values",
    "aggregate": "group a table by some columns, and work out figures for each group",
    "select": "choose, sort or de-duplicate the rows of a table",
    "wordcount": "count words, as Hadoop's example does",
    "sort": "sort key<TAB>value lines by key",
    "run": "run the job that a Python file defines",
    "explain": "say which of a job's Python steps compile, and why not",
    "streaming": "run a Hadoop Streaming job, with Hadoop's own flags",
    "mrjob": "run an unchanged mrjob script",
    "check": "find out whether a job's answer depends on order or splits",
    "skew": "show each reducer's load, for any reducer counts",
    "bench": "time a job over reducer counts and cures for skew",
    "advise": "advise on a reducer count from figures alone",
    "generate": "write a seeded sample input",
}
WITHOUT_USERS_CODE = ("describe", "aggregate", "select", "wordcount", "sort")
_HELP_WIDTH = 80


class _Terminated(BaseException):
    pass


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Without the usage, which is long enough to bury the message."""
        hint = f"`{self.prog} --help` lists the flags"
        self.exit(2, f"{self.prog}: {printable(message)}\n  hint: {hint}\n")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if not arguments or arguments[0] not in COMMANDS:
        parser = _overview()
        parser.parse_args(arguments[:1])
        parser.print_help(sys.stderr)
        return 2
    name = arguments[0]
    command = import_module(f"fastmr.cli.{name}")
    # Given no width, argparse imports shutil and three codecs to find one.
    formatter = partial(argparse.HelpFormatter, width=_HELP_WIDTH)
    parser = _Parser(f"fastmr {name}", None, command.__doc__, formatter_class=formatter)
    command.add_arguments(parser)
    # Not SIGHUP under nohup, which ignores it.
    endings = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    for number in endings:
        signal.signal(number, _terminate)
    try:
        parse = getattr(command, "parse", argparse.ArgumentParser.parse_args)
        args = parse(parser, arguments[1:])
        args.owns_process = argv is None
        if argv is None and name in WITHOUT_USERS_CODE and not getattr(args, "cluster", None):
            late_numpy.hide()
        with ExitStack() as args.held:  # For what must last as long as the command.
            status: int = command.run(args)
        sys.stdout.flush()
        return status
    except FastMRError as error:
        print(f"fastmr: {error}", file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:  # It is most likely the fault that has just been reported.
            _abandon_stdout()
        return 1
    except KeyboardInterrupt:
        print("fastmr: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    except _Terminated as ending:
        return 128 + int(ending.args[0])
    except MemoryError:
        print("fastmr: out of memory\n  hint: pass a lower --memory", file=sys.stderr)
        return 1
    except BrokenPipeError:  # The reader has all that it wants.
        _abandon_stdout()
        return 0
    except OSError as error:  # The engine explains its own, which leaves those of printing.
        _abandon_stdout()
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) and not error.filename
        reason = f"standard output: {error.strerror}" if is_full else printable(str(error))
        print(f"fastmr: {reason}", file=sys.stderr)
        return 1
    finally:
        for number in endings:
            signal.signal(number, signal.SIG_DFL)


def _abandon_stdout() -> None:
    """Or Python would fail again, when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _terminate(number: int, frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # A second one must not cut the tidying short.
    raise _Terminated(number)


def _overview() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="fastmr", description="MapReduce that writes Hadoop's exact bytes, with no JVM."
    )
    parser.add_argument("--version", action="version", version=f"fastmr {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser
