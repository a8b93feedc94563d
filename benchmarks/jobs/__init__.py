"""The job scripts that the benchmarks run."""

import shlex
import sys
from pathlib import Path

GREP_PATTERN = "qu[a-z]+"
FOLDER = Path(__file__).parent
STREAMING_MAPPER = shlex.join([sys.executable, str(FOLDER / "streaming_mapper.py")])
STREAMING_REDUCER = shlex.join([sys.executable, str(FOLDER / "streaming_reducer.py")])


def streaming_flags(source, output):
    steps = ["-mapper", STREAMING_MAPPER, "-reducer", STREAMING_REDUCER]
    return ["-input", source, "-output", output, *steps]
