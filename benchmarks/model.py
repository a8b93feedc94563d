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
CLICKHOUSE = Contender("ClickHouse", "with_clickhouse")
DATAFUSION = Contender("DataFusion", "with_datafusion")
PANDAS = Contender("pandas", "with_pandas")
DASK = Contender("Dask", "with_dask")
PYSPARK = Contender("PySpark", "with_pyspark")
LOOP = Contender("Python loop", "with_loop")
DEBIAN_LOOP = Contender("Debian CPython loop", "with_python", program=True)
PYPY = replace(DEBIAN_LOOP, name="PyPy loop", options={"python": "pypy3"})
INTERPRETED = COMMAND.but("fastmr --no-compile", no_compile=True)
GNU_SORT = Contender("GNU sort", "with_shell", program=True)
PIPELINE = Contender("shell pipeline", "with_shell", program=True)
HADOOP = Contender("Hadoop", "with_hadoop", program=True)
PEERS = (DUCKDB, POLARS, CLICKHOUSE, DATAFUSION)


@dataclass(frozen=True)
class Speed:
    """The fastest of `peers` takes at least `times` as long as fastmr. None sets no target."""

    times: float | None
    peers: tuple[Contender, ...] = PEERS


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
    seconds: float | None = None  # fastmr takes less time than this.
    rounds: int = 3
    in_memory: str | None = None  # The input is loaded beforehand: "arrow" or "polars" for fastmr.
    ram_disk: bool = False  # Every tool writes its output to /dev/shm.
    ordered: bool = True  # The keys must come in the same order.
    rounded: bool = False  # Fractions need agree to five digits only, and not to eleven.
    heavy: bool = False

    @property
    def contenders(self):
        return [self.ours, *(peer for speed in self.speeds for peer in speed.peers)]


def row(name, about, source, work, *speeds, **settings):
    return Row(name, about, source, work, speeds, **settings)


def call(*arguments, **settings):
    return row(*arguments, ours=LIBRARY, **settings)


def heavy(*arguments, **settings):
    return row(*arguments, heavy=True, **settings)


def over(times, *peers):
    return Speed(times, peers)
