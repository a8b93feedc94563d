"""What would become of a command if it were given to the compiler."""

from __future__ import annotations

from fastmr.compiler.builder import Line, Obstacle
from fastmr.compiler.scripts.syntax import Refused
from fastmr.steps.command.launch import Program
from fastmr.steps.command.run import task_properties
from fastmr.steps.command.script.compiling import compiled
from fastmr.steps.command.script.finding import script_of
from fastmr.steps.python.compiled.verdicts import Verdict
from fastmr.steps.task import Task


def verdict_on(command: Program, role: str, task: Task) -> Verdict | None:
    """None if it is not a Python script."""
    conf, verdict = task.conf.updated(task_properties(task)), Verdict(role, command.command)
    if (script := script_of(command, conf)) is None:
        return None
    try:
        obstacles = tuple(compiled(script, command, conf).program.obstacles)
    except Refused as refusal:
        line = Line(script.path, refusal.line) if refusal.line else None
        return verdict._replace(
            obstacles=(Obstacle(line, refusal.reason, refusal.hint),),
            remarks=("Each task runs it as a process.",),
        )
    remarks = ["It runs inside fastmr, with no process and no pipes."]
    remarks += ["A task that reaches such a line starts again as a process."] * bool(obstacles)
    return verdict._replace(is_compiled=True, obstacles=obstacles, remarks=tuple(remarks))
