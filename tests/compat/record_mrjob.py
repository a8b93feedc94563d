"""Run the jobs with real mrjob on real Hadoop. As a script, it records those named, or all."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import mrjob_jobs
import real_mrjob
from live_hadoop import Hadoop, HadoopError


@contextlib.contextmanager
def live_mrjob():
    """Give a function from a job's name to its outcome, which is None if it fails."""
    steps = []

    def serve():
        while request := (folder / "request").read_text():
            flags = request.split("\0")[:-1]
            try:
                steps.append(hadoop.streaming(flags))
                status = "0"
            except HadoopError as error:
                print(flags, error, file=sys.stderr)
                status = "1"
            (folder / "reply").write_text(status)

    def run(name):
        steps.clear()
        output = folder / "out" / str(list(mrjob_jobs.JOBS).index(name))
        done = subprocess.run(
            [
                *(real_mrjob.python(), *mrjob_jobs.arguments(name), "-r", "hadoop", "--quiet"),
                *("--no-conf", "--no-bootstrap-mrjob", "--no-read-logs", "--cleanup", "NONE"),
                *("--python-bin", real_mrjob.python(), "--hadoop-bin", folder / "hadoop.sh"),
                *("--hadoop-streaming-jar", "streaming.jar", "--local-tmp-dir", folder),
                *("--cmdenv", "PYTHONPATH=."),  # Local mode links the script, and does not copy it.
                *("--hadoop-tmp-dir", f"file://{folder}/hdfs", "-o", f"file://{output}"),
            ],
            cwd=folder,
            stdin=subprocess.DEVNULL,
        )
        return None if done.returncode else mrjob_jobs.outcome(output, steps)

    with Hadoop() as hadoop, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        mrjob_jobs.lay_out(folder)
        shutil.copy(mrjob_jobs.HERE / "hadoop.sh", folder)
        for pipe in ("request", "reply"):
            os.mkfifo(folder / pipe)
        server = threading.Thread(target=serve)
        server.start()
        try:
            yield run
        finally:
            (folder / "request").write_text("")
            server.join()


if __name__ == "__main__":
    names = sys.argv[1:] or mrjob_jobs.JOBS
    outcomes = json.loads(mrjob_jobs.RECORDINGS.read_text()) if sys.argv[1:] else {}
    with live_mrjob() as run:
        for name in names:
            outcomes[name] = run(name)
            mrjob_jobs.RECORDINGS.write_text(json.dumps(outcomes, indent=1) + "\n")
