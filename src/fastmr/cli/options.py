"""The flags that several commands share."""

from __future__ import annotations

import argparse
from typing import Any, Literal

from fastmr.conf import Conf
from fastmr.job import Job


def add_run_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("speed and place").add_argument
    add("--workers", type=int, metavar="N", help="cores to use (default: all that are allowed)")
    add("--memory", metavar="SIZE", help="a limit over all workers, such as 512MB")
    add("--temp-dir", metavar="DIR", help="where to spill (default: $TMPDIR or /tmp)")
    add("--cluster", metavar="ADDRESS", help="run on a Dask scheduler, such as tcp://host:8786")
    add(
        "--compile",
        action=argparse.BooleanOptionalAction,
        default="auto",
        help="insist on compiling Python steps, or never do (default: where it is quicker)",
    )
    add("--overwrite", action="store_true", help="replace an earlier job's output")
    add("-q", "--quiet", action="store_true", help="show no progress and no summary")


def run_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of `Job.run`."""
    names = ("workers", "memory", "temp_dir", "overwrite", "cluster", "compile")
    return {name: getattr(args, name) for name in names} | {"progress": not args.quiet}


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="files, folders, patterns or URLs; - for stdin"
    )


def add_properties(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-D",
        dest="properties",
        action="append",
        default=[],
        type=_property,
        metavar="NAME=VALUE",
        help="one of Hadoop's properties, or of the job's own",
    )


def add_job_flags(parser: argparse.ArgumentParser) -> None:
    """For a command that runs one job over some inputs."""
    add_inputs(parser)
    add = parser.add_argument
    add("-r", "--reducers", type=int, metavar="N", help="how many parts; 0 only maps (default: 1)")
    add("-o", "--output", metavar="OUT", help="the folder to write (default: print the rows)")
    add_properties(parser)
    add_cure_flags(parser)
    add_run_flags(parser)


def add_cure_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("cures for skew, which read the input an extra time")
    add = group.add_mutually_exclusive_group().add_argument
    add("--balanced", action="store_true", help="assign keys to reducers by their sizes")
    add("--salted", action="store_true", help="spread hot keys, then recombine their results")
    add("--salts", type=int, metavar="N", help="the same, with N reducers for each hot key")


def chosen_cure(args: argparse.Namespace) -> Literal["balanced", "salted"] | None:
    if "salted" not in args:
        return None
    is_salted = args.salted or args.salts is not None
    return "balanced" if args.balanced else "salted" if is_salted else None


def prepared_job(job: Job, given: Any, args: argparse.Namespace) -> Job:
    """The job `configured`, and with the cure for skew that the flags ask for."""
    job, cure = configured(job, args), chosen_cure(args)
    if cure is None:
        return job
    from fastmr.lab.cures.salting import cured
    from fastmr.lab.profile.profile import profile

    found = profile(job, given, **run_options(args))
    found.require_rereadable(f"--{cure} reads the input twice")
    return cured(found, cure, args.salts)


def configured(job: Job, args: argparse.Namespace) -> Job:
    """The job with -D applied, and -r if the command has one that is a single count."""
    conf = Conf(dict(args.properties))
    count = getattr(args, "reducers", None)
    if not isinstance(count, int):
        count = conf.integer("mapreduce.job.reduces", job.num_reducers)
    return job.replace(conf=job.conf.updated(conf), num_reducers=count)


def _property(text: str) -> tuple[str, str]:
    name, mark, value = text.partition("=")
    if not name or not mark:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, value
