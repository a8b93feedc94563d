"""A whole Hadoop job in plain Python: slow, obvious, and sharing no code with fastmr.

Records are Python values, with text as `str` under surrogateescape. A type is one of "text",
"bytes", "int", "long", "float", "double" and "null", a tuple of those, or None for the type that
fastmr gives the value. tests/jobs/test_reference.py pins the model to the recorded cases.
"""

import bz2
import gzip
import math
import re
import struct
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import cache, cmp_to_key, lru_cache, reduce
from itertools import groupby
from pathlib import Path

import hadoop_order

FIXED_SIZES = {"int": 4, "float": 4, "long": 8, "double": 8, "null": 0}
NATURAL_TYPES = {int: "long", float: "double", Decimal: "long", type(None): "null"}
DECOMPRESSORS = {".gz": gzip.decompress, ".bz2": bz2.decompress, ".deflate": zlib.decompress}


def as_text(data):
    return data.decode(errors="surrogateescape")


def java_decoded(data):
    """Text.toString(), for which an encoded surrogate is a single fault."""
    pieces = re.split(rb"\xed[\xa0-\xbf][\x80-\xbf]?", data)
    return "\ufffd".join(piece.decode(errors="replace") for piece in pieces)


def java_real(number, kind="double"):
    """Double.toString() or Float.toString(), as of Java 19: the fewest digits, at least two."""
    if not math.isfinite(number):
        return repr(number).replace("inf", "Infinity").replace("nan", "NaN")
    shortest = repr(number)
    if kind == "float" or 0 < abs(number) < 1e-320:
        narrow = float32 if kind == "float" else float
        candidates = (f"{number:.{places}e}" for places in range(1, 17))
        shortest = next(text for text in candidates if narrow(float(text)) == narrow(number))
    exact = Decimal(shortest).normalize()
    power = 0 if not number or -3 <= exact.adjusted() < 7 else exact.adjusted()
    digits = f"{exact.scaleb(-power):f}"
    return digits + ("" if "." in digits else ".0") + (f"E{power}" if power else "")


def float32(number):
    try:
        return struct.unpack(">f", struct.pack(">f", number))[0]
    except OverflowError:
        return math.copysign(math.inf, number)


def printed(value, kind=None):
    match value:
        case str():
            return value.encode(errors="surrogateescape")
        case bytes():
            return value.hex(" ").encode() if kind == "bytes" else value
        case tuple():
            return b"\t".join(map(printed, value, kind or [None] * len(value)))
        case float():
            return java_real(value, kind).encode()
        case Decimal():
            return f"{value:f}".encode()
    return b"" if value is None else str(value).encode()


def serialized_size(value, kind=None):
    if type(value) is str and len(value) < 128 and value.isascii():
        return 1 + len(value)
    kind = kind or NATURAL_TYPES.get(type(value))
    if kind in FIXED_SIZES:
        return FIXED_SIZES[kind]
    if isinstance(kind, tuple):
        return sum(map(serialized_size, value, kind))
    if kind == "bytes":
        return 4 + len(value)
    length = len(printed(value))
    return hadoop_order.prefix_size(length) + length


def text_hash(data, start=1):
    """Text.hashCode(), as a signed 32-bit integer."""
    for byte in data:
        start = (31 * start + byte - (256 if byte > 127 else 0)) % 2**32
    return (start + 2**31) % 2**32 - 2**31


_remembered_hash = lru_cache(maxsize=4096)(text_hash)


def hash_code(key, kind=None):
    match kind or NATURAL_TYPES.get(type(key)):
        case "int" | "long":
            return key
        case "float":
            return 0x7FC00000 if math.isnan(key) else int.from_bytes(struct.pack(">f", key))
        case "double":
            return 0 if math.isnan(key) else int.from_bytes(struct.pack(">d", key))
        case "null":
            return 0
        case "bytes":
            return text_hash(key)
        case tuple():  # As a Java List.
            return reduce(lambda code, part: 31 * code + part, map(hash_code, key, kind), 1)
    return _remembered_hash(printed(key, kind))


def hash_partition(key, num_reducers, kind=None):
    return hash_code(key, kind) % 2**31 % num_reducers


def sort_key(key):
    """Something that Python orders as Hadoop orders `key`."""
    match key:
        case str():
            return printed(key)
        case tuple():
            return tuple(map(sort_key, key))
        case float():
            return (1,) if math.isnan(key) else (0, key, math.copysign(1, key))
    return 0 if key is None else key


def descending(key):
    return _Descending(key)


_Descending = cmp_to_key(lambda a, b: (a < b) - (a > b))


def key_field_selections(key, options, separator):
    """The (bytes, flags) that each `-kA[.C][,B[.C]][nr]` picks; None if field A is absent."""
    fields = key.split(separator)
    starts = [len(separator.join([*fields[:n], b""])) for n in range(len(fields))]
    shared = "".join(re.findall(r"-([nr]+)", options))
    for selection in re.findall(r"-k ?(\S+)", options) or ["1"]:
        bounds = re.fullmatch(r"(\d+)\.?(\d*),?(\d*)\.?(\d*)", re.sub("[nr]", "", selection))
        first, first_byte, last, last_byte = (int(bound or 0) for bound in bounds.groups())
        flags = re.sub("[^nr]", "", selection) or shared
        if first > len(fields):
            yield None, flags
            continue
        end = len(key)
        if 0 < last <= len(fields):
            end = starts[last - 1] + (last_byte or len(fields[last - 1]))
        yield key[starts[first - 1] + max(first_byte - 1, 0) : end], flags


def lines(data):
    """Every line with its offset. A byte-order mark is no part of the first."""
    offset = 0
    for line in data.splitlines(keepends=True):
        content = line if offset else line.removeprefix(b"\xef\xbb\xbf")
        if content:
            yield offset, content.rstrip(b"\r\n")
        offset += len(line)


def splits(paths, conf, longest_first=True):
    """The (path, start, length) of each map task, in task order."""
    least = int(conf.get("mapreduce.input.fileinputformat.split.minsize", 1))
    most = int(conf.get("mapreduce.input.fileinputformat.split.maxsize", 2**63))
    size = max(least, min(most, 128 * 2**20))
    planned = []
    for path in map(Path, paths):
        for file in sorted(path.glob("[!._]*")) if path.is_dir() else [path]:
            start, left = 0, file.stat().st_size
            while file.suffix not in DECOMPRESSORS and left / size > 1.1:
                planned.append((file, start, size))
                start, left = start + size, left - size
            planned.append((file, start, left))
    return sorted(planned, key=lambda split: -split[2]) if longest_first else planned


def split_lines(path, start, length):
    data = path.read_bytes()
    if path.suffix in DECOMPRESSORS:
        return list(lines(DECOMPRESSORS[path.suffix](data)))
    return [
        (at, line) for at, line in lines(data) if start < at <= start + length or start == at == 0
    ]


def metrics(*names):
    """A reducer that stands in for a list of Count, Sum, Min, Max and Mean."""

    def total(values):
        running = 0
        for value in values:  # Not sum(), which compensates for rounding from Python 3.12 on.
            running += value
        return running

    def mean(values):
        if isinstance(values[0], float):
            return total(values) / len(values)
        return float(total(map(Fraction, values)) / len(values))

    def longest_first(values):  # Of 1.5 and 1.50, the second is kept.
        return sorted(values, key=lambda value: -len(str(value)))

    measures = {
        "count": len,
        "sum": total,
        "min": lambda values: min(longest_first(values), key=sort_key),
        "max": lambda values: max(longest_first(values), key=sort_key),
        "mean": mean,
    }

    def reducer(key, values):
        values = list(values)
        row = tuple(measures[name](values) for name in names)
        yield key, row if len(row) > 1 else row[0]

    return reducer


class Values:
    """One group's values, to be read once. `key` is that of the record last read."""

    def __init__(self, records):
        self.key, self._records = records[0][0], iter(records)

    def __iter__(self):
        return self

    def __next__(self):
        self.key, value, _ = next(self._records)
        return value


@dataclass
class Task:
    conf: dict
    counters: Counter
    input_path: str | None = None

    def increment(self, group, name, by=1):
        self.counters[f"{group}/{name}"] += by


_running = []


def current_task():
    return _running[-1]


@dataclass
class Outcome:
    files: dict = field(default_factory=dict)
    counters: Counter = field(default_factory=Counter)
    spill_records: list = field(default_factory=list)
    tied_runs: bool = False  # A reducer met runs of one size, which Hadoop orders by chance.


@dataclass
class Job:
    """The arguments of fastmr.Job, with every step a plain function."""

    mapper: Callable | None = None
    reducer: Callable | None = None
    combiner: Callable | None = None
    partitioner: Callable | None = None
    num_reducers: int = 1
    descending: tuple = ()
    group_fields: tuple | None = None
    map_types: tuple = (None, None)
    output_types: tuple = (None, None)
    value_order: str = "hadoop"
    conf: dict = field(default_factory=dict)

    def run(self, paths, pairs=False):
        """Read files as Lines or, with `pairs`, as KeyValueLines."""
        name = "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
        separator = self.conf.get(name, "\t")[0]
        tasks = []
        for split in self.splits(paths):
            records = [(offset, as_text(line)) for offset, line in split_lines(*split)]
            if pairs:
                records = [line.partition(separator)[::2] for _, line in records]
            tasks.append((str(split[0]), records))
        return self.run_tasks(tasks)

    def splits(self, paths):
        return splits(paths, self.conf, self.value_order == "hadoop" or not self.num_reducers)

    def run_tasks(self, tasks):
        """Run over one (input path, list of pairs) for each map task."""
        _running.append(Task(self.conf, Counter()))
        try:
            return _Run(self, _running[-1]).finish(tasks)
        finally:
            _running.pop()

    def partition(self, key, value):
        if self.num_reducers == 1:
            return 0
        if self.partitioner:
            number = self.partitioner(key, value, self.num_reducers)
            if not 0 <= number < self.num_reducers:
                raise ValueError(f"Illegal partition for {key} ({number})")
            return number
        options = self.conf.get("mapreduce.partition.keypartitioner.options")
        if options == "":  # String.hashCode()
            units = memoryview(java_decoded(printed(key)).encode("utf-16")[2:]).cast("H")
            return reduce(lambda code, unit: 31 * code + unit, units, 0) % 2**31 % self.num_reducers
        if options:
            decoded = java_decoded(printed(key)).encode()
            chosen = b"".join(part or b"" for part, _ in self._selections(decoded, options))
            return text_hash(chosen, start=0) % 2**31 % self.num_reducers
        if self.group_fields and isinstance(key, tuple) and len(self.group_fields) < len(key):
            return hash_partition(key[: len(self.group_fields)], self.num_reducers, None)
        return hash_partition(key, self.num_reducers, self.map_types[0])

    def order(self, key):
        if options := self.conf.get("mapreduce.partition.keycomparator.options"):
            parts = []
            for part, flags in self._selections(printed(key), options):
                part = Decimal(part.decode()) if "n" in flags else part
                parts.append(descending(part) if "r" in flags else part)
            return parts
        fields = enumerate(map(sort_key, key if isinstance(key, tuple) else [key]))
        return [descending(part) if n in self.descending else part for n, part in fields]

    def _selections(self, key, options):
        separator = self.conf.get("mapreduce.map.output.key.field.separator", "\t")
        return key_field_selections(key, options, separator.encode())


class _Run:
    """One run of a job. Records are (key, value, what the key sorts by)."""

    def __init__(self, job, task):
        self.job, self.task = job, task
        self.outcome = Outcome(counters=task.counters)
        self.counters = task.counters
        self.stable = job.value_order == "input"
        # By repr as well, since to a cache 0.0 is -0.0.
        self._order = cache(lambda _, key: job.order(key))

    def record(self, key, value):
        return key, value, self._order(repr(key), key)

    def sizes(self, record):
        key_type, value_type = self.job.map_types
        return serialized_size(record[0], key_type), serialized_size(record[1], value_type)

    def run_size(self, run):
        return hadoop_order.run_size(map(self.sizes, run))

    def finish(self, tasks):
        maps = [self.map(number, *task) for number, task in enumerate(tasks)]
        for number in range(self.job.num_reducers):
            self.reduce(number, [runs[number] for runs in maps if runs[number]])
        if self.job.conf.get("mapreduce.fileoutputcommitter.marksuccessfuljobs") != "false":
            self.outcome.files["_SUCCESS"] = b""
        return self.outcome

    def map(self, number, path, pairs):
        job = self.job
        self.task.input_path = path
        emitted = (
            [new for pair in pairs for new in job.mapper(*pair) or ()] if job.mapper else pairs
        )
        self.counters.update(MAP_INPUT_RECORDS=len(pairs), MAP_OUTPUT_RECORDS=len(emitted))
        if not job.num_reducers:
            return self.write(f"m-{number:05}", emitted, job.map_types)
        records = [self.record(*pair) for pair in emitted]
        sizes = list(map(self.sizes, records))
        self.counters["MAP_OUTPUT_BYTES"] += sum(map(sum, sizes))
        megabytes = int(job.conf.get("mapreduce.task.io.sort.mb", 100))
        share = float32(float(job.conf.get("mapreduce.map.sort.spill.percent", 0.8)))
        cuts = hadoop_order.spill_cuts(
            sizes, megabytes << 20, int(float32((megabytes << 20) * share))
        )
        spills = [self.spill(records[start:end]) for start, end in cuts]
        self.outcome.spill_records += [end - start for start, end in cuts]
        return [self.merge_spills([runs[n] for runs in spills]) for n in range(job.num_reducers)]

    def spill(self, records):
        places = [(self.job.partition(key, value), order) for key, value, order in records]
        if self.stable:
            positions = sorted(range(len(places)), key=places.__getitem__)
        else:
            positions = hadoop_order.sort_spill(places)
        runs = [[] for _ in range(self.job.num_reducers)]
        for position in positions:
            runs[places[position][0]].append(records[position])
        return list(map(self.combine, runs))

    def merge_spills(self, runs):
        if len(runs) <= 1:
            return runs[0] if runs else []
        if self.stable:
            merged = sorted((record for run in runs for record in run), key=_sorts_by)
        else:
            factor = int(self.job.conf.get("mapreduce.task.io.sort.factor", 10))
            merged = hadoop_order.merge_in_passes(runs, factor, _sorts_by, self.run_size)
        enough = int(self.job.conf.get("mapreduce.map.combine.minspills", 3))
        return self.combine(merged) if len(runs) >= enough else merged

    def combine(self, run):
        if not self.job.combiner:
            return run
        combined = [self.record(*pair) for pair in _apply(self.job.combiner, _groups(run))]
        self.counters.update(COMBINE_INPUT_RECORDS=len(run), COMBINE_OUTPUT_RECORDS=len(combined))
        return combined

    def reduce(self, number, runs):
        job = self.job
        if self.stable or len(runs) < 2:
            merged = [record for run in runs for record in run]
            merged.sort(key=_sorts_by if len(runs) > 1 else lambda _: 0)
        else:
            self.outcome.tied_runs |= len(set(map(self.run_size, runs))) < len(runs)
            merged = hadoop_order.merge(sorted(runs, key=self.run_size), _sorts_by)
        groups = _groups(merged, job.group_fields)
        rows = _apply(job.reducer, groups) if job.reducer else [record[:2] for record in merged]
        self.counters.update(
            REDUCE_INPUT_GROUPS=len(groups),
            REDUCE_INPUT_RECORDS=len(merged),
            REDUCE_OUTPUT_RECORDS=len(rows),
        )
        self.write(f"r-{number:05}", rows, job.output_types if job.reducer else job.map_types)

    def write(self, suffix, rows, types):
        conf = self.job.conf
        separator = printed(conf.get("mapreduce.output.textoutputformat.separator") or "\t")
        sides = (
            [printed(side, kind) for side, kind in zip(row, types, strict=True) if side is not None]
            for row in rows
        )
        data = b"".join(separator.join(row) + b"\n" for row in sides if row)
        name = f"{conf.get('mapreduce.output.basename', 'part')}-{suffix}"
        if conf.get("mapreduce.output.fileoutputformat.compress") != "true":
            self.outcome.files[name] = data
        elif "Gzip" in conf.get("mapreduce.output.fileoutputformat.compress.codec", ""):
            header = b"\x1f\x8b\x08" + bytes(7)
            self.outcome.files[name + ".gz"] = header + gzip.compress(data, 6)[len(header) :]
        else:
            self.outcome.files[name + ".deflate"] = zlib.compress(data, 6)


def _sorts_by(record):
    return record[2]


def _groups(run, fields=None):
    label = _sorts_by if fields is None else lambda record: [record[2][n] for n in fields]
    return [list(group) for _, group in groupby(run, label)]


def _apply(step, groups):
    return [pair for group in groups for pair in step(group[0][0], Values(group)) or ()]
