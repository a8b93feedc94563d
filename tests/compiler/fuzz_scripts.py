"""Runs random streaming scripts as native code and as processes, and compares the two."""

import os
import random
import sys
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import odd_values
from language import HELPERS
from random_programs import Writer

import fastmr as mr
from fastmr.compiler.scripts.syntax import Refused
from fastmr.conf import Conf
from fastmr.steps.command import run
from fastmr.steps.command.script.compiling import compiled
from fastmr.steps.command.script.finding import script_of

LINES = 12  # One bail sends a whole task to a process, so many short inputs test more.


def outcome(command, path, compile):
    try:
        result = mr.Job(command, num_reducers=0).run(path, compile=compile)
    except mr.JobError as error:
        return str(error)
    return list(result), result.counters, [task.log for task in result.tasks]


def orders_a_set(command):
    """Then two processes would not agree either, unless they were given one seed."""
    try:
        program = command.command
        return compiled(script_of(program, Conf()), program, Conf()).program.sees_hashes
    except Refused:
        return False


def try_scripts(seeds, folder, seconds=float("inf")):
    """A tally of what ran, and a report for each script on which the two ways differ."""
    tally, faults, deadline = Counter(), [], time.monotonic() + seconds
    script, path = Path(folder, "script.py"), Path(folder, "input.txt")
    for seed in seeds:
        if time.monotonic() > deadline:
            break
        rng = random.Random(seed)
        script.write_text(source := Writer(rng).script())
        lines = [odd_values.line(rng) for _ in range(LINES)]
        path.write_bytes(b"\n".join(line for line in lines for _ in range(rng.randint(1, 2))))
        command = mr.Command(f"{sys.executable} {script}")
        with (
            mock.patch.dict(os.environ, FASTMR_COMPILE_EAGERLY="1"),
            mock.patch.object(run, "Child", wraps=run.Child) as child,
        ):
            if "PYTHONHASHSEED" not in os.environ and orders_a_set(command):
                continue
            native = outcome(command, path, "auto")
        tally["scripts"] += 1
        tally["native"] += not child.called
        if native != (expected := outcome(command, path, False)):
            shown = source.partition(HELPERS)[2]
            faults.append(f"seed {seed}:\n{shown}\n{native!r:.2000}\n{expected!r:.2000}\n")
    return tally, faults
