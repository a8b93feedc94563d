"""The job scripts that the benchmarks run."""

import shlex
import sys
from pathlib import Path

GREP_PATTERN = "qu[a-z]+"
FOLDER = Path(__file__).parent


def streaming_steps(job=""):
    """The mapper and the reducer: of the revenue job, or of the job "word_"."""
    scripts = (FOLDER / f"streaming_{job}{role}.py" for role in ("mapper", "reducer"))
    return [shlex.join([sys.executable, str(script)]) for script in scripts]


def streaming_flags(source, output, job=""):
    mapper, reducer = streaming_steps(job)
    return ["-input", source, "-output", output, "-mapper", mapper, "-reducer", reducer]
