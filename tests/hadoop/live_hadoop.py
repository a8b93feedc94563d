"""Real Hadoop 3.5.0 on its local job runner, built by Maven on first use."""

import fcntl
import functools
import os
import subprocess
from pathlib import Path

PROJECT = Path(__file__).parent
TARGET = PROJECT / "target"


def java():
    home = os.environ.get("JAVA_HOME")
    return str(Path(home, "bin", "java")) if home else "java"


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
