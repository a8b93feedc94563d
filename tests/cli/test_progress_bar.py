import os
import pty
import select
import subprocess
import sys
import time

import pytest

# Each mapper waits until the test has seen what it looks for on the terminal.
WAITING = "while not os.path.exists(os.environ['GO']): time.sleep(0.02)"
SCRIPT = f"""import os, sys, time
print("reporter:status:[bold]brewing\\x1b[2J", file=sys.stderr, flush=True)
{WAITING}
sys.stdin.read()
"""
JOB = f"""import os, time, fastmr
def mapper(key, line):
    {WAITING}
    yield line, 1
job = fastmr.Job(mapper)
"""


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        (["run", "job.py", "a", "b", "--workers", "2", "-o", "out"], b"map"),
        (
            ["streaming", "-input", "a", "-output", "out", "-mapper", f"{sys.executable} map.py"],
            rb"[bold]brewing\x1b[2J",
        ),
    ],
    ids=["python", "command"],
)
def test_a_slow_mapper_is_shown_while_it_runs(tmp_path, arguments, wanted):
    for name, text in {"a": "chai\n", "b": "dosa\n", "job.py": JOB, "map.py": SCRIPT}.items():
        (tmp_path / name).write_text(text)
    screen, terminal = pty.openpty()
    variables = os.environ | {"GO": str(tmp_path / "go"), "TERM": "xterm", "COLUMNS": "100"}
    command = [sys.executable, "-m", "fastmr", *arguments]
    with subprocess.Popen(command, cwd=tmp_path, env=variables, stderr=terminal) as job:
        shown, deadline = b"", time.monotonic() + 30
        while wanted not in shown and job.poll() is None and time.monotonic() < deadline:
            shown += os.read(screen, 4096) if select.select([screen], [], [], 0.1)[0] else b""
        (tmp_path / "go").touch()
        while job.poll() is None:
            if select.select([screen], [], [], 0.1)[0]:
                os.read(screen, 4096)
    os.close(screen), os.close(terminal)
    assert wanted in shown and job.returncode == 0
