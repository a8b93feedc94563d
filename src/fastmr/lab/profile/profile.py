"""A job's map output by key, and from it each reducer's load for any reducer count."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from fastmr import _core, _loads
from fastmr._core import Column, Kind
from fastmr.errors import InputError, JobError, clipped
from fastmr.formats.passed_over import passed_over
from fastmr.job import MAX_REDUCERS, Job
from fastmr.lab.advice import rules
from fastmr.lab.loads import Loads, new_cells, shared_moduli, work_of, wrapped
from fastmr.lab.profile import partitioning
from fastmr.lab.profile.census import PROBE_COUNT, Census, take_census
from fastmr.lab.profile.key_store import Numbers
from fastmr.lab.profile.mapped import mapped_loads
from fastmr.lab.profile.sweep import Sweep
from fastmr.lab.reducer_counts import checked_counts
from fastmr.lab.report import terminal
from fastmr.pipeline import Pipeline
from fastmr.records.schema import Ordering, Schema, keys_as_text
from fastmr.records.shape import Field, Records
from fastmr.runtime.runner import RunOptions
from fastmr.steps.partition.balanced import Balanced, Dealt, Weights
from fastmr.steps.partition.partitioners import ByHash, Partitioner
from fastmr.steps.task import Task
from fastmr.threads import ordered_map

if TYPE_CHECKING:
    import pyarrow as pa

HOTTEST = 10
MAX_WEIGHTS = 1 << 22  # Balanced places this many keys at most, and hashes the lighter ones.
DEFAULT_COUNTS = range(1, 65)
_SIZE_BANDS = 1024


class Key(NamedTuple):
    key: Any
    text: str  # As it prints in a part file.
    records: int
    bytes: int

    @property
    def work(self) -> int:
        return work_of(self.records, self.bytes)

    @property
    def quoted(self) -> str:
        """The key in quotes, shortened and safe to print."""
        return f'"{clipped(self.text)}"'


def profile(
    job: Job | Pipeline,
    input: Any,
    *,
    step: int | None = None,
    after_combiner: bool = False,
    **run_options: Any,
) -> Profile:
    """Run the job's mapper once, and learn each key's records and bytes.

    Loads are those before any combiner unless `after_combiner`. `run_options` are `Job.run`'s.
    For a pipeline, `step` says which job to study, from 1. The jobs before it are run first.

    >>> from fastmr import Columns, Count
    >>> found = profile(Job(Columns("item"), Count()), "data/canteen_orders.csv")
    >>> found.loads(3).records, found.floor, found.advise().reducers
    ([0, 200125, 99875], 50170, 10)
    """
    job, input = Pipeline(job).step_with_input(step, input, **run_options)
    options = RunOptions(**run_options)
    stage = job.replace(num_reducers=job.num_reducers or 1).stage(input)
    probes = partitioning.seems_to_read_only_keys(stage.partitioner)
    census = take_census(stage, options, partitioning.group_fields(stage), probes)
    return Profile(job, input, options, census, after_combiner)


class Profile:
    """What `profile` learnt. It prints as a summary, and is a page in a notebook."""

    def __init__(
        self, job: Job, input: Any, options: RunOptions, census: Census, after_combiner: bool
    ) -> None:
        self.job = job
        self.tasks = census.tasks
        """A report on each map task of the pass."""
        self.counters = census.counters
        self.inputs = census.inputs
        self.splits = census.splits
        self.passed_over = passed_over(census.counters, census.inputs.hidden)
        """Whatever in the input was left out, or read as missing, and how much of it."""
        self._input, self._options, self._census = input, options, census
        self._stage = job.stage()
        self._combines = after_combiner and job.combiner is not None
        self._known = {0: Loads(0, [], [], [])}
        totals = self.hashed_loads(1)
        self.num_keys, self.records, self.bytes = totals.keys[0], totals.records[0], totals.bytes[0]
        self.work = totals.work[0]

    def __repr__(self) -> str:
        return f"{terminal.summary(self)}\n\n{terminal.hottest(self)}"

    def _repr_html_(self) -> str | None:
        return self.sweep()._repr_html_() if self.one_pass else None

    def loads(self, reducers: int) -> Loads:
        """Each reducer's keys, records and bytes, exactly as a run would have them."""
        return self.sweep([reducers])[0]

    def sweep(self, counts: Iterable[int] = DEFAULT_COUNTS, *, slots: int | None = None) -> Sweep:
        """The loads for each count, with advice for a cluster of `slots` reduce slots."""
        rules.require_positive(slots=slots)
        return Sweep(self, self.loads_of(checked_counts(counts)), slots)

    def loads_of(self, counts: Iterable[int]) -> list[Loads]:
        """The loads for each count that a job can have, in rising order of count."""
        wanted = sorted(count for count in counts if count <= MAX_REDUCERS)
        missing = [count for count in wanted if count not in self._known]
        if self.one_pass and isinstance(self._stage.partitioner, ByHash):
            found: Iterable[Loads] = self._hash_loads(missing)
        else:
            found = map(self._partitioned_loads if self.one_pass else self._mapped_loads, missing)
        self._known.update((loads.reducers, loads) for loads in found)
        return [self._known[count] for count in wanted]

    def advise(self, slots: int | None = None) -> rules.Advice:
        """The count to use on a cluster with `slots` reduce slots, and why.

        The advice's `cause` and `cure` are about the job's own count, if that is more than 1.
        """
        own = self.job.num_reducers or 1
        counts = DEFAULT_COUNTS if own == 1 and self.one_pass else [own]
        return self.sweep(counts, slots=slots).advice

    def hottest(self, count: int = HOTTEST) -> list[Key]:
        """The keys with the most records, largest first."""
        found = self._top if count <= HOTTEST else self._census.keys.largest(count)
        return self._as_keys(*found)[:count]

    @cached_property
    def heaviest_key(self) -> Key:
        """The key that is the most work, counting its bytes as well as its records."""
        return self._as_keys(*self._census.keys.largest(1, by_work=True))[0]

    def locate(self, key: Any, reducers: int) -> int:
        """The part that the job's partitioner sends `key` to, whether or not it was seen."""
        if not self.keeps_keys_whole:
            raise JobError("with this partitioner a key's records may go to several reducers")
        if not reducers:
            raise JobError("with 0 reducers there is no shuffle, so a key goes to no reducer")
        schema = self._census.schema
        records = partitioning.key_record(key, schema.shape if schema else None)
        part: int = self._partitions(records, checked_counts([reducers])[0])[0]
        return part

    def with_job(self, job: Job) -> Profile:
        """The profile of this job once it is balanced or salted, with no new pass."""
        return Profile(job, self._input, self._options, self._census, self._combines)

    def to_arrow(self) -> pa.Table:
        """A row for each key, in key order: key (as text), records, bytes."""
        import pyarrow as pa

        from fastmr.records.arrow import to_arrow

        fields = [Field("key", Kind.TEXT), Field("records", Kind.INT64), Field("bytes", Kind.INT64)]
        blocks = [[Column.of(field.kind, []) for field in fields]] + [
            [_texts(self._decoded(keys)), numbers.records, numbers.sizes]
            for keys, numbers in self._census.keys.blocks()
        ]
        columns = map(_core.concatenate, zip(*blocks, strict=True))
        return pa.table(list(map(to_arrow, columns, fields)), [field.name for field in fields])

    @cached_property
    def weights(self) -> Weights:
        """What `Balanced` is built from."""
        texts, numbers = self.largest(MAX_WEIGHTS)
        return Weights(texts, _core.cast(Column.wrap(Kind.INT64, numbers.work()), Kind.FLOAT64))

    @cached_property
    def keeps_keys_whole(self) -> bool:
        """Whether all of a key's records go to one reducer, which the key alone decides."""
        if isinstance(self._stage.partitioner, Dealt):
            return False
        if self._stage.partitioner.by_key or not self.records:
            return True
        probed = self._census.probed
        return (
            sum(probed) == self.records and self._partitioned_loads(PROBE_COUNT).records == probed
        )

    @property
    def one_pass(self) -> bool:
        """Whether loads follow from the one pass. If not, each count runs the map again."""
        return self.keeps_keys_whole and not self._combines

    @property
    def floor(self) -> int:
        """The largest key's records, which no count can beat; 0 if keys are split or combined."""
        return self._top[1].records[0] if self.one_pass and self.records else 0

    @property
    def basis(self) -> str:
        if self._combines:
            return "Keys are counted before the combiner, and loads after it."
        return f"The loads are exact{', before the combiner' if self.job.combiner else ''}."

    @property
    def shuffled_bytes(self) -> int:
        """The bytes that reach the reducers. The combiner counts only with `after_combiner`."""
        return sum(self.loads(1).bytes) if self._combines else self.bytes

    @property
    def cure(self) -> rules.Cure | None:
        """The cure for skew that the job has already."""
        if isinstance(self._stage.partitioner, Dealt):
            return "salted"
        return "balanced" if isinstance(self._stage.partitioner, Balanced) else None

    @property
    def can_balance(self) -> bool:
        """Whether the job only hashes, so that any placing of whole keys gives the same rows."""
        return partitioning.only_hashes(self._stage)

    def balanced_loads(self, reducers: int) -> Loads:
        return self.with_job(self.job.replace(partitioner=Balanced(self))).loads(reducers)

    def hashed_loads(self, reducers: int) -> Loads:
        """The loads by hash alone, whatever else the job's partitioner does."""
        return self._hash_loads([reducers])[0]

    def largest(self, limit: int) -> tuple[Column, Numbers]:
        """The keys that are the most work, as they print, and their numbers."""
        keys, numbers = self._census.keys.largest(limit, by_work=True)
        return _texts(self._decoded(keys)) if len(keys) else keys, numbers

    def parts_of_hottest(self, reducers: int) -> list[int]:
        """The part of each key in `hottest()`. The list is empty if keys may be split."""
        if not self.keeps_keys_whole or not any(self.loads(reducers).records):
            return []
        return self._partitions(self._decoded(self._top[0]), reducers).to_list()

    def hottest_by_part(self, reducers: int) -> dict[int, list[Key]]:
        found: dict[int, list[Key]] = {}
        for key, part in zip(self.hottest(), self.parts_of_hottest(reducers), strict=False):
            found.setdefault(part, []).append(key)
        return found

    def distribution(self) -> list[tuple[float, float]]:
        """Points of (rank, records). After the 100 largest, keys of similar size are averaged."""
        head = self._census.keys.largest(100)[1].records.to_list()
        cells = new_cells(_SIZE_BANDS)
        for numbers in self._census.keys.numbers():
            numbers.tally(cells, by=_loads.size_bands(numbers.records.values))
        bands = Loads.from_cells(cells)
        points: list[tuple[float, float]] = list(enumerate(head, 1))
        rank = 0
        for keys, total in zip(reversed(bands.keys), reversed(bands.records), strict=True):
            if keys and rank + keys > len(head):
                size = min(total / keys, head[-1])
                points += [(max(rank, len(head)) + 1, size), (rank + keys, size)]
            rank += keys
        return points

    def require_rereadable(self, why: str) -> None:
        if not self._census.can_reread:
            raise InputError(
                f"{why}, but a pipe or an iterator can be read only once",
                "save the input to a file, or to a list or table",
            )

    @cached_property
    def _top(self) -> tuple[Column, Numbers]:
        return self._census.keys.largest(HOTTEST)

    @cached_property
    def _partitioner(self) -> Partitioner:
        partitioner = self._stage.partitioner
        if partitioner.runs == "python":  # It may keep state, so use a copy, as a task does.
            import pickle

            from fastmr.steps.python.step_pickle import pickled

            partitioner = pickle.loads(pickled(partitioner))
        return partitioner

    def _as_keys(self, keys: Column, numbers: Numbers) -> list[Key]:
        if not len(keys):
            return []
        records = self._decoded(keys)
        values, texts = records.shape.key.in_python(records.keys), _texts(records)
        return [
            Key(values[row], texts[row], numbers.records[row], numbers.sizes[row])
            for row in range(len(keys))
        ]

    def _decoded(self, keys: Column) -> Records:
        assert self._census.schema is not None
        return self._census.schema.keys_alone(keys)

    def _hash_loads(self, counts: list[int]) -> list[Loads]:
        def loads_of(group: tuple[int, list[int]]) -> list[Loads]:
            cells = new_cells(group[0])
            for numbers in self._census.keys.numbers():
                numbers.tally(cells)
            return [wrapped(cells, count) for count in group[1]]

        groups = shared_moduli(counts, self._census.keys.count).items()
        threads = min(self._census.threads, len(groups))
        return [loads for found in ordered_map(loads_of, groups, threads) for loads in found]

    def _partitioned_loads(self, count: int) -> Loads:
        cells = new_cells(count)
        try:
            for keys, numbers in self._census.keys.blocks():
                numbers.tally(cells, by=self._partitions(self._decoded(keys), count).values)
        except JobError as error:
            return Loads(count, [], [], [], error.message)
        return Loads.from_cells(cells)

    def _partitions(self, records: Records, count: int) -> Column:
        if count == 1:  # As in Hadoop, the partitioner is not asked.
            return Column.wrap(Kind.INDEX, bytes(4 * records.size))
        partitioner = self._partitioner
        if self._census.sample is not None:
            partitioner = partitioner.fitted(self._census.sample, count)
        ordering = Ordering() if partitioning.group_fields(self._stage) else self._stage.ordering
        conf = self._stage.conf.updated({"mapreduce.job.reduces": count})
        with Task(conf, 0).as_current():
            return partitioner.partitions(records, Schema(records.shape, ordering), count)

    def _mapped_loads(self, count: int) -> Loads:
        self.require_rereadable("these loads need a map pass for each count")
        stage = self.job.replace(num_reducers=count).stage(self._input)
        return mapped_loads(stage, self._options, self._combines)


def _texts(records: Records) -> Column:
    return keys_as_text(records).viewed_as(Kind.TEXT).with_validity(None)
