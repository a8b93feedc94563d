"""A job's tasks as plain Python over lines, for tests and for tasks that are processes."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from fastmr.compat.mrjob.protocol import TextValueProtocol

Pairs = Iterable[tuple[Any, Any]]

_CHUNK_BYTES = 1 << 20


def protocols_of(job: Any, step_num: int, role: str) -> tuple[Any, Any]:
    """What a role reads and writes. Commands have no protocol, and are passed over."""
    scripted = [
        (number, name)
        for number, step in enumerate(job.steps())
        for name, part in step.description(number).items()
        if name in ("mapper", "reducer") and part["type"] == "script"
    ]
    place = step_num, "mapper" if role == "combiner" else role
    if place not in scripted:
        if role == "combiner":
            return TextValueProtocol(), TextValueProtocol()
        raise ValueError(f"step {step_num} has no {role} in the script")
    writes = job.output_protocol if place == scripted[-1] else job.internal_protocol
    reads = job.input_protocol if place == scripted[0] else job.internal_protocol
    return writes() if role == "combiner" else reads(), writes()


def hook_pairs(step: Any, name: str) -> Pairs:
    """What an init or a final method yields, if there is one."""
    return (step[name] and step[name]()) or ()


def mapped(step: Any, pairs: Pairs, files: Iterable[str]) -> Iterator[tuple[Any, Any]]:
    yield from hook_pairs(step, "mapper_init")
    if step["mapper_raw"]:
        yield from step["mapper_raw"](*files) or () if files else _each_raw(step, pairs)
    else:
        mapper = step["mapper"]
        for key, value in pairs:
            yield from mapper(key, value) or ()
    yield from hook_pairs(step, "mapper_final")


def _each_raw(step: Any, listed: Pairs) -> Iterator[tuple[Any, Any]]:
    for _, location in listed:
        yield from read_raw(step["mapper_raw"], location)


def read_raw(mapper_raw: Callable[..., Any], location: str) -> Iterator[tuple[Any, Any]]:
    """Call `mapper_raw` with a local file: the input itself, or else a decompressed copy."""
    from fastmr.storage import base_name, is_url, name_of
    from fastmr.storage.files import list_files
    from fastmr.storage.scratch import Scratch

    with Scratch() as scratch:
        [file] = list_files(location, scratch=scratch)
        path, is_remote = file.path, is_url(file.path)
        if is_remote or file.codec:
            name = base_name(path)
            path = os.path.join(scratch.folder, name.rpartition(".")[0] if file.codec else name)
            with open(path, "wb") as copy:
                copy.writelines(chunks_of([location]))
        yield from mapper_raw(path, name_of(location) if is_remote else f"file://{location}") or ()


def chunks_of(paths: list[str]) -> Iterator[bytes]:
    """The files' bytes, decompressed, with an empty chunk between one file and the next."""
    from fastmr.storage.files import list_files, open_stream
    from fastmr.storage.scratch import Scratch

    with Scratch() as scratch:
        for number, file in enumerate(list_files(paths, scratch=scratch) if paths else ()):
            yield from [b""] * bool(number)
            with open_stream(file) as stream:
                while count := stream.readinto(chunk := bytearray(_CHUNK_BYTES)):
                    yield bytes(chunk[:count])


def reduced(step: Any, role: str, pairs: Pairs) -> Iterator[tuple[Any, Any]]:
    if not (function := step[role]):
        raise ValueError(f"the step has no {role}")
    yield from hook_pairs(step, f"{role}_init")
    for key, group in groupby(pairs, itemgetter(0)):
        yield from function(key, (value for _, value in group)) or ()
    yield from hook_pairs(step, f"{role}_final")


def run_task(job: Any, step_num: int, role: str, work: Callable[..., Pairs]) -> None:
    read, write = job.pick_protocols(step_num, role)
    if role == "mapper" and job.steps()[step_num]["mapper_raw"]:
        read = TextValueProtocol().read  # The lines name files.
    lines = chain.from_iterable(_lines(job, path) for path in job.options.args or ["-"])
    out = job.stdout
    for key, value in work((read(line.rstrip(b"\r\n")) for line in lines), step_num):
        out.write(write(key, value))
        out.write(b"\n")


def _lines(job: Any, path: str) -> Iterator[bytes]:
    if path == "-":
        yield from job.stdin
    else:
        with open(path, "rb") as file:
            yield from file


class Reporter:
    """Tells Hadoop Streaming, or a test, of counters and status."""

    def __init__(self, stream: Any = None) -> None:
        self._stream = stream

    def count(self, group: str, name: str, amount: int) -> None:
        self._say(f"counter:{group},{name},{amount:d}")

    def set_status(self, message: str) -> None:
        self._say(f"status:{message}")

    def _say(self, text: str) -> None:
        stream = self._stream or sys.stderr.buffer
        stream.write(f"reporter:{text}\n".encode())
        stream.flush()
