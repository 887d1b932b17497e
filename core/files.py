"""What every layer needs of a file: its text, a write that is all or nothing, a lock, and CSV cells that stay text."""

from __future__ import annotations

import io
import math
import os
import re
import shlex
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from parity.core.errors import ParityError, ProtectedFile
from parity.core.pipes import Outlet

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

DEFAULT_DB = Path("parity.db")
APPLICATION_ID = 0x50525459  # "PRTY", in the header of our databases
TRIAGE_FORMAT = "parity-triage"  # named in a triage file's first line

_UNICODE = ["utf_8", "utf_16", "utf_32"]  # the last two with a byte order mark
_SIDE_FILES = ("-wal", "-shm", "-journal", "-lock")
_DRAFT = ".parity-draft"
# =SUM(A1), +1, @cmd, and the same behind quotes or spaces
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


class Protected(StrEnum):
    """The files that hold the only copy of something."""

    DATABASE = "a parity database"
    SIDE_FILE = "part of a parity database"
    TRIAGE_FILE = "a triage file"


def decode(data: bytes, name: object) -> str:
    """Returns the text of a whole file, without its byte order mark."""
    match = _charset(data, [*_UNICODE, "cp1252"])
    if match is None:
        raise ParityError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(match)


def encoding_of(head: bytes) -> str:
    """Returns the Unicode encoding that a file's first bytes show, for a file too large to `decode`."""
    match = _charset(head[:4], _UNICODE)
    return match.encoding if match and match.encoding != "utf_8" else "utf-8-sig"


def db_flag(db: Path) -> str:
    """Returns what a suggested command needs, to use the same database."""
    return "" if db == Path(os.environ.get("PARITY_DB") or DEFAULT_DB) else f" --db {shlex.quote(str(db))}"


def triage_file_of(database: Path) -> Path:
    """Returns where a database's triage file is, unless the user chose a path."""
    return database.parent / f"{database.stem}-triage.jsonl"


def need_replaceable(path: Path, own: Protected | None = None) -> None:
    """Refuses a file that holds the only copy of something, under any name. `own` is the kind that the caller writes."""
    if (kind := _protected(path)) and kind != own:
        raise ProtectedFile(f"{path} is {kind}, which no output may replace. Give another path.")


@contextmanager
def replacing(path: Path, own: Protected | None = None) -> Iterator[Path]:
    """Yields a draft to write. It takes the place of `path` once it is whole, through a link and with its permissions."""
    need_replaceable(path, own)
    if path.exists() and not path.is_file():  # such as /dev/stdout, which cannot be replaced
        yield path
        return
    target = path.resolve()
    try:
        with draft_of(target) as draft:
            yield draft
            _flush(draft)
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise ParityError(
            f"cannot write {path}: {error.strerror or error}. It is unchanged. Check its folder and the free space."
        ) from None


@contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """Yields a hidden name beside a file. What is left under it is removed: at the end, or after a kill by the next draft."""
    # Processes in two containers may share an id, and a folder.
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(4).hex()}.{os.getpid()}{_DRAFT}")
    _remove_abandoned_drafts(target.parent)
    try:
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def create_from(draft: Path, target: Path) -> bool:
    """Gives a whole draft its name. Returns False if that is taken, or if it cannot be given without that risk."""
    try:
        _flush(draft)
        target.hardlink_to(draft)
    except OSError:
        return False
    return True


def is_free_for_a_database(path: Path) -> bool:
    """Returns whether nothing is there, not even a deleted database's log, which SQLite would apply to a new one."""
    return not any(os.path.lexists(f"{path}{ending}") for ending in ("", *_SIDE_FILES))


@contextmanager
def replacing_text(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Yields the draft of `replacing` as an open file, which keeps line ends as they are written."""
    with (
        replacing(path) as draft,
        io.TextIOWrapper(io.BufferedWriter(Outlet(draft, "w")), encoding, "backslashreplace", newline="") as file,
    ):
        yield file


@contextmanager
def locked(lock_file: Path) -> Iterator[None]:
    """Waits for any other process that holds this lock."""
    from filelock import FileLock

    with FileLock(lock_file):
        try:
            yield
        finally:
            with suppress(OSError):  # so that it litters no repository. A waiter sees that, and locks a new file.
                lock_file.unlink()


def csv_cell(value: object) -> object:
    """Returns the value, with a quote before anything that a spreadsheet would run, and before a quote that would hide one."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def from_csv_cell(text: str) -> str:
    """Returns the inverse of `csv_cell`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _charset(data: bytes, encodings: list[str]) -> CharsetMatch | None:
    """Returns the first encoding that fits. Left to judge how natural a text looks, the library misreads test names and logs."""
    from charset_normalizer import from_bytes

    return from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=encodings, preemptive_behaviour=False
    ).best()


def _protected(path: Path) -> Protected | None:
    """Returns the kind of protected file, or None. Content decides, so links and other spellings make no difference."""
    target = path.resolve()
    stem, _, suffix = target.name.rpartition("-")
    if stem and target.name.endswith(_SIDE_FILES) and _is_database(target.with_name(stem)):
        return Protected.SIDE_FILE
    if _is_database(target):
        return Protected.DATABASE
    chosen = os.environ.get("PARITY_TRIAGE_FILE")
    neighbours = target.parent.iterdir() if suffix == "triage.jsonl" and target.parent.is_dir() else ()
    if (
        f'"format": "{TRIAGE_FORMAT}"'.encode() in _head(target)
        or (chosen and Path(chosen).resolve() == target)
        or any(triage_file_of(each) == target and _is_database(each) for each in neighbours)
    ):
        return Protected.TRIAGE_FILE
    return None


def _is_database(path: Path) -> bool:
    """Returns whether it is our database. SQLite is asked: opening the file ourselves would drop this process's locks."""
    if not path.is_file() or path.name.endswith(_SIDE_FILES):
        return False
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as db:
            return bool(db.execute("pragma application_id").fetchone()[0] == APPLICATION_ID)
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT  # a database that is damaged, or amid a checkpoint


def _head(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(100)


def _flush(path: Path) -> None:
    with path.open("rb") as written:
        os.fsync(written.fileno())


def _remove_abandoned_drafts(folder: Path) -> None:
    """Removes the drafts of processes that were killed while they wrote."""
    for draft in folder.glob(f".*.[0-9]*{_DRAFT}"):
        with suppress(PermissionError, ValueError):
            try:
                os.kill(int(draft.stem.rpartition(".")[2]), 0)
            except ProcessLookupError:
                draft.unlink(missing_ok=True)
