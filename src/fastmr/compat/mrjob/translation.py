"""From one step of an mrjob job to a job of fastmr's.

A mapper, combiner or reducer runs within the engine, where it can be compiled, if that is sure to
give Hadoop's bytes. Any other runs as it does on Hadoop: as a process that reads and writes lines.
"""

from __future__ import annotations

import shlex
from contextlib import chdir
from typing import Any

from fastmr.compat.mrjob import inside, tasks
from fastmr.compat.mrjob.habits import Habits
from fastmr.compat.mrjob.inside import Role
from fastmr.compat.mrjob.pickling import can_be_pickled
from fastmr.compat.mrjob.protocol import JSONProtocol
from fastmr.compat.mrjob.shipping import TaskFolder
from fastmr.compat.mrjob.step import PARTS, ROLES, MRStep
from fastmr.compat.streaming import formats, options
from fastmr.conf import Conf
from fastmr.formats.text.lines import Lines
from fastmr.job import Job
from fastmr.runtime.text_between import TEXT_BETWEEN

_REDUCERS = "mapreduce.job.reduces"
_KEY_FIELD_PARTITIONER = "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"
_SORTING_VALUES = {
    "stream.num.map.output.key.fields": 2,
    "mapreduce.partition.keypartitioner.options": "-k1,1",
}
# With any of these set, lines are not simply a key, a tab and a value.
_LINE_PROPERTIES = (
    "stream.",
    "textinputformat.",
    "mapreduce.map.output.key.field.separator",
    "mapred.input.format.class",
)
_MAKING_METHODS = (
    "__init__ configure_args configure_options load_args load_options steps input_protocol "
    "internal_protocol output_protocol"
)


class _NeedsProcess(Exception):
    """Its argument says why."""


class Translation:
    def __init__(self, job: Any, steps: list[MRStep], folder: TaskFolder, on_cluster: bool) -> None:
        self.remarks: list[str] = []
        self._job, self._steps, self._folder, self._on_cluster = job, steps, folder, on_cluster
        self._described = [step.description(number) for number, step in enumerate(steps)]
        self._sorting = Conf(_SORTING_VALUES if job.sort_values() else {})
        parts = [step[name] for step in steps for name in PARTS]
        makers = [getattr(type(job), name) for name in _MAKING_METHODS.split()]
        self._making = Habits(type(job), makers, parts)

    def job(self, number: int) -> Job:
        conf, described = self._conf(number), self._described[number]
        names = [name for name in ROLES if name in described or name == "mapper"]
        names = names if conf.integer(_REDUCERS, 1) else names[:1]
        roles = [
            Role(type(self._job), self._folder.arguments, number, name, bool(self._sorting))
            for name in names
        ]
        chosen, reasons = {}, {}
        for role in roles:
            try:
                chosen[role.name] = self._within_engine(role, conf)
            except _NeedsProcess as need:
                reasons[role.name] = str(need)
        if self._sorting and (reasons or names != ["mapper", "reducer"]):
            reason = "SORT_VALUES needs a mapper and a reducer that both compile, and no combiner"
            reasons = dict.fromkeys(names, reason) | reasons
        for role in roles:
            if role.name in reasons:
                chosen[role.name] = self._command(role, reasons[role.name])
        if "reducer" in chosen and not self._sorting:
            inside.offer_shortcut(*map(chosen.get, ROLES))
        if not isinstance(formats.input_for([], conf, True), Lines):  # Others give commands a key.
            conf = Conf({"stream.map.input.ignoreKey": False}).updated(conf)
        return Job(**chosen, conf=conf, output_format=formats.output_format(conf))

    def _conf(self, number: int) -> Conf:
        job, is_last = self._job, number == len(self._steps) - 1
        properties = job.jobconf() | (job.options.jobconf or {}) | self._steps[number]["jobconf"]
        # mrjob passes them in this order, which decides between an old name and a current one.
        given = {name: properties[name] for name in sorted(properties)}
        conf = self._sorting.updated({} if "reducer" in self._described[number] else {_REDUCERS: 0})
        conf = conf.updated({k: v for k, v in given.items() if v is not None})
        flags = [f"-D{name}={value}" for name, value in conf.items()]
        flags += shlex.split(job.options.hadoop_args)
        named = {
            "-partitioner": job.partitioner() or (job.sort_values() and _KEY_FIELD_PARTITIONER),
            "-inputformat": number == 0 and job.hadoop_input_format(),
            "-outputformat": is_last and job.hadoop_output_format(),
            "-libjars": ",".join([*job.libjars(), *(job.options.libjars or ())]),
        }
        flags += [word for flag, value in named.items() if value for word in (flag, value)]
        conf = options.properties(options.parse(flags))
        if any(name.startswith("stream.") for name in conf):
            from fastmr.steps.command.step import check_properties

            check_properties(conf)
        return conf if is_last else conf.updated({TEXT_BETWEEN: True})

    def _command(self, role: Role, reason: str) -> Any:
        part = self._described[role.step_num].get(role.name, {"command": "cat"})
        if "command" in part:
            return self._folder.command(part["command"])
        self.remarks.append(
            f"The {role.name} of step {role.step_num + 1} runs as a process, and is not compiled: "
            f"{reason}."
        )
        return self._folder.process_for(role, part.get("pre_filter"))

    def _within_engine(self, role: Role, conf: Conf) -> Any:
        self._check_lines(conf)
        part = self._described[role.step_num].get(role.name)
        if part is None:
            return inside.copying_mapper(role.sorts_values)
        if part != {"type": "script"}:
            raise _NeedsProcess("it has a pre-filter")
        if self._folder.has_setup:
            raise _NeedsProcess("the job has --cmdenv, --setup, --py-files or --python-bin")
        needs_files = self._folder.has_files or role.job_class.__module__ != "__main__"
        if self._on_cluster and needs_files:
            raise _NeedsProcess("only a process takes the job's files along to a cluster")
        protocols = tasks.protocols_of(self._job, role.step_num, role.name)
        if role.name != "mapper":
            self._check_keys(role.step_num, protocols[0])
        step = self._steps[role.step_num]
        functions = [step[name] for name in PARTS if name.startswith(role.name)]
        if reason := self._making.reason or Habits(role.job_class, [*functions, *protocols]).reason:
            raise _NeedsProcess(reason)
        uses_task = bool(self._making.names & {"jobconf_from_env", "increment_counter"})
        for needs_task in dict.fromkeys((uses_task, True)):
            with chdir(self._folder.path if self._folder.has_files else "."):
                made = inside.step_for(role, needs_task)
            if can_be_pickled(made):
                return made
        raise _NeedsProcess("it uses something that cannot be pickled, such as an open file")

    def _check_lines(self, conf: Conf) -> None:
        for name in conf:
            if name.startswith(_LINE_PROPERTIES) and conf.get(name) != self._sorting.get(name):
                raise _NeedsProcess(f"the job sets {name}")

    def _check_keys(self, number: int, protocol: object) -> None:
        """Within the engine, keys are grouped as JSON, in the form that the script writes."""
        described = self._described[number]
        writers = [described.get("mapper"), described.get("combiner")]
        if "mapper" not in described:
            before = self._described[number - 1]
            writers = [before.get("reducer") or before["mapper"]]
        if any(part and "command" in part for part in writers):
            raise _NeedsProcess("it reads what a command wrote")
        if type(protocol) is not JSONProtocol:
            raise _NeedsProcess(f"it reads {type(protocol).__name__}, and not JSONProtocol")
