"""`mrjob.compat`: reading Hadoop's properties by their current names or their old ones."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from fastmr.conf import CURRENT_NAMES
from fastmr.errors import JobError
from fastmr.steps.command.run import task_properties
from fastmr.steps.task import current_task

_INPUT_FILE = ("mapreduce.map.input.file", "map.input.file")
_OF_ONE_TASK = ("mapreduce.task.", "mapreduce.map.input.", "mapreduce.job.id", "map.", "mapred.")


def jobconf_from_env(name: str, default: Any = None) -> Any:
    """A property of the job, or of the task that is running, as text."""
    try:
        task = current_task()
    except JobError:  # A task that is a process of its own is told through its environment.
        names = (each.replace(".", "_") for each in _spellings(name))
        return next((os.environ[each] for each in names if each in os.environ), default)
    # The usual cases come first, in a form that compiles.
    if name in _INPUT_FILE and task.input_uri:
        return task.input_uri
    if not name.startswith(_OF_ONE_TASK):
        found = task.conf.get(name)
        return default if found is None else found
    return task.conf.updated(task_properties(task)).get(name, default)


def jobconf_from_dict(jobconf: Mapping[str, Any], name: str, default: Any = None) -> Any:
    return next((jobconf[each] for each in _spellings(name) if each in jobconf), default)


def _spellings(name: str) -> list[str]:
    current = CURRENT_NAMES.get(name, name)
    return [name, current, *(old for old, new in CURRENT_NAMES.items() if new == current)]
