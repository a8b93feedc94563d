"""`mrjob.job`: the class that a script's job extends."""

from __future__ import annotations

import io
import os
import sys
from argparse import Action
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from fastmr.compat.mrjob import options, session, tasks, util
from fastmr.compat.mrjob.protocol import JSONProtocol, RawValueProtocol
from fastmr.compat.mrjob.step import PARTS, ROLES, MRStep, SparkStep
from fastmr.compat.mrjob.tasks import Pairs

if TYPE_CHECKING:
    from fastmr.compat.mrjob.runner import MRJobRunner

_OPTPARSE_TYPES = {"int": int, "long": int, "float": float, "string": str, "str": str}


class UsageError(Exception):
    pass


class MRJob:
    """A job. Define `mapper`, `reducer` and the other parts of an `MRStep`, or define `steps`."""

    INPUT_PROTOCOL: ClassVar[Any] = RawValueProtocol
    INTERNAL_PROTOCOL: ClassVar[Any] = JSONProtocol
    OUTPUT_PROTOCOL: ClassVar[Any] = JSONProtocol
    HADOOP_INPUT_FORMAT: ClassVar[str | None] = None
    HADOOP_OUTPUT_FORMAT: ClassVar[str | None] = None
    PARTITIONER: ClassVar[str | None] = None
    SORT_VALUES: ClassVar[bool | None] = None
    JOBCONF: ClassVar[dict[str, Any]] = {}
    FILES: ClassVar[list[str]] = []
    DIRS: ClassVar[list[str]] = []
    ARCHIVES: ClassVar[list[str]] = []
    LIBJARS: ClassVar[list[str]] = []

    mapper = mapper_init = mapper_final = mapper_cmd = mapper_pre_filter = mapper_raw = None
    combiner = combiner_init = combiner_final = combiner_cmd = combiner_pre_filter = None
    reducer = reducer_init = reducer_final = reducer_cmd = reducer_pre_filter = spark = None

    # Users' classes share this namespace, so the names that mrjob lacks are made to stand apart.
    fastmr_reporter: Any = tasks.Reporter()
    fastmr_script: ClassVar[str | None] = None
    fastmr_is_program = False  # Whether running its script as a program makes this job.

    def __init_subclass__(cls, **settings: Any) -> None:
        super().__init_subclass__(**settings)
        cls.fastmr_script = getattr(sys.modules.get(cls.__module__), "__file__", None)

    def __init__(self, args: Sequence[str] | None = None) -> None:
        self.__streams: Sequence[Any] = (None, None, None)
        self.fastmr_passed: set[str] = set()  # Options for the tasks, by their `dest`.
        self.fastmr_shipped: set[str] = set()  # Those that name files.
        self.arg_parser = parser = options.Parser()
        self.configure_args()
        own = parser.options.keys() - parser.mrjobs_own
        given = sys.argv[1:] if args is None else args
        self.fastmr_arguments = list(session.current.take_flags(given, own))
        self.load_args(self.fastmr_arguments)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"arg_parser": None}

    # Steps

    def steps(self) -> list[MRStep]:
        if self.spark:
            SparkStep()
        parts = {name: part for name in PARTS if (part := getattr(self, name))}
        for name in parts:
            if name.endswith(("_cmd", "_pre_filter")):
                parts[name] = parts[name]()
        return [MRStep(**parts)] if parts else []

    def increment_counter(self, group: object, counter: object, amount: int = 1) -> None:
        if not isinstance(amount, int):
            raise TypeError(f"a counter's amount must be an int, not {amount!r}")
        self.fastmr_reporter.count(
            str(group).replace(",", ";"), str(counter).replace(",", ";"), amount
        )

    def set_status(self, msg: str) -> None:
        self.fastmr_reporter.set_status(msg)

    # Running

    @classmethod
    def run(cls) -> None:
        job = cls()
        job.fastmr_is_program = True
        job.execute()

    def execute(self) -> None:
        for role in ROLES:
            if getattr(self.options, f"run_{role}"):
                getattr(self, f"run_{role}")(self.options.step_num)
                return
        self.run_job()

    def is_task(self) -> bool:
        return any(getattr(self.options, f"run_{role}") for role in ROLES)

    def run_job(self) -> None:
        is_plain = self.__streams[1] is None and type(self).make_runner is MRJob.make_runner
        (session.current if is_plain else session.Session()).launch(self)

    def make_runner(self) -> MRJobRunner:
        from fastmr.compat.mrjob.runner import MRJobRunner

        if self.is_task():
            raise UsageError("a task called make_runner(); call MRJob.run() under `__main__`")
        return MRJobRunner(self)

    def parse_output(self, chunks: Iterable[bytes]) -> Iterator[tuple[Any, Any]]:
        return map(self.output_protocol().read, util.to_lines(chunks))

    @classmethod
    def set_up_logging(cls, quiet: bool = False, verbose: bool = False, stream: Any = None) -> None:
        for name in ("mrjob", "__main__"):
            if quiet:
                util.log_to_null(name)
            else:
                util.log_to_stream(name, stream, debug=verbose)

    # One task at a time

    def run_mapper(self, step_num: int = 0) -> None:
        tasks.run_task(self, step_num, "mapper", self.map_pairs)

    def run_combiner(self, step_num: int = 0) -> None:
        tasks.run_task(self, step_num, "combiner", self.combine_pairs)

    def run_reducer(self, step_num: int = 0) -> None:
        tasks.run_task(self, step_num, "reducer", self.reduce_pairs)

    def map_pairs(self, pairs: Pairs, step_num: int = 0) -> Pairs:
        return tasks.mapped(self.steps()[step_num], pairs, self.options.args)

    def combine_pairs(self, pairs: Pairs, step_num: int = 0) -> Pairs:
        return tasks.reduced(self.steps()[step_num], "combiner", pairs)

    def reduce_pairs(self, pairs: Pairs, step_num: int = 0) -> Pairs:
        return tasks.reduced(self.steps()[step_num], "reducer", pairs)

    def sandbox(self, stdin: Any = None, stdout: Any = None, stderr: Any = None) -> Self:
        """Use these binary files, or empty ones in memory, in place of the standard streams."""
        self.__streams = [stream or io.BytesIO() for stream in (stdin, stdout, stderr)]
        self.fastmr_reporter = tasks.Reporter(self.stderr)
        return self

    @property
    def stdin(self) -> Any:
        return self.__streams[0] or sys.stdin.buffer

    @property
    def stdout(self) -> Any:
        return self.__streams[1] or sys.stdout.buffer

    @property
    def stderr(self) -> Any:
        return self.__streams[2] or sys.stderr.buffer

    # Options

    def configure_args(self) -> None:
        self.configure_options()

    def load_args(self, args: Sequence[str] | None) -> None:
        self.load_options(args)

    def add_passthru_arg(self, *names: Any, **settings: Any) -> Action:
        action = self.arg_parser.add_argument(*names, **settings)
        self.fastmr_passed.add(action.dest)
        return action

    def add_file_arg(self, *names: Any, **settings: Any) -> Action:
        if settings.get("type", str) is not str:
            raise ValueError("a file argument takes a path, so its type must be str")
        action = self.add_passthru_arg(*names, **settings)
        self.fastmr_shipped.add(action.dest)
        return action

    def pass_arg_through(self, opt_str: str) -> None:
        if opt_str not in self.arg_parser.options:
            raise ValueError(f"the job has no option {opt_str}")
        self.fastmr_passed.add(self.arg_parser.options[opt_str].dest)

    # The names that those had before mrjob 0.6, which many course scripts still use

    def configure_options(self) -> None:
        pass

    def load_options(self, args: Sequence[str] | None) -> None:
        options.refuse_cloud(args or ())
        self.options = self.arg_parser.parse_intermixed_args(args or [])

    def add_passthrough_option(self, *names: Any, **settings: Any) -> Action:
        if isinstance(named := settings.pop("type", None), str):
            named = _OPTPARSE_TYPES.get(named)
        return self.add_passthru_arg(*names, **settings, **({"type": named} if named else {}))

    add_file_option = add_file_arg
    mr = MRStep

    def parse_output_line(self, line: bytes) -> Any:
        return self.output_protocol().read(line)

    # Settings, each of which a job may work out in a method instead

    def input_protocol(self) -> Any:
        return self.INPUT_PROTOCOL()

    def internal_protocol(self) -> Any:
        return self.INTERNAL_PROTOCOL()

    def output_protocol(self) -> Any:
        return self.OUTPUT_PROTOCOL()

    def pick_protocols(self, step_num: int, step_type: str) -> tuple[Callable[..., Any], ...]:
        reads, writes = tasks.protocols_of(self, step_num, step_type)
        return reads.read, writes.write

    def hadoop_input_format(self) -> str | None:
        return self.HADOOP_INPUT_FORMAT

    def hadoop_output_format(self) -> str | None:
        return self.HADOOP_OUTPUT_FORMAT

    def partitioner(self) -> str | None:
        return self.PARTITIONER

    def sort_values(self) -> bool | None:
        return self.SORT_VALUES

    def jobconf(self) -> dict[str, Any]:
        return dict(self.JOBCONF)

    def files(self) -> list[str]:
        return self.__beside_script(self.FILES)

    def dirs(self) -> list[str]:
        return self.__beside_script(self.DIRS)

    def archives(self) -> list[str]:
        return self.__beside_script(self.ARCHIVES)

    def libjars(self) -> list[str]:
        return self.__beside_script(self.LIBJARS)

    @classmethod
    def mr_job_script(cls) -> str | None:
        return cls.fastmr_script

    def __beside_script(self, paths: Sequence[str]) -> list[str]:
        if isinstance(paths, str):
            raise TypeError(f"expected a list of paths, not the string {paths!r}")
        folder = os.path.dirname(self.mr_job_script() or "")
        expanded = (str(util.expand_path(path)) for path in paths)
        return [path if "://" in path else os.path.join(folder, path) for path in expanded]
