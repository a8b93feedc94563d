"""Run the streaming jobs on real Hadoop. As a script, it writes recordings.json afresh."""

import contextlib
import json
import re

import streaming_jobs
from live_hadoop import Hadoop, HadoopError

_ASKS_FOR_MAPS = re.compile(r"(?:mapreduce\.job\.maps|mapred\.map\.tasks)=(\d+)")


@contextlib.contextmanager
def live_streaming():
    """Give a function from a job's name and flags to its outcome. All jobs share one JVM."""

    def run(name, arguments):
        if maps := _ASKS_FOR_MAPS.search(" ".join(arguments)):
            settings = [f"-Dtwins.maps={maps[1]}", "-Dstream.map.input.ignoreKey=true"]
            arguments = [*settings, *arguments, "-inputformat", "twins.SeveralMaps"]
        try:
            counters = hadoop.streaming([*arguments, "-output", f"out/{name}"])
        except HadoopError:
            return None
        return streaming_jobs.outcome(hadoop.folder / "out" / name, counters)

    with Hadoop() as hadoop:
        streaming_jobs.lay_out(hadoop.folder)
        yield run


if __name__ == "__main__":
    with live_streaming() as run:
        outcomes = {name: run(name, streaming_jobs.arguments(name)) for name in streaming_jobs.JOBS}
    streaming_jobs.RECORDINGS.write_text(json.dumps(outcomes, indent=1) + "\n")
