"""Keep the database's triage and the text file the same."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import filterfalse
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
    dry_run: bool = False  # leave both as they were. It may be set inside, too.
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
        if _is_rendering(db, data, digest):
            agreed, stored, contents = data, set[Entry](), file.Contents([], [], False)
        else:
            agreed, stored, contents = _compared(db, data, path)
        state = _load(db, stored, contents)
        entries, state.dry_run = state.entries, dry_run
        known = {(entry.key, rival) for entry in stored for rival in entry.rivals}
        conflicts = [(entry, rival) for entry in entries for rival in entry.rivals if (entry.key, rival) not in known]
        is_behind = contents.needs_repair or sorted(contents.entries + contents.without_id) != sorted(entries)
        db.execute("savepoint merged")
        loaded = _save(db, stored, set(entries))
        saved = set(loaded)
        entries.fetch = partial(_fetched, db, saved)  # of those on which the two agree, only the ones in use are read
        yield state
        if state.dry_run:
            db.execute("rollback to merged")
            return
        final = _save(db, saved, set(entries))
        state.written = bool(data or final) and (is_behind or final != saved)
        rendered = file.amended(agreed, changed) if (changed := final - (saved - loaded)) else agreed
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
        _, stored, contents = _compared(db, data, path)
        count = len(_load(db, stored, contents).loaded)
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


def _compared(db: sqlite3.Connection, data: bytes, path: Path) -> tuple[bytes, set[Entry], Contents]:
    """Returns a file of the entries on which both copies agree, then the database's others, and the file's others.

    Those that agree are not merged, and their lines are not read. That is only so if the last merge left the stored entries.
    """
    from parity.triage import file  # as above

    ours = {file.line_of(entry): entry for entry in _stored(db)}
    is_settled = setting(db, _DIGEST) and _digest(file.of_lines(ours)) == setting(db, _RENDERED)
    missing = set(ours if is_settled else ())
    contents = file.parse(data, path, missing)
    if not is_settled:
        return file.render([]), set(ours.values()), contents
    # Entries meet only within a test's field. Its name may yet lose some spaces.
    differing = (*contents.entries, *contents.without_id, *map(ours.__getitem__, missing))
    fields = {(entry.test.test_name.strip(), entry.field) for entry in differing}
    others = {line: entry for line, entry in ours.items() if (entry.test.test_name.strip(), entry.field) in fields}
    contents.entries.extend(entry for line, entry in others.items() if line not in missing)
    return file.of_lines(filterfalse(others.__contains__, ours)), set(others.values()), contents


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
    sql = f"select {_COLUMNS} from _triage where {where} order by test_file, test_class, test_name, field, config"
    for file, test_class, name, field, config, value, time, replaced, seen, rivals in db.execute(sql, values):
        yield Entry(
            Test(file, test_class, name), field, config, value, time, _list(replaced), _list(seen), _list(rivals)
        )


@lru_cache(1024)
def _list(text: str) -> tuple[str, ...]:
    return tuple(json.loads(text))


def _save(db: sqlite3.Connection, before: set[Entry], after: set[Entry]) -> set[Entry]:
    """Turns the stored entries from `before` into `after`, and returns those."""
    if before == after:
        return after
    sql = "delete from _triage where (test_file, test_class, test_name, field, config) = (?, ?, ?, ?, ?)"
    new, old = after - before, before - after
    gone = {entry.key for entry in old}.difference(entry.key for entry in new)
    db.executemany(sql, [(*test, field, config) for test, field, config in gone])
    db.executemany(f"replace into _triage ({_COLUMNS}) values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", sorted(map(_row, new)))
    wont_fix = {entry.test for entry in before | after if (entry.field, entry.value) == (STATE, State.WONT_FIX)}
    if any(entry.field == STATE and entry.test in wont_fix for entry in (*old, *new)):
        catalog.run_script(db, "count_wont_fix", side=None)
    return after


def _row(entry: Entry) -> tuple[str, ...]:
    return (*entry.test, *entry[1:5], _text(entry.replaced), _text(entry.seen), _text(entry.rivals))


@lru_cache(1024)
def _text(items: tuple[str, ...]) -> str:
    return json.dumps(items, ensure_ascii=False)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
