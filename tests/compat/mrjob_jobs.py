"""The mrjob jobs that real mrjob and Hadoop have judged, and their inputs."""

import hashlib
import json
import shutil
from pathlib import Path

HERE = Path(__file__).parent
RECORDINGS = HERE / "mrjob_recordings.json"

_THREE = "-D mapreduce.job.reduces=3"
_SMALL_BUFFER = "-D mapreduce.task.io.sort.mb=1 -D mapreduce.map.sort.spill.percent=0.02"
JOBS = {
    "word count": "word_count text",
    "word count, 3 reducers": f"word_count text {_THREE}",
    "word count, no input": f"word_count empty.txt {_THREE}",
    "word count, no reducers": "word_count text -D mapreduce.job.reduces=0",
    "histogram": "histogram ratings.tsv",
    "histogram, 3 reducers": f"histogram ratings.tsv {_THREE}",
    "averages": f"averages ratings.tsv {_THREE}",
    "averages, with spills": f"averages ratings.tsv {_SMALL_BUFFER}",
    "mixed sums": "mixed_sums ratings.tsv",
    "partial counts": "partial_counts text",
    "similarities": "similarities ratings.tsv --items=tables/films.txt --least 30",
    "search": "search graph.txt --target 4",
    "hooks": "hooks text -D mapreduce.job.reduces=12",
    "class state": "class_state text",
    "odd keys": "odd_keys text",
    "odd keys, 3 reducers": f"odd_keys text {_THREE}",
    "equal keys": "equal_keys ratings.tsv",
    "sorted values": f"sorted_values text {_THREE}",
    "sorted values, combined": f"sorted_values text --combine {_THREE}",
    "key fields": "key_fields ratings.tsv",
    "-D beats JOBCONF": "key_fields ratings.tsv -D mapreduce.job.reduces=2",
    "a step's jobconf beats -D": "descending text -D mapred.reduce.tasks=2",
    "descending": "descending text",
    "repr and raw": f"protocols text --inner Repr --outer Raw {_THREE}",
    "pickle and repr": f"protocols text --inner Pickle --outer ReprValue {_THREE}",
    "raw and pickle": "protocols text --inner Raw --outer Pickle",
    "values only": "protocols text --inner JSONValue --outer RawValue",
    "lines in a value": "protocols text --outer Text",
    "bytes": "protocols text --outer Bytes",
    "own protocol": f"own_protocol ratings.tsv {_THREE}",
    "json records": f"json_records reviews.jsonl {_THREE}",
    "map only": "map_only text",
    "map only, 3 reducers": f"map_only text {_THREE}",
    "reducer only": "reducer_only text",
    "commands": "commands ratings.tsv",
    "filters": "filters text",
    "whole files": "whole_files text/a.txt text/b.txt",
    "settings": f"settings text -D my.limit=30 {_THREE}",
    "environment": "environment text --cmdenv FLAVOUR=lime",
    "side files": "side_files text --also tables/more.txt",
    "printing": "printing text",
    "unencodable": "unencodable text",
}

COMPILED = [
    *("word count, 3 reducers", "histogram, 3 reducers", "averages, with spills", "mixed sums"),
    *("partial counts", "similarities", "equal keys", "sorted values", "descending"),
    *("lines in a value", "own protocol", "json records", "map only", "side files"),
]

_WORDS = 'the sea a salt wind Over don\'t naïve Ångström 東京 "quoted" back\\slash 😀 ships and of'


def arguments(name):
    script, *rest = JOBS[name].split()
    return [f"scripts/{script}.py", *rest]


def lay_out(folder):
    """Write the scripts and inputs. The numbers come from a hash, which no Python changes."""
    drawn = iter(hashlib.shake_128(b"mrjob").digest(40_000))

    def below(limit):
        return next(drawn) % limit

    def prose(count):
        words = _WORDS.split()
        return "".join(
            " ".join(words[below(len(words))] for _ in range(below(12))) + "\n"
            for _ in range(count)
        ).encode()

    ratings = (
        f"{below(40)}\t{below(12)}\t{1 + below(5)}\t{below(256) * 97 + below(97)}\n"
        for _ in range(1200)
    )
    reviews = (
        {"user": below(50), "stars": below(10) / 2, "tags": _WORDS.split()[below(16) :][:3]}
        for _ in range(80)
    )
    graph = (
        f"{i}|{(i + 1) % 9},{(i + 4) % 9}|{'0|GRAY' if i in (0, 3) else '9999|WHITE'}\n"
        for i in range(9)
    )
    files = {
        "text/a.txt": prose(120) + b"latin-1 caf\xe9\r\n\ttabs\tin it\t\n",
        "text/b.txt": prose(40) + b"no line end",
        "empty.txt": b"",
        "ratings.tsv": "".join(ratings).encode(),
        "reviews.jsonl": "".join(json.dumps(review) + "\n" for review in reviews).encode(),
        "graph.txt": "".join(graph).encode(),
        "common.txt": b"the a\nand of\n",
        "tables/more.txt": b"salt wind\n",
        "tables/films.txt": "".join(f"{i}|Film {i}\n" for i in range(12)).encode(),
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    shutil.copytree(HERE / "scripts", folder / "scripts")


def outcome(output, counters):
    """A job's folder, with long parts as their digests, and each step's own counters."""

    def shown(content):
        if len(content) < 400:
            return content.decode(errors="backslashreplace")
        return f"{len(content)} bytes, SHA-256 {hashlib.sha256(content).hexdigest()}"

    files = sorted(path for path in output.iterdir() if not path.name.startswith("."))
    return {
        "files": {path.name: shown(path.read_bytes()) for path in files},
        "counters": [{name: n for name, n in step.items() if "/" in name} for step in counters],
    }
