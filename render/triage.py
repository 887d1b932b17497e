"""Print what an edit, an undo or the import of a sheet did."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from parity.core import terminal
from parity.core.words import plural
from parity.questions.scope.lookup import Test
from parity.render.document import Document, Item, Items, Paragraph, and_more, csv_of
from parity.render.printing import print_document
from parity.triage.editing import Undone
from parity.triage.entries import Edit, counted
from parity.triage.importing import Outcome, Problem, ProblemKind
from parity.triage.sheet import TriageSheet
from parity.triage.store import Merged

_TESTS_SHOWN = 10


def print_edit(tests: Sequence[Test], changed: int, replaced: Sequence[Edit], dry_run: bool) -> None:
    names = [Item(str(test), is_code=True) for test in tests]
    print_document(Document("", [Items(names, limit=None if dry_run else _TESTS_SHOWN, see_all="")]))
    _print_replaced(replaced, dry_run)
    print(f"{counted(tests)} matched. {_changed(changed, dry_run)}.")


def print_undone(undone: Undone, dry_run: bool) -> None:
    verb = "Would undo" if dry_run else "Undid"
    print(terminal.one_line(f"{verb}: {undone.description}. {_changed(undone.restored, dry_run)} back."))
    if undone.kept:
        terminal.warn(f"left alone: {plural(undone.kept, 'value')} that someone has changed again since.")


def print_outcome(sheet: TriageSheet, outcome: Outcome, format: str, dry_run: bool) -> None:
    problems = [problem._asdict() for problem in outcome.problems]
    counts = Counter(problem.kind for problem in outcome.problems)
    conflicts, invalid = counts[ProblemKind.CONFLICT], counts[ProblemKind.INVALID]
    summary = (
        f"{plural(outcome.rows, 'row')} with triage: {_changed(outcome.changed, dry_run)}, "
        f"{outcome.unchanged:,} unchanged, {plural(conflicts, 'conflict')}, "
        f"{plural(counts[ProblemKind.UNMATCHED], 'unmatched row')}."
    )
    document = Document(
        "",
        [Items(list(map(_sentence, outcome.problems))), Paragraph(summary)],
        json=asdict(outcome) | {"problems": problems},
        csv=csv_of(problems, Problem._fields),
        context=[summary],
    )
    print_document(document, format)
    if sheet.other_tabs:
        terminal.warn(f"read the tab {sheet.tab}, and not {' or '.join(sheet.other_tabs)}. Import another with --tab.")
    elif sheet.tab:
        terminal.note(f"read the tab {sheet.tab}")
    if sheet.guessed_encoding:
        typed = (value for row in sheet.rows for value in row.values.values() if not value.isascii())
        sample = next((f', which gives "{value[:60]}"' for value in typed), "")
        terminal.warn(
            f"guessed the encoding {sheet.guessed_encoding}{sample}. "
            "If that is wrong, import it again with --encoding NAME --force."
        )
    if sheet.unread and not sheet.is_export:
        terminal.warn(f"columns that are no field, and were not read: {', '.join(list(sheet.unread)[:20])[:600]}.")
    if conflicts:
        terminal.warn(
            f"{plural(conflicts, 'conflicting value')} not taken. Export a fresh sheet, or let this one win with --force."
        )
    if invalid:
        terminal.warn(f"{plural(invalid, 'invalid cell')} not taken. Correct the sheet, and import it again.")


def say_where(path: Path, both: Merged, dry_run: bool, undo_command: str | None = None) -> None:
    if dry_run:
        return
    if both.loaded:
        terminal.note(f"also loaded {plural(len(both.loaded), 'edit')} from {path}")
    if both.written:
        undo = f" To take it back: {undo_command}" if undo_command else ""
        terminal.note(f"saved in {path}. Commit that file to share it.{undo}")


def _print_replaced(replaced: Sequence[Edit], dry_run: bool) -> None:
    """Prints every value in full, however many there are. Only a value's list of tests is shortened."""
    places: dict[tuple[str, str], list[str]] = defaultdict(list)
    for old in sorted(replaced):
        places[old.field, old.value].append(f"{old.test} in {old.config}" if old.config else str(old.test))
    for (field, value), own in sorted(places.items()):
        shown = own if dry_run else own[:_TESTS_SHOWN]
        more = f" {and_more(len(own) - len(shown))}" if len(own) > len(shown) else ""
        verb = "Would replace" if dry_run else "Replaced"
        print(terminal.one_line(f'{verb} the {field} "{value}" of {", ".join(shown)}{more}'))


def _sentence(problem: Problem) -> str:
    about = " ".join(filter(None, (problem.test[:300], problem.field)))
    return f"line {problem.line}: {problem.kind}: {about}: {problem.detail[:600]}."


def _changed(values: int, dry_run: bool) -> str:
    return f"{plural(values, 'value')} {'would change' if dry_run else 'changed'}"
