"""Real mrjob 0.7.4, in an environment of its own. It fails on any Python after 3.11."""

import functools
import shutil
import subprocess
import sys
from pathlib import Path

_HOME = Path(__file__).parent / "target" / "mrjob"


@functools.cache
def python():
    """The interpreter that has it, which is set up on first use."""
    own = str(_HOME / "bin" / "python")
    if not (_HOME / "bin" / "mrjob").exists():
        base = shutil.which("/usr/bin/python3.11") or "python3.11"  # Debian's build is the fastest.
        subprocess.run([base, "-m", "venv", "--without-pip", _HOME], check=True)
        pip = [sys.executable, "-m", "pip", "--python", own, "install", "--quiet"]
        subprocess.run([*pip, "mrjob==0.7.4", "setuptools"], check=True)  # For distutils.
    return own
