"""Real mrjob 0.7.4, in an environment of its own. It fails on any Python after 3.11."""

import functools
import subprocess
from pathlib import Path

_HOME = Path(__file__).parent / "target" / "mrjob"


@functools.cache
def python():
    """The interpreter that has it, which is set up on first use."""
    if not (_HOME / "bin" / "mrjob").exists():
        subprocess.run(["python3.11", "-m", "venv", _HOME], check=True)
        subprocess.run([_HOME / "bin" / "pip", "install", "--quiet", "mrjob==0.7.4"], check=True)
    return str(_HOME / "bin" / "python")
