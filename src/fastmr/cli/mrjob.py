"""Run an unchanged mrjob script, and write what it would write on Hadoop Streaming.

After the script come its inputs, its own options, and mrjob's, such as --output-dir and -D.
`fastmr mrjob SCRIPT.py --help` lists those. The flags below may stand before or after the script.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Sequence
from typing import Any

from fastmr.cli import options
from fastmr.cli.mrjob_script import ScriptSession, pipeline_of
from fastmr.cli.printing import print_summary, run_and_print
from fastmr.compat.mrjob.pipeline import anchored
from fastmr.compat.mrjob.session import prints_output
from fastmr.compat.mrjob.tasks import chunks_of
from fastmr.errors import printable
from fastmr.thresholds import THRESHOLDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s SCRIPT.py [INPUT...] [options]"
    options.add_run_flags(parser)


def parse(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> argparse.Namespace:
    return _Running(parser, arguments).args


def run(args: argparse.Namespace) -> int:
    args.session.run_script()
    return 0


class _Running(ScriptSession):
    def run_options(self, job: Any) -> dict[str, Any]:
        return options.run_options(self.args) | {"progress": False}

    def launch(self, job: Any) -> None:
        args, folder = self.args, job.options.output_dir
        args.output = folder and anchored(folder)
        started = time.perf_counter()
        with pipeline_of(job, args) as (pipeline, given):
            if not folder and prints_output(job):
                sys.stdout.flush()
                run_and_print(pipeline, given, args)
            else:
                result = pipeline.run(given, args.output, **options.run_options(args))
                if prints_output(job):
                    job.stdout.writelines(chunks_of(result.parts))
                args.output = folder
                print_summary(result, args, time.perf_counter() - started)
        if time.perf_counter() - started > THRESHOLDS.long_stage_seconds and not args.quiet:
            for remark in args.remarks:
                print(f"  {printable(remark)}", file=sys.stderr)
