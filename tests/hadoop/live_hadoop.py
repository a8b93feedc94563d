"""Real Hadoop 3.5.0 on its local job runner, built by Maven on first use."""

import fcntl
import functools
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

PROJECT = Path(__file__).parent
TARGET = PROJECT / "target"
REPEATABLE_COUNTERS = {
    "MAP_INPUT_RECORDS",
    "MAP_OUTPUT_RECORDS",
    "MAP_OUTPUT_BYTES",
    "COMBINE_INPUT_RECORDS",
    "COMBINE_OUTPUT_RECORDS",
    "REDUCE_INPUT_GROUPS",
    "REDUCE_INPUT_RECORDS",
    "REDUCE_OUTPUT_RECORDS",
}
OWN_GROUPS = ("org.apache.hadoop.", "Shuffle Errors/")  # Hadoop's, as against a job's.


def java():
    home = os.environ.get("JAVA_HOME")
    return str(Path(home, "bin", "java")) if home else "java"


@functools.cache
def java_version():
    banner = subprocess.check_output([java(), "--version"], text=True)
    return int(re.search(r"\d+", banner)[0])


@functools.cache
def classpath():
    """Hadoop's jars, Streaming included, and the twins, compiled again if a source is newer."""
    TARGET.mkdir(exist_ok=True)
    jars = TARGET / "classpath.txt"
    sources = [PROJECT / "pom.xml", *(PROJECT / "src").rglob("*")]
    with open(TARGET / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jars.exists() or jars.stat().st_mtime < max(s.stat().st_mtime for s in sources):
            subprocess.run(["mvn", "--batch-mode", "--quiet", "compile"], cwd=PROJECT, check=True)
            jars.touch()
    return os.pathsep.join([str(TARGET / "classes"), jars.read_text().strip()])


def command(main_class, *arguments):
    """The command line that runs a class of Hadoop's, or of the twins."""
    return [java(), "-cp", classpath(), main_class, *map(str, arguments)]


def streaming_command(*arguments):
    """The equivalent of `mapred streaming ARGUMENTS`."""
    return command("org.apache.hadoop.streaming.HadoopStreaming", *arguments)


def job_command(job, inputs, output, reducers=1, conf=None):
    """The command line that runs one twin, such as item_revenue or token_count, in its own JVM."""
    settings = [f"-D{name}={value}" for name, value in (conf or {}).items()]
    return command("twins.Twin", *settings, job, reducers, output, *inputs)


class HadoopError(Exception):
    """Hadoop refused the job, or a task failed. The message is what it logged."""


class Hadoop:
    """One JVM that runs many jobs. A call gives the repeatable counters or raises HadoopError.

    Paths must be absolute: the JVM works in `folder`, where Streaming links its -files.
    """

    def __enter__(self):
        self._scratch = tempfile.TemporaryDirectory(prefix="hadoop-")
        self.folder = Path(self._scratch.name)
        self._log = self.folder / "log"
        # Short jobs never repay the optimising compiler or a parallel collector.
        frugal = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xms1g", "-Xmx2g"]
        with self._log.open("ab") as log:
            self._jvm = subprocess.Popen(
                [java(), *frugal, "-cp", classpath(), "twins.Server"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self.folder,
                text=True,
            )
        return self

    def __exit__(self, *_):
        self._jvm.kill()
        self._jvm.communicate()
        self._scratch.cleanup()

    def run(self, job, inputs, output, reducers=1, conf=None):
        inputs = list(map(str, inputs))
        return self._ask(
            job=job, inputs=inputs, output=str(output), reducers=reducers, conf=conf or {}
        )

    def streaming(self, arguments):
        return self._ask(streaming=list(map(str, arguments)))

    def _ask(self, **request):
        self._log.write_bytes(b"")
        print(json.dumps(request), file=self._jvm.stdin, flush=True)
        line = self._jvm.stdout.readline()
        log = self._log.read_text(errors="replace")
        if not line:
            raise RuntimeError(f"the JVM ended:\n{log}")
        reply = json.loads(line)
        if not reply["succeeded"]:
            raise HadoopError(log)
        return {
            name: count
            for name, count in reply["counters"].items()
            if name in REPEATABLE_COUNTERS or ("/" in name and not name.startswith(OWN_GROUPS))
        }
