"""Salting: hot keys are spread over several reducers, and their results recombined."""

from __future__ import annotations

import operator
from array import array
from collections.abc import Iterable
from typing import Any

from fastmr import _core, _loads
from fastmr.errors import JobError
from fastmr.job import AnyReducer, Job
from fastmr.lab.advice.rules import Cure
from fastmr.lab.cures.partials import Partial, States
from fastmr.lab.loads import Loads, new_cells
from fastmr.lab.profile.census import hashing_of
from fastmr.lab.profile.profile import MAX_WEIGHTS, Profile
from fastmr.plan.stage import Sequel, Stage
from fastmr.records.types import declare
from fastmr.steps import choose
from fastmr.steps.base import IdentityReducer, ReduceStep
from fastmr.steps.metrics.reducer import MetricReducer
from fastmr.steps.partition.balanced import Balanced, Dealt, printed
from fastmr.steps.partition.partitioners import ByHash
from fastmr.steps.unchanged import Unchanged

_PIECES_PER_SHARE = 16  # Pieces this small fill the reducers to within a sixteenth of the mean.


def salted(
    job: Job,
    hot: Profile | Iterable[Any],
    salts: int | None = None,
    *,
    recombine: AnyReducer | None = None,
) -> Job:
    """The job in two stages, which together write the same parts as `job`.

    `hot` is a profile of the job, or its hot keys. Each is dealt to `salts` reducers; by default,
    to as many as make the loads even. The reducer must be of Count, Sum, Min, Max and Mean, or
    have a combiner, or come with `recombine`: a reducer of its partial results.

    >>> from fastmr import Count, Words
    >>> job = salted(Job(Words(), Count(), num_reducers=2), ["chai"])
    >>> result = job.run([(0, "chai chai chai chai")])
    >>> list(result), [task.records for task in result.tasks if task.phase == "reduce"]
    ([('chai', 4)], [2, 2])
    """
    if salts is not None and (not isinstance(salts, int) or salts < 1):
        raise JobError(f"salts must be a whole number above 0, not {salts!r:.40}")
    if isinstance(job, SaltedJob):
        raise JobError("this job is salted already")
    if not isinstance(hot, Profile):
        hot = list(hot) if isinstance(hot, Iterable) and not isinstance(hot, str | bytes) else [hot]
    return SaltedJob(job, hot, salts, recombine)


def cured(profile: Profile, cure: Cure | None, salts: int | None = None) -> Job:
    """The profile's job, with a cure for skew if one is named."""
    if cure == "salted":
        return salted(profile.job, profile, salts)
    if cure and not profile.can_balance:
        raise JobError(
            "Balanced would replace this job's own partitioning, and so could change its rows",
            "if only whole keys matter, set partitioner=fastmr.Balanced(profile) in the job",
        )
    return profile.job.replace(partitioner=Balanced(profile)) if cure else profile.job


class SaltedJob(Job):
    def __init__(
        self, job: Job, hot: Profile | list[Any], salts: int | None, recombine: AnyReducer | None
    ) -> None:
        self.unsalted, self._hot, self._salts, self._recombine = job, hot, salts, recombine
        self._deal: Dealt | None = None
        super().__init__(**vars(job))

    def __repr__(self) -> str:
        return f"salted({self.unsalted!r})"

    def replace(self, **changes: Any) -> Job:
        return SaltedJob(self.unsalted.replace(**changes), self._hot, self._salts, self._recombine)

    def stage(self, input: Any = None) -> Stage:
        """Hot keys are dealt out, and each reducer makes a partial result from its share."""
        stage = super().stage(input)
        if not stage.num_reducers:
            raise JobError("a job with 0 reducers has no shuffle to salt")
        if stage.ordering.group_fields or stage.ordering.comparator or not stage.partitioner.by_key:
            raise JobError(
                "salting needs whole keys as groups and a built-in partitioner of keys",
                "it cannot keep group_fields, a key comparator or a partitioner function",
            )
        self._deal = self._deal or self._dealt(stage.num_reducers, hashing_of(stage))
        partial, _ = self._reducers(stage)
        return stage._replace(partitioner=self._deal, reducer=partial, shuffle="sort")

    def finished(self, stage: Stage) -> Stage:
        """The partial results go where the job's own partitioner sends their keys."""
        own = super().stage()
        recombining = stage.then(
            Unchanged(),
            reducer=self._reducers(own)[1],
            partitioner=own.partitioner,
            num_reducers=own.num_reducers,
            ordering=own.ordering,
            shuffle="sort",
            sequel=Sequel("recombine", ("REDUCE_INPUT_GROUPS", "REDUCE_OUTPUT_RECORDS")),
        )
        return self.unsalted.finished(recombining)

    def _reducers(self, stage: Stage) -> tuple[ReduceStep, ReduceStep]:
        """The one that makes partial results, and the one that recombines them."""
        reducer = stage.reducer
        if self._recombine is not None and not isinstance(reducer, MetricReducer | IdentityReducer):
            last = choose.reducer(self._recombine, declare(self.output_types, "output_types"))
            return Partial(reducer, reducer), last
        if self._recombine is not None:
            raise JobError("recombine is for the partial results of a reducer of your own")
        if isinstance(reducer, MetricReducer) and reducer.merges_in_any_order:
            return States(reducer.metrics), reducer.for_fold_plan()
        if stage.combiner and not isinstance(reducer, IdentityReducer):
            return Partial(stage.combiner, reducer), reducer
        raise JobError(
            "salting cannot combine this reducer's partial results: each would see only some of "
            "a key's values",
            "use Count, Sum, Min, Max or Mean; or give the job a combiner; or pass salted() a "
            "`recombine` reducer. The Balanced partitioner works with any reducer",
        )

    def _dealt(self, count: int, hashing: ByHash) -> Dealt:
        if isinstance(self._hot, Profile):
            if self._salts is None:
                return _evenly_dealt(self._hot, count, hashing)
            keys, numbers = self._hot.largest(count)
            shares = [work * count / self._hot.work for work in numbers.work()]
            keys = keys.slice(0, sum(share >= min(1, shares[0]) for share in shares))
        else:
            keys = printed(self._hot)
        homes = _core.partitions_of(_core.hadoop_hashes([keys]), count).to_list()
        salts = range(min(self._salts or count, count))
        return Dealt(keys, [[(home + salt) % count for salt in salts] for home in homes], hashing)


def _evenly_dealt(profile: Profile, count: int, hashing: ByHash) -> Dealt:
    """Cut the heavy keys into small pieces, and give each piece to the lightest reducer."""
    loads, listed = profile.hashed_loads(count), _PIECES_PER_SHARE * count
    mean = profile.work / count
    while True:  # More keys must be placed if the light ones hash badly too.
        keys, numbers = profile.largest(listed)
        cells = new_cells(count)
        numbers.tally(cells)
        left = array("d", map(operator.sub, loads.work, Loads.from_cells(cells).work))
        if max(left) <= mean * (1 + 1 / _PIECES_PER_SHARE) or listed >= MAX_WEIGHTS:
            break
        listed = min(8 * listed, MAX_WEIGHTS)
    pieces: list[tuple[float, int]] = []
    for key, work in enumerate(numbers.work()):
        cuts = min(-(-work * count * _PIECES_PER_SHARE // profile.work), numbers.records[key])
        pieces += [(work / cuts, key)] * cuts
    pieces.sort(key=lambda piece: -piece[0])
    parts: list[list[int]] = [[] for _ in range(len(keys))]
    placed = _loads.place(array("d", [weight for weight, _ in pieces]), left)
    for (_, key), part in zip(pieces, placed, strict=True):
        parts[key].append(part)
    return Dealt(keys, parts, hashing)
