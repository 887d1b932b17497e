"""The text file that a team keeps in git: sorted JSON Lines, one entry a line. docs/triage.md defines it."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from parity.errors import ParityError
from parity.ingest.parse.text import LENIENT, encoding_of
from parity.queries.lookup import Test
from parity.triage.entries import FIELDS, Entry, stamp

_HEADER = {"format": "parity-triage", "version": 1}
_REQUIRED = (*Test._fields, "field", "value")
_KEYS = {*_REQUIRED, "config", "updated_at", "replaced"}


def path_for(db: Path, chosen: Path | None) -> Path:
    return chosen or db.parent / f"{db.stem}-triage.jsonl"


def read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def parse(data: bytes, path: Path) -> list[Entry]:
    """Both sides of a merge conflict are read. One bad line refuses the file, since writing it back would drop that line."""
    text = data.decode(encoding_of(data[:200]), LENIENT).replace("\r\n", "\n").replace("\r", "\n")
    entries, in_ancestor, now = [], False, stamp()
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip().lstrip("\ufeff")
        if line.startswith(("<<<<<<<", "|||||||", "=======", ">>>>>>>")):
            in_ancestor = line.startswith("|")
        elif line and not in_ancestor:
            try:
                record = json.loads(line)
                if not _is_header(record, path):
                    entries.append(_entry(record, now))
            except (ValueError, RecursionError, OverflowError) as error:
                cause = "it is not JSON" if isinstance(error, json.JSONDecodeError | RecursionError) else error
                raise ParityError(
                    f"{path}, line {number}, is not a triage entry: {cause}. "
                    "Mend or delete that line. To load a spreadsheet, use: parity triage import"
                ) from None
    # In this order, lines with equal times combine the same way whichever side of a merge they were on.
    return sorted(entries, key=lambda entry: (entry.updated_at, entry.value))


def _is_header(record: object, path: Path) -> bool:
    if not isinstance(record, dict) or record.get("format") != _HEADER["format"]:
        return False
    if record.get("version") != _HEADER["version"]:
        raise ParityError(
            f"{path} has version {record.get('version')!r}, which this parity does not know. Upgrade parity."
        )
    return True


def _entry(record: object, now: str) -> Entry:
    if not isinstance(record, dict):
        raise ValueError("it is not an object")
    if missing := [key for key in _REQUIRED if key not in record]:
        raise ValueError(f"it has no {missing[0]}")
    if unknown := record.keys() - _KEYS:
        raise ValueError(f"{min(unknown)} is not a known key")
    replaced = record.pop("replaced", [])
    if not isinstance(replaced, list) or not all(isinstance(text, str) for text in (*record.values(), *replaced)):
        raise ValueError("its values must be strings, and `replaced` a list of them")
    "".join((*record.values(), *replaced)).encode()  # JSON can spell half a character, which cannot be stored
    if record["field"] not in FIELDS:
        raise ValueError(f"its field must be one of {', '.join(FIELDS)}")
    moment = datetime.fromisoformat(record.get("updated_at") or now)
    if moment.year > 9000:
        raise ValueError("its time is so far ahead that no edit could follow it")
    return Entry(
        Test(*(record[key] for key in Test._fields)),
        record["field"],
        record.get("config", ""),
        record["value"],
        stamp(moment.replace(tzinfo=moment.tzinfo or UTC)),
        tuple(replaced),
    )


def render(entries: Iterable[Entry]) -> bytes:
    records: list[object] = [_HEADER]
    for entry in sorted(entries):
        said = {"field": entry.field, "config": entry.config, "value": entry.value, "updated_at": entry.updated_at}
        records.append(entry.test._asdict() | said | ({"replaced": entry.replaced} if entry.replaced else {}))
    text = "".join(f"{json.dumps(record, ensure_ascii=False)}\n" for record in records)
    for line_break in "\x85\u2028\u2029":  # to some editors
        text = text.replace(line_break, f"\\u{ord(line_break):04x}")
    return text.encode()


def write(path: Path, data: bytes) -> None:
    """Whole or not at all, through a link, and with the file's permissions kept."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    except OSError as error:
        raise ParityError(f"cannot write {path}: {error.strerror}. Nothing was changed. Check its folder.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """For databases that share one file. It locks the folder, as the file is replaced and a lock file would litter git."""
    folder = path.resolve().parent
    if not folder.is_dir():
        raise ParityError(f"cannot create {path}: its folder does not exist. Create it, or change --triage-file.")
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # some network file systems have no such lock
                descriptor = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
