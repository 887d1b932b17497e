"""Keep the database's triage and the text file the same."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from parity.core import terminal
from parity.core.errors import ParityError
from parity.core.files import Protected, locked, need_replaceable, replacing
from parity.core.words import plural
from parity.queries import catalog
from parity.queries.connection import setting
from parity.queries.database import set_setting, transaction
from parity.questions.gaps.filters import State
from parity.questions.scope.lookup import Test
from parity.triage.entries import STATE, Entries, Entry, is_signature

if TYPE_CHECKING:
    from parity.triage.file import Contents

_DIGEST = "triage_file_digest"  # of the file as it was when the two last agreed
_RENDERED = "triage_file_rendered"  # the digest of the stored entries as a file, with no line moved or reworded
_LARGEST_FILE = 1 << 28
_COLUMNS = "test_file, test_class, test_name, field, config, value, updated_at, replaced, seen, rivals"


@dataclass
class Merged:
    """The entries of the database and the file together."""

    entries: Entries
    loaded: list[Entry]  # those that only the file had
    written: bool = False  # whether the file was, on leaving


@contextmanager
def merged(db: sqlite3.Connection, path: Path, dry_run: bool = False) -> Iterator[Merged]:
    """Yields both copies' entries. Inside, the views show the file's edits too. On leaving, both copies get any changes.

    The file is written before the database commits, so it never lacks an edit. A dry run leaves both as they were.
    Conflicts are named here, so that no way of loading the file can pass over one.
    """
    from parity.triage import file  # msgspec is slow to import, and `gaps` rarely needs it

    target = path.resolve()
    if not target.parent.is_dir():
        raise ParityError(f"cannot create {path}: its folder does not exist. Create it, or change --triage-file.")
    need_replaceable(path, Protected.TRIAGE_FILE)
    # Several databases may share one file, so the database's own lock is not enough.
    with transaction(db), locked(target.with_name(f".{target.name}.lock")):
        data = _read(path)
        digest = _digest(data)
        stored = set[Entry]()
        if _is_rendering(db, data, digest):  # there is nothing to merge, so only the entries in use are read
            contents, state = None, Merged(Entries(fetch=partial(_fetched, db, stored)), [])
        else:
            stored.update(_stored(db))
            contents = file.parse(data, path)
            state = _load(db, stored, contents)
        entries = state.entries
        known = {(entry.key, rival) for entry in stored for rival in entry.rivals}
        conflicts = [(entry, rival) for entry in entries for rival in entry.rivals if (entry.key, rival) not in known]
        db.execute("savepoint merged")
        if contents is not None:
            stored = _save(db, stored, set(entries))
        yield state
        if dry_run:
            db.execute("rollback to merged")
            return
        final = _save(db, stored, set(entries))
        if contents is None:
            state.written = final != stored
            rendered = file.amended(data, final - stored) if state.written else data
        else:
            state.written = bool(data or final) and (
                contents.needs_repair or sorted(contents.entries + contents.without_id) != sorted(final)
            )
            rendered = file.render(final)
        if state.written:
            with replacing(path, Protected.TRIAGE_FILE) as draft:
                draft.write_bytes(rendered)
                if _read(path) != data:  # git and editors do not wait for the lock
                    raise ParityError(f"another program changed {path} just now, so nothing was saved. Try again.")
        rendered_digest = digest if rendered == data else _digest(rendered)
        set_setting(db, _RENDERED, rendered_digest)
        set_setting(db, _DIGEST, rendered_digest if state.written else digest)
    for entry, rival in sorted(conflicts):
        terminal.warn(_conflict(entry, rival))


def unloaded(db: sqlite3.Connection, path: Path, db_flag: str = "") -> str | None:
    """Returns a warning, if the file has edits that the database lacks. `db_flag` ends the command that it suggests."""
    try:
        data = _read(path)
        if not data or _digest(data) == setting(db, _DIGEST):
            return None
        from parity.triage import file  # as above

        count = len(_load(db, _stored(db), file.parse(data, path)).loaded)
    except OSError as error:
        return f"cannot read {path}: {error.strerror}. The triage shown may be out of date."
    except ParityError as error:
        return str(error)
    return f"{path} has {plural(count, 'edit')} not loaded yet. Run: parity triage sync{db_flag}" if count else None


def unknown_tests(db: sqlite3.Connection, entries: Iterable[Entry]) -> list[Test]:
    """Returns those that no stored commit has, as when a name is mistyped. A database with no tests yet cannot tell."""
    if not db.execute("select 1 from tests").fetchone():
        return []
    return sorted(
        test for test in {entry.test for entry in entries} if not (is_signature(test) or _is_stored(db, test))
    )


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise ParityError(f"{path} is larger than the limit of 256 MiB for a triage file. Check --triage-file.")
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def _is_rendering(db: sqlite3.Connection, data: bytes, digest: str) -> bool:
    """Returns whether the file is, byte for byte, what the stored entries would be written as."""
    if not digest == setting(db, _DIGEST) == setting(db, _RENDERED):
        return False
    return bool(db.execute("select count(*) + 1 = ? from _triage", (data.count(b"\n"),)).fetchone()[0])


def _fetched(db: sqlite3.Connection, so_far: set[Entry], test: Test, field: str) -> list[Entry]:
    """Returns the stored entries of a test's field, and adds them to `so_far`."""
    found = list(_stored(db, "(test_file, test_class, test_name, field) = (?, ?, ?, ?)", *test, field))
    so_far.update(found)
    return found


def _load(db: sqlite3.Connection, stored: Iterable[Entry], contents: Contents) -> Merged:
    ours, theirs = list(_trimmed(db, stored)), list(_trimmed(db, contents.entries))
    originals = {(entry.key, entry.updated_at): entry for entry in (*theirs, *ours)}
    without_id = [
        _as_hand_edit(entry, originals.get((entry.key, entry.updated_at), entry))
        for entry in _trimmed(db, contents.without_id)
    ]
    entries = Entries([*ours, *theirs, *without_id])
    entries.meet_across_configs(set(ours), set(without_id))
    known = {(entry.key, entry.id, entry.rivals) for entry in ours}
    return Merged(entries, [entry for entry in entries if (entry.key, entry.id, entry.rivals) not in known])


def _as_hand_edit(line: Entry, original: Entry) -> Entry:
    """Returns the line, as an edit of `original` if it has that entry's time and another value, and is not the older of the two."""
    is_stale = line.value in original.replaced and line.replaced != original.replaced
    if line.value == original.value or is_stale:
        return line
    return line.edited_from(original.id)


def _conflict(entry: Entry, rival: str) -> str:
    kept, lost = (f'"{value}"' if value else "a cleared value" for value in (entry.value, rival))
    return (
        f"conflict in the {entry.field} of {entry.test}{f' in {entry.config}' if entry.config else ''}: kept {kept} "
        f"over {lost}, as two edits were made apart. `parity triage list` shows both. To choose, use: parity triage set"
    )


def _trimmed(db: sqlite3.Connection, entries: Iterable[Entry]) -> Iterator[Entry]:
    """Yields the entries without the spaces that a person left round a name, unless a stored test really has them."""
    for entry in entries:
        test = Test(*map(str.strip, entry.test))
        if test != entry.test and _is_stored(db, entry.test):
            test = entry.test
        yield Entry(test, entry.field, entry.config.strip(), entry.value.strip(), *entry[4:])


def _is_stored(db: sqlite3.Connection, test: Test) -> bool:
    sql = "select 1 from tests where test_file = ? and test_class = ? and test_name = ?"
    return bool(db.execute(sql, test).fetchone())


def _stored(db: sqlite3.Connection, where: str = "true", *values: str) -> Iterator[Entry]:
    for row in db.execute(f"select {_COLUMNS} from _triage where {where}", values):
        field, config, value, updated_at = row[3:7]
        replaced, seen, rivals = (() if each == "[]" else tuple(json.loads(each)) for each in row[7:])
        yield Entry(Test(*row[:3]), field, config, value, updated_at, replaced, seen, rivals)


def _save(db: sqlite3.Connection, before: set[Entry], after: set[Entry]) -> set[Entry]:
    """Turns the stored entries from `before` into `after`, and returns those."""
    if before == after:
        return after
    sql = "delete from _triage where (test_file, test_class, test_name, field, config) = (?, ?, ?, ?, ?)"
    db.executemany(sql, [(*entry.test, entry.field, entry.config) for entry in before - after])
    db.executemany(f"insert into _triage ({_COLUMNS}) values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", map(_row, after - before))
    wont_fix = {entry.test for entry in before | after if (entry.field, entry.value) == (STATE, State.WONT_FIX)}
    if any(entry.field == STATE and entry.test in wont_fix for entry in before ^ after):
        catalog.run_script(db, "count_wont_fix", side=None)
    return after


def _row(entry: Entry) -> tuple[str, ...]:
    past = (
        json.dumps(each, ensure_ascii=False) if each else "[]" for each in (entry.replaced, entry.seen, entry.rivals)
    )
    return (*entry.test, entry.field, entry.config, entry.value, entry.updated_at, *past)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
