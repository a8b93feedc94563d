"""What a row of the matrix is made of."""

from dataclasses import dataclass, field, replace

from benchmarks.inputs import Input


@dataclass(frozen=True)
class Contender:
    """A tool, and anything in which its run differs from the row's."""

    name: str
    module: str
    program: bool = False  # Its functions give command lines.
    options: dict = field(default_factory=dict)
    work: str | None = None
    source: Input | None = None

    def but(self, name, *, work=None, source=None, **options):
        return replace(self, name=name, work=work, source=source, options=options)


COMMAND = Contender("fastmr", "with_command", program=True)
LIBRARY = Contender("fastmr", "with_fastmr")
DUCKDB = Contender("DuckDB", "with_duckdb")
POLARS = Contender("Polars", "with_polars")
PANDAS = Contender("pandas", "with_pandas")
DASK = Contender("Dask", "with_dask")
PYSPARK = Contender("PySpark", "with_pyspark")
LOOP = Contender("Python loop", "with_loop")
GNU_SORT = Contender("GNU sort", "with_shell", program=True)
PIPELINE = Contender("shell pipeline", "with_shell", program=True)
HADOOP = Contender("Hadoop", "with_hadoop", program=True)


@dataclass(frozen=True)
class Speed:
    """The fastest of `peers` takes at least `times` as long as fastmr. None sets no target."""

    times: float | None
    peers: tuple[Contender, ...] = (DUCKDB, POLARS)


@dataclass(frozen=True)
class Row:
    name: str
    about: str
    source: Input
    work: str
    speeds: tuple[Speed, ...]
    options: dict = field(default_factory=dict)
    ours: Contender = COMMAND  # With LIBRARY, every contender is timed as a call in one process.
    memory: int | str | None = None  # Peak memory stays under so many MB, or under that peer's.
    rounds: int = 3
    in_memory: bool = False  # The input is a table, loaded beforehand.
    ordered: bool = True  # The keys must come in the same order.
    rounded: bool = False  # Fractions need agree only to single precision.
    heavy: bool = False

    @property
    def contenders(self):
        return [self.ours, *(peer for speed in self.speeds for peer in speed.peers)]
