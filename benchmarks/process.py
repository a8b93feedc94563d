"""Runs a command, and measures its peak memory."""

import contextlib
import subprocess
import sys
import threading
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
SAMPLE_SECONDS = 0.25


class Process:
    """A command to be timed, which keeps the peak resident memory of all its runs."""

    def __init__(self, argv, folder):
        # The kernel would charge this large process's memory to a direct child. GNU time is tiny.
        self.argv = ["time", "--format=%M", f"--output={folder / 'peak'}", *argv]
        self.folder = folder
        self.peak_bytes = 0

    def __call__(self):
        done = threading.Event()
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with psutil.Popen(self.argv, cwd=ROOT, text=True, **pipes) as child:
            threading.Thread(target=self.sample, args=(child, done), daemon=True).start()
            _, errors = child.communicate()
        done.set()
        assert child.returncode == 0, errors[-2000:]
        self.peak_bytes = max(self.peak_bytes, 1024 * int((self.folder / "peak").read_text()))

    def sample(self, child, done):
        """GNU time sees only the largest single process, so workers are added up here."""
        while not done.wait(SAMPLE_SECONDS):
            with contextlib.suppress(psutil.NoSuchProcess):
                total = sum(process.memory_info().rss for process in child.children(recursive=True))
                self.peak_bytes = max(self.peak_bytes, total)


def python_command(function, *arguments, **options):
    call = f"{function.__name__}(*{arguments!r}, **{options!r})"
    return [sys.executable, "-c", f"from {function.__module__} import {function.__name__}; {call}"]
