"""Finding out whether a job's answer is an accident of value order, splits or reducer count."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from types import GeneratorType
from typing import Any, Literal, NamedTuple

from fastmr.conf import FRAMEWORK, Conf
from fastmr.errors import InputError, JobError, clipped, counted
from fastmr.job import Job
from fastmr.lab.cures.salting import SaltedJob
from fastmr.lab.reordering import reordered
from fastmr.pipeline import Pipeline
from fastmr.runtime.runner import Runner, RunOptions
from fastmr.steps.partition.partitioners import TotalOrder

TRIALS = {
    "repeat": "a step reads the clock, random numbers, or the order of a set",
    "order": "values reach a reducer in no set order: sort them, or make them part of the key",
    "splits": "a mapper may start at any line: know a header by its text, and carry nothing over",
    "reducers": "a reducer sees only its own keys, and perhaps none",
    "combiner": "a combiner may run any number of times on any share of a key's values: "
    "for a mean, pass on a sum and a count",
    "cluster": "on a cluster a command sees only the files that -files ships",
}
_ROWS_SHOWN = 5
_FRACTION = re.compile(rb"(?<![\w.])\d+(?:\.\d+(?:[eE][+-]?\d+)?|[eE][+-]\d+)(?![\w.])")
_SPLIT = "mapreduce.input.fileinputformat.split."


class Finding(NamedTuple):
    """One trial. `detail` says what was changed, or why nothing could be."""

    trial: str
    verdict: Literal["same", "differs", "fails", "not tried"]
    detail: str
    before: tuple[str, ...] = ()  # The first rows that the change took away.
    after: tuple[str, ...] = ()  # The first rows that it brought, or the lines of its error.
    rows: int = 0  # How many differ.
    step: int | None = None  # The job of a pipeline that was changed, from 1.

    @property
    def changes_answer(self) -> bool:
        return self.verdict in ("differs", "fails")

    def __str__(self) -> str:
        step = f"step {self.step}  " if self.step else ""
        lines = [f"{step}{self.trial:<9} {self.verdict:<10} {self.detail}"]
        if self.verdict == "differs":
            lines[0] += f" ({counted(self.rows, 'row')})"
        marks = ("-", self.before), ("+" if self.verdict == "differs" else " ", self.after)
        lines += [f"  {mark} {_shown(row)}" for mark, rows in marks for row in rows]
        if self.changes_answer:
            lines.append(f"  hint: {TRIALS[self.trial]}")
        return "\n".join(lines)


class CheckReport(NamedTuple):
    """It prints as `fastmr check` does, and is true if nothing changed the answer."""

    findings: list[Finding]

    @property
    def changed_by(self) -> list[str]:
        """The trials that changed the answer, or made the job fail."""
        return list(dict.fromkeys(f.trial for f in self.findings if f.changes_answer))

    def __bool__(self) -> bool:
        return not self.changed_by

    def __str__(self) -> str:
        changed = ", ".join(self.changed_by)
        verdict = f"The answer depends on: {changed}." if changed else "The answer did not change."
        return "\n".join([*map(str, self.findings), verdict])

    def __repr__(self) -> str:
        return str(self)


def check(
    job: Job | Pipeline,
    input: Any,
    *,
    skip: Iterable[str] = (),
    digits: int | None = None,
    **run_options: Any,
) -> CheckReport:
    """Run `job` several ways that should give the same rows, whatever their order and part.

    `skip` names trials to leave out. With `digits`, numbers that have a fraction are compared to
    that many significant digits, which forgives the rounding in a sum of floats. In a pipeline,
    each job is changed in turn, and the last one's rows are compared.

    >>> def first(key, values):
    ...     yield key, next(values)
    >>> check(Job(reducer=first), [("chai", 15), ("chai", 12)]).changed_by
    ['order']
    """
    skipped = {skip} if isinstance(skip, str) else set(skip)
    if unknown := skipped - set(TRIALS):
        raise JobError(f"no trial is called {clipped(min(unknown))}", f"use {', '.join(TRIALS)}")
    if digits is not None and digits < 1:
        raise JobError(f"digits must be at least 1, not {digits}")
    given = list(input) if isinstance(input, (GeneratorType, zip, map, enumerate)) else input
    pipeline, findings = Pipeline(job), list[Finding]()
    for number, (own, read) in enumerate(pipeline.with_inputs(given, **run_options), 1):
        trials = _Trials(own, pipeline.jobs[number:], read, digits, run_options)
        step = number if len(pipeline.jobs) > 1 else None
        for name in TRIALS:
            if name in skipped:
                finding = Finding(name, "not tried", "skipped")
            elif findings and findings[0].changes_answer:
                finding = Finding(name, "not tried", "the job does not agree with itself")
            else:
                finding = trials.finding(name)
            findings.append(finding._replace(step=step))
    return CheckReport(findings)


class _Change(NamedTuple):
    detail: str
    before: Job
    after: Job


class _Trials:
    """Each trial changes one thing, so that one fault is not blamed on all of them.

    Splits and reducer counts also move values and decide what a combiner sees. They are therefore
    changed in a steady job: one that has its values in input order, and no combiner.
    """

    def __init__(
        self,
        job: Job,
        later: Sequence[Job],
        given: Any,
        digits: int | None,
        options: dict[str, Any],
    ) -> None:
        self._given = given
        self._digits = digits
        self._options = options
        self._job, *self._later = map(_printing_text, (job, *later))
        self._records_read: int | None = None
        self._kept = {self._job: self._run(self._job)}  # If this fails, there is nothing to check.

    def finding(self, trial: str) -> Finding:
        changes: list[_Change] | str = getattr(self, f"_{trial}")()
        if isinstance(changes, str):
            return Finding(trial, "not tried", changes)
        for detail, before, after in changes:
            try:
                if before not in self._kept:
                    self._kept[before] = self._run(before)
                old, new = self._kept[before], self._run(after)
            except JobError as error:
                return Finding(trial, "fails", detail, after=tuple(str(error).splitlines()))
            if old != new:
                lost, gained = old - new, new - old
                rows = max(lost.total(), gained.total())
                return Finding(trial, "differs", detail, _first(lost), _first(gained), rows)
        return Finding(trial, "same", "; ".join(change.detail for change in changes))

    def _repeat(self) -> list[_Change]:
        return [_Change("a second run", self._job, self._job)]

    def _order(self) -> list[_Change] | str:
        if not self._job.num_reducers:
            return "there are no reducers"
        if self._job.value_order == "input":
            return "the job asks for input order"
        steady = self._steady
        as_hadoop = steady.replace(value_order="hadoop")
        return [_Change("values in Hadoop's order, not the input's", steady, as_hadoop)] + [
            _Change(f"values {how}", steady, _with_values(steady, how))
            for how in ("reversed", "shuffled")
        ]

    def _splits(self) -> list[_Change] | str:
        if self._finer is None:
            return "the input cannot be cut"
        detail, conf = self._finer
        changes = [_Change(detail, self._steady, self._steady.replace(conf=conf))]
        halved = self._steady.replace(conf=self._job.conf.updated({"mapreduce.job.maps": 2}))
        if len(self._split_sizes(halved)) > len(self._split_sizes(self._job)):
            changes.append(_Change("a cluster's two maps", self._steady, halved))
        return changes

    def _reducers(self) -> list[_Change] | str:
        job, count = self._steady, self._job.num_reducers
        if not count:
            return "there are no reducers"
        is_fixed = isinstance(job.partitioner, TotalOrder) and not job.partitioner.needs_sample
        counts = sorted({1, count if is_fixed else count + 2, count if is_fixed else 7} - {count})
        return [
            _Change(f"{counted(n, 'reducer')}, not {count:,}", job, job.replace(num_reducers=n))
            for n in counts
        ] or "the partitioner fixes their number"

    def _combiner(self) -> list[_Change] | str:
        if self._job.combiner is None or not self._job.num_reducers:
            return "the job has none"
        combined = self._job.replace(value_order="input")
        twice = combined.conf.updated({"mapreduce.map.combine.minspills": 1})
        changes = [
            _Change("without it", combined, _uncombined(combined)),
            _Change("run twice", combined, combined.replace(conf=twice)),
        ]
        if self._finer:  # A combiner that has seen all of a key's values can be right by luck.
            detail, conf = self._finer
            cut = combined.replace(conf=conf)
            changes.append(_Change(f"without it, over {detail}", cut, _uncombined(cut)))
        return changes

    def _cluster(self) -> list[_Change] | str:
        conf = self._job.conf
        if conf.flag("mapred.mapper.new-api", True):
            return "it is not a streaming job"
        if conf.is_for_cluster:
            return "every trial ran as on one"
        there = Conf({"mapreduce.job.maps": 1, **conf, FRAMEWORK: "yarn"})
        return [_Change("only the shipped files", self._steady, self._steady.replace(conf=there))]

    @cached_property
    def _steady(self) -> Job:
        job = _uncombined(self._job.replace(value_order="input"))
        try:
            self._kept[job] = self._run(job)
        except JobError:  # The reducer needs the combiner, as that trial will say.
            return self._job.replace(value_order="input")
        return job

    @cached_property
    def _finer(self) -> tuple[str, dict[str, object]] | None:
        """Properties that cut the largest split in three or four."""
        conf: dict[str, object] = dict(self._job.conf)
        sizes = self._split_sizes(self._job)
        size = max(1, max(sizes, default=0) * 3 // 10)
        conf |= {_SPLIT + "minsize": 1, _SPLIT + "maxsize": size}
        conf["mapreduce.job.maps"] = sum(sizes) // size  # The old API reads this instead.
        count = len(self._split_sizes(self._job.replace(conf=conf)))
        return (f"{count:,} splits, not {len(sizes):,}", conf) if count > len(sizes) else None

    def _split_sizes(self, job: Job) -> list[int]:
        with Runner(RunOptions(temp_dir=self._options.get("temp_dir"))) as runner:
            sources = (
                each.source for each in runner.open(job.stage(self._given).chain()[0]).inputs
            )
            return [split.length for source in sources for split in source.splits()]

    def _run(self, job: Job) -> Counter[bytes]:
        output = io.BytesIO()
        result = Pipeline(job, *self._later).run(self._given, output, **self._options)
        read = result.steps[0].counters["MAP_INPUT_RECORDS"]
        if self._records_read not in (None, read):
            raise InputError(
                f"the input gave {self._records_read:,} records, and then {read:,}",
                "a check reads it many times: save a pipe or a stream to a file first",
            )
        self._records_read = read
        text = output.getvalue()
        if self._digits:
            text = _FRACTION.sub(lambda found: f"{float(found[0]):.{self._digits}g}".encode(), text)
        return Counter(text.split(b"\n")[:-1])


def _printing_text(job: Job) -> Job:
    plain = job.conf.updated({"mapreduce.output.fileoutputformat.compress": False})
    return job.replace(output_format="text", conf=plain)


def _with_values(job: Job, how: str) -> Job:
    if isinstance(job.mapper, Mapping):  # The inputs change places too.
        named = reversed(list(job.mapper.items()))
        return job.replace(mapper={name: reordered(mapper, how) for name, mapper in named})
    return job.replace(mapper=reordered(job.mapper, how))


def _uncombined(job: Job) -> Job:
    if isinstance(job, SaltedJob) and job.combiner is not None:  # Salting may need the combiner.
        job = job.unsalted
    return job.replace(combiner=None)


def _first(rows: Counter[bytes]) -> tuple[str, ...]:
    return tuple(row.decode(errors="surrogateescape") for row in sorted(rows)[:_ROWS_SHOWN])


def _shown(row: str) -> str:
    return "\t".join(clipped(field, 200) for field in row[:400].split("\t"))
