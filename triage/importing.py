"""Import a sheet: apply the cells that a person changed, unless the stored value is newer."""

from __future__ import annotations

import re
import sqlite3
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from parity.core.words import plural
from parity.ingest.judge.gap_labels import ANY_REASON, Labeller, reason_key
from parity.ingest.rules import rules_in_force
from parity.questions.gaps.filters import State
from parity.questions.scope.lookup import Test
from parity.triage.editing import remember
from parity.triage.entries import ASSIGNEE, EVERY_CONFIG, REASON, STATE, Edit, Entries, stamp
from parity.triage.sheet import TriageRow, TriageSheet


class ProblemKind(StrEnum):
    UNMATCHED = "unmatched"  # the row names no stored test, or several
    CONFLICT = "conflict"  # with a newer edit, another row or another column
    INVALID = "invalid"  # the cell is not a state, or not a date
    UNREAD = "unread"  # a column that was added to an export, and is no field


class Problem(NamedTuple):
    line: int
    kind: ProblemKind
    test: str
    field: str | None
    detail: str


@dataclass
class Outcome:
    rows: int = 0  # that say something
    changed: int = 0  # values
    unchanged: int = 0
    left_out: int = 0  # all the sheet's values, less those that are stored or that nobody typed
    problems: list[Problem] = field(default_factory=list)


def import_sheet(db: sqlite3.Connection, entries: Entries, sheet: TriageSheet, force: bool) -> Outcome:
    """Applies the cells to the entries, and returns what became of them. `force` lets the sheet win over newer edits."""
    outcome = _Importer(db, entries, sheet, force).apply()
    remember(db, entries, f"imported {sheet.path.name}")
    return outcome


class _Importer:
    def __init__(self, db: sqlite3.Connection, entries: Entries, sheet: TriageSheet, force: bool) -> None:
        self._db, self._entries, self._rows, self._force = db, entries, sheet.rows, force
        saved_at = datetime.fromtimestamp(sheet.path.stat().st_mtime, UTC) if sheet.path.is_file() else None
        self._saved_at = stamp(saved_at)
        self._labeller = Labeller(rules_in_force(db))
        self._encoding_is_guessed = bool(sheet.guessed_encoding)
        self._unread = sheet.unread if sheet.is_export else {}
        # Every value starts as left out, so that a path that forgets one cannot end in success.
        values = sum(
            max(len(row.tests), 1) * max(len(row.values) + len(row.invalid) + len(row.disputed), 1)
            for row in sheet.rows
        )
        self._outcome = Outcome(rows=len(sheet.rows), left_out=values + sum(map(len, self._unread.values())))

    def apply(self) -> Outcome:
        outcome, accepted = self._outcome, []
        for (test, name, config), rows in self._written_cells().items():
            row, lines = rows[0], {each.values[name]: each.line for each in reversed(rows)}
            edit = Edit(test, name, config, row.values[name])
            if len(lines) > 1:
                listed = "; ".join(f'line {line} says "{value}"' for value, line in reversed(lines.items()))
                self._report(row, ProblemKind.CONFLICT, str(test), name, f"{listed}. None was taken")
            elif not self._force and self._was_imported(edit):
                outcome.unchanged += 1
                outcome.left_out -= len(rows)
            elif not self._force and (why := self._why_garbled(edit, row) or self._why_stale(edit, row)):
                self._report(row, ProblemKind.CONFLICT, str(test), name, why)
            else:
                accepted.append(edit)
                outcome.left_out -= len(rows)
        now = stamp()
        # A row for one config goes last, and so beats the same sheet's row for all.
        for edit in sorted(accepted, key=lambda edit: edit.config != EVERY_CONFIG):
            changed = self._entries.apply(edit, now)
            outcome.changed += changed
            outcome.unchanged += not changed
        for heading, places in self._unread.items():
            detail = f"no field has that heading, so {plural(len(places), 'cell')} went unread. Rename or delete it"
            outcome.problems.append(Problem(places[0], ProblemKind.UNREAD, "", heading, detail))
        outcome.problems.sort(key=lambda problem: problem.line)
        return outcome

    def _report(self, row: TriageRow, kind: ProblemKind, test: str, name: str | None, detail: str) -> None:
        self._outcome.problems.append(Problem(row.line, kind, test, name, detail))

    def _written_cells(self) -> dict[tuple[Test, str, str], list[TriageRow]]:
        """Returns the rows in which a person wrote a cell, by the cell's test, field and config."""
        cells = defaultdict(list)
        for row in self._rows:
            written = [
                (test, name, row.config)
                for test in row.tests
                for name in row.values
                if not self._is_prefilled(test, name, row)
            ]
            untouched = len(row.tests) * len(row.values) - len(written)
            self._outcome.unchanged += untouched
            self._outcome.left_out -= untouched
            for key in written:
                cells[key].append(row)
            if row.why_unmatched and (written or not row.tests):
                fate = "It is kept for when one does" if written else "It was left out"
                self._report(row, ProblemKind.UNMATCHED, row.name, None, f"{row.why_unmatched}. {fate}")
            for name, why in row.invalid.items():
                self._report(row, ProblemKind.INVALID, row.name, name, f"{why} That cell was left out")
            for name, values in row.disputed.items():
                listed = " and ".join(f'"{value}"' for value in values)
                self._report(row, ProblemKind.INVALID, row.name, name, f"its columns say {listed}. None was taken")
        return cells

    def _is_prefilled(self, test: Test, name: str, row: TriageRow) -> bool:
        """Returns whether the cell only repeats what a program put there."""
        value = row.values[name]
        if row.mark and row.mark.had(name, value):
            return True
        if "?" in value and any(is_same_but_for_question_marks(value, old) for old in self._originals(test, name, row)):
            return True
        if row.mark:
            return False
        stored = [entry for entry in self._entries.overruled_by(test, name, row.config) if entry.value]
        if row.message is None or name == STATE:  # a person wrote this column, and an owner named there is theirs
            return name != ASSIGNEE and not stored and self._defaults(test, name, row) == {value}
        # Over a person's value, a rule's may have been typed, unless the sheet is the older of the two.
        may_be_typed = stored and (self._force or stored[-1].updated_at < self._saved_at)
        return value in self._defaults(test, name, row) and not may_be_typed

    def _originals(self, test: Test, name: str, row: TriageRow) -> list[str]:
        """Returns what the cell may have held before a spreadsheet saved it, of the values that an encoding could damage."""
        entries = self._entries.overruled_by(test, name, row.config)
        stored = {value for entry in entries for value in (entry.value, *entry.replaced)}
        known = filter(None, stored | self._defaults(test, name, row))
        return [value for value in known if not value.isascii() and (not row.mark or row.mark.had(name, value))]

    def _why_garbled(self, edit: Edit, row: TriageRow) -> str | None:
        if not self._entries.holds(edit):
            for old in self._originals(edit.test, edit.field, row):
                if may_have_lost_letters(edit.value, old, self._encoding_is_guessed):
                    return f'"{edit.value}" seems to have lost letters of "{old}". Retype them, and save as CSV UTF-8'
        return None

    def _defaults(self, test: Test, name: str, row: TriageRow) -> set[str | None]:
        """Returns what the `gaps` view shows where no person has spoken, for each message that the test is a gap with."""
        if name not in (REASON, ASSIGNEE):
            return {State.OPEN} if name == STATE else set()
        sql = "select message from _gap_messages where test_file = ? and test_class = ? and test_name = ?"
        messages = {message for (message,) in self._db.execute(sql, test)}
        if row.message is not None:
            messages.add(row.message or None)
        reasons = {message: self._labeller.label(*test, message).reason for message in messages}
        if name == REASON:
            return set(reasons.values())
        own_reason = self._entries.value_in(test, REASON, row.config)
        return {self._owner(test, message, own_reason or reason) for message, reason in reasons.items()}

    def _owner(self, test: Test, message: str | None, reason: str | None) -> str | None:
        rules = self._labeller.owners(*test, message)
        rule = rules.get(reason_key(reason or "")) or rules.get(ANY_REASON)
        return rule.assignee if rule else None

    def _was_imported(self, edit: Edit) -> bool:
        """Returns whether it is a row for every config that is stored already. It must not undo later edits to one config."""
        entries = self._entries.overruled_by(edit.test, edit.field, edit.config)
        return edit.config == EVERY_CONFIG and any((e.config, e.value) == (EVERY_CONFIG, edit.value) for e in entries)

    def _why_stale(self, edit: Edit, row: TriageRow) -> str | None:
        """Returns why the cell looks older than what is stored."""
        entries = self._entries.overruled_by(edit.test, edit.field, edit.config)
        if not entries or self._entries.holds(edit):
            return None
        current = entries[-1]
        if row.mark:
            unseen = bool(current.value) and not row.mark.had(edit.field, current.value)
            is_stale = unseen or current.updated_at > row.mark.exported_at
        else:
            overruled = {value for entry in entries for value in entry.replaced}
            overruled |= {entry.value for entry in entries[:-1] if edit.config != EVERY_CONFIG}
            is_stale = edit.value in overruled or (current.updated_at > self._saved_at and current.value != edit.value)
            # The report fills in what the rules say, and may have been written before the edit.
            if row.message is not None and edit.field != STATE and current.value:
                is_stale = is_stale or edit.value in self._defaults(edit.test, edit.field, row)
        if not is_stale:
            return None
        became = f'was set to "{current.value}"' if current.value else "was cleared"
        return f'the sheet says "{edit.value}", but it {became} on {current.updated_at[:16].replace("T", " ")} UTC'


def is_same_but_for_question_marks(cell: str, original: str) -> bool:
    """Returns whether only lost letters differ: 张伟 comes back as ??, and an emoji may take two."""
    forms = (
        "".join(letter if letter.isascii() or letter in cell else "?" * _width(letter, wide) for letter in original)
        for wide in (False, True)
    )
    return any(cell.split() == form.split() for form in forms)


def may_have_lost_letters(cell: str, original: str, encoding_is_guessed: bool) -> bool:
    """Returns whether the cell is edited and has such question marks too, has L for Ł, or was read in the wrong encoding."""
    lost = {letter for letter in original if not letter.isascii()} - set(cell)
    if not lost:
        return False
    if cell.count("?") > original.count("?"):
        return True
    if encoding_is_guessed and not cell.isascii() and _ascii_words(cell) == _ascii_words(original):
        return True
    return len(cell) == len(original) and all(
        new == old or (old in lost and new.isascii() and _has_ascii_likeness(old))
        for new, old in zip(cell, original, strict=True)
    )


def _width(letter: str, wide: bool) -> int:
    return len(letter.encode("utf-16-le", "replace")) // 2 if wide else 1


def _ascii_words(text: str) -> list[str]:
    return re.findall(r"[!-~]+", text)


def _has_ascii_likeness(letter: str) -> bool:
    """Returns whether saving could turn it into ASCII. Windows-1252 holds é, so e in its place was typed."""
    is_like = not letter.isalpha() or unicodedata.name(letter, "").startswith(("LATIN", "GREEK"))
    return is_like and not letter.encode("cp1252", "ignore")
