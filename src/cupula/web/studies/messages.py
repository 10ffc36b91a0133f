"""The messages between the server and a worker process, each one line of JSON."""

from hashlib import sha256

from cupula.cohort.codebook import Codebook
from cupula.cohort.suggest.suggestion import Suggestion
from cupula.records import Record
from cupula.web.forms import Upload

Options = dict[str, str | int | float | bool | list[str]]


class TableSource(Record, frozen=True):
    """A table, and how to read it."""

    file: Upload
    example: bool = False
    """If so, the file has only a name, and its patients are simulated when they are needed."""
    codebook: Codebook = Codebook()
    """The user's corrections so far."""
    added: tuple[Upload, ...] = ()
    """Codebook files to merge into that. They are dropped once the table has been read."""


class ReadTask(Record, frozen=True, tag=True):
    source: TableSource
    typed: dict[str, str] = {}  # noqa: RUF012
    """The options that were just typed. They overrule the codebook files."""


class WarmUpTask(Record, frozen=True, tag=True):
    """Compile the numba kernels, so that a first study need not wait for them."""


class StudyTask(Record, frozen=True, tag=True):
    source: TableSource
    function: str
    """Its name in the Python API."""
    options: Options
    models: dict[str, Upload | str] = {}  # noqa: RUF012
    """By option: a model file, or a bundled name."""


class JobProgress(Record, frozen=True, tag=True):
    stage: str
    done: int = 0
    total: int = 0


class ColumnView(Record, frozen=True):
    header: str
    name: str
    type: str
    missing: int = 0
    levels: dict[str, int] = {}  # noqa: RUF012
    span: tuple[float, float] | None = None
    unused: str = ""
    faults: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """For its URL. It is a hash, since a table with no header has patient data there."""
        return sha256(self.header.encode()).hexdigest()[:16]

    @property
    def left_out(self) -> bool:
        return self.type == "ignore"


class TableView(Record, frozen=True, tag=True):
    rows: int
    columns: tuple[ColumnView, ...]
    problems: tuple[str, ...]
    cautions: tuple[str, ...]
    outcome: str | None
    """The column that its name suggests is the diagnosis."""
    simulated: bool
    codebook: Codebook = Codebook()
    """Every option and correction, so that it reproduces this reading."""
    codebook_file: str = ""
    suggestions: tuple[Suggestion, ...] = ()


class Finished(Record, frozen=True, tag=True):
    conclusion: str
    cautions: tuple[str, ...]
    files: dict[str, str]
    private: tuple[str, ...] = ()
    """The files that hold patient data."""


class Refused(Record, frozen=True, tag=True):
    message: str
    suggestions: tuple[Suggestion, ...] = ()


class Crashed(Record, frozen=True, tag=True):
    traceback: str


Task = ReadTask | StudyTask | WarmUpTask
Event = JobProgress | TableView | Finished | Refused | Crashed
