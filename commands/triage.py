"""`parity triage`."""

from __future__ import annotations

import shlex
import sqlite3
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from parity.commands.gaps import EVERY_GAP, TriageFile, with_filters
from parity.commands.options import (
    CommitArgument,
    Configs,
    Db,
    DryRun,
    FormatOption,
    Lanes,
    conclude,
    finish,
    reading_option,
    show,
    warehouse,
)
from parity.core import terminal
from parity.core.errors import NotFound, ParityError, ProtectedFile, Unanswerable
from parity.core.files import DEFAULT_DB, db_flag, need_replaceable, replacing_text, triage_file_of
from parity.core.words import plural
from parity.ingest.database import reading, writing
from parity.queries.connection import columns_of, rows
from parity.questions.answers import Answer
from parity.questions.gaps.filters import Filter
from parity.questions.notices import Notice, NoticeKind, of_scope
from parity.questions.scope import commits
from parity.questions.scope.lookup import Test
from parity.questions.scope.scopes import FAILURES, GAPS, choose
from parity.render import printing
from parity.render.document import TABLE_ROWS, Table
from parity.render.listings import rows_document
from parity.render.printing import Format, print_notices
from parity.render.triage import print_edit, print_outcome, print_undone, say_where
from parity.render.wording import heading
from parity.triage import editing, store, subjects, workbooks
from parity.triage.entries import FIELDS, REASON, as_typed
from parity.triage.importing import import_sheet
from parity.triage.sheet import COLUMNS, read_sheet, sheet_of

_MANY_REASONS = 10


class Field(StrEnum):
    """The options that set `FIELDS`, in their order."""

    REASON = "reason"
    ASSIGNEE = "assignee"
    COMMENT = "comment"
    STATE = "state"
    TICKET = "ticket"
    REVIEW_BY = "review-by"


app = typer.Typer(
    help="Give gaps and failures a reason, an assignee, a state and comments, and share them.", no_args_is_help=True
)


@app.command("set")
@with_filters
def set_(
    patterns: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATTERN]...",
            help="A file, class, name or file::class::name; * is any text. Optional with a filter.",
        ),
    ] = None,
    reason: Annotated[
        str | None, typer.Option("--reason", metavar="TEXT", help="Set the skip reason. To filter: --where reason=TEXT")
    ] = None,
    assignee: Annotated[str | None, typer.Option("--assignee", metavar="NAME", help="Set the assignee.")] = None,
    comment: Annotated[str | None, typer.Option("--comment", metavar="TEXT", help="Set the comments.")] = None,
    state: Annotated[
        str | None,
        typer.Option("--state", metavar="STATE", help="Set the state: open, in_progress, blocked or wont_fix."),
    ] = None,
    ticket: Annotated[str | None, typer.Option("--ticket", metavar="TEXT", help="Set the ticket.")] = None,
    review_by: Annotated[
        str | None, typer.Option("--review-by", metavar="DATE", help="Set the review date, as in 2027-01-15.")
    ] = None,
    clear: Annotated[list[Field] | None, typer.Option("--clear", help="Erase this. Repeatable.")] = None,
    signature: Annotated[
        list[str] | None,
        typer.Option("--signature", metavar="ID", help="In place of gaps: every failure with this. Repeatable."),
    ] = None,
    commit: Annotated[
        str | None,
        typer.Option("--commit", metavar="COMMIT", help="Default: latest's gaps, and the newest commit's failures."),
    ] = None,
    lane: Annotated[list[str] | None, typer.Option("--lane", metavar="LANE", help="Match this lane's gaps.")] = None,
    config: Annotated[
        list[str] | None, typer.Option("--config", metavar="CONFIG", help="For this config, not all. Repeatable.")
    ] = None,
    only: Filter = EVERY_GAP,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before replacing many reasons.")] = False,
    dry_run: DryRun = False,
    triage_file: TriageFile = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Set a reason, assignee, comment, state, ticket or review date on gaps or failures, for every commit and lane."""
    values = _values((reason, assignee, comment, state, ticket, review_by), clear or [])
    if signature and (patterns or config or only.given()):
        raise typer.BadParameter(
            "it holds for all of its failures, so give no PATTERN, config or filter", param_hint="--signature"
        )
    if not (signature or patterns or only.given()):
        raise typer.BadParameter("give a PATTERN, a filter or --signature, or '*' for every gap")
    path = triage_file or triage_file_of(db)
    with _existing(db) as connection:
        with store.merged(connection, path, dry_run) as both:  # so that the filters see a colleague's edits too
            if signature:
                tests, replaced = subjects.signatures_named(connection, signature), dict[Test, str]()
            else:
                tests, replaced = _matched(connection, patterns or [], commit, lane, config, only, values)
            if is_many := len(replaced) >= _MANY_REASONS:
                _warn_of_replacing(replaced, values[REASON])
            # A script gets the warning alone, since nobody is there to answer.
            if asks := is_many and not (yes or dry_run) and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
                both.dry_run = True  # no lock is held while a person thinks
            else:
                changed = editing.set_by_config(connection, both.entries, tests, values)
        if asks:
            if not typer.confirm("Go on?", err=True):
                raise ParityError("nothing was changed.")
            with store.merged(connection, path) as both:
                changed = editing.set_by_config(connection, both.entries, tests, values)
    named = sorted({test for own in tests.values() for test in own})
    print_edit(named, changed, both.entries.replaced_by_edits(), dry_run)
    say_where(path, both, dry_run, _undo_command(db, triage_file) if changed else None)


@app.command()
def undo(dry_run: DryRun = False, triage_file: TriageFile = None, db: Db = DEFAULT_DB) -> None:
    """Take back the last set or import. Run it again for the one before."""
    path = triage_file or triage_file_of(db)
    with _existing(db) as connection, store.merged(connection, path, dry_run) as both:
        undone = editing.undo(connection, both.entries)
    print_undone(undone, dry_run)
    say_where(path, both, dry_run)


@app.command()
@with_filters
def export(
    commit: CommitArgument = "latest",
    out: Annotated[Path | None, typer.Option("--out", metavar="SHEET", help="A CSV file. Default: stdout.")] = None,
    lane: Lanes = None,
    config: Configs = None,
    only: Filter = EVERY_GAP,
    force: Annotated[bool, typer.Option("--force", help="Replace SHEET if it exists.")] = False,
    triage_file: TriageFile = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Write a CSV of a commit's gaps, to fill in and import."""
    if out:
        _need_free(out, triage_file, force)
    exported_at = datetime.now(UTC)
    gaps = warehouse(db, triage_file).gaps(commit, lane=lane, config=config, limit=None, **only.given())
    sheet = sheet_of(gaps, exported_at)
    if out:
        with replacing_text(out, "utf-8-sig") as draft:  # without the byte order mark, Excel reads Windows-1252
            printing.write_csv(draft, COLUMNS, sheet)
    else:
        printing.write_csv(sys.stdout, COLUMNS, sheet)
    assert gaps.commit
    terminal.note(f"{heading(gaps.commit)}: {plural(len(sheet), 'row')}")
    conclude(gaps.notices)


@app.command("import")
def import_(
    sheet: Annotated[Path, typer.Argument(metavar="SHEET", help="An .xlsx workbook, or a CSV or TSV file.")],
    tab: Annotated[
        str | None, typer.Option("--tab", metavar="NAME", help="The workbook's tab. Default: found by its headings.")
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(
            "--encoding", metavar="NAME", help="Of a CSV or TSV file, as in gbk. Default: Unicode, or a guess."
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Let the sheet win over newer edits.")] = False,
    dry_run: DryRun = False,
    format: FormatOption = Format.TABLE,
    triage_file: TriageFile = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Take reasons, assignees, comments, states, tickets and review dates from a sheet. A blank cell erases nothing."""
    path = triage_file or triage_file_of(db)
    with _existing(db) as connection:
        read = read_sheet(connection, sheet, tab, encoding)
        with store.merged(connection, path, dry_run) as both:
            outcome = import_sheet(connection, both.entries, read, force)
    print_outcome(read, outcome, format, dry_run)
    say_where(path, both, dry_run, _undo_command(db, triage_file) if outcome.changed else None)
    finish(outcome.left_out > 0)


@app.command()
def sync(triage_file: TriageFile = None, db: Db = DEFAULT_DB) -> None:
    """Merge the text file and the database, both ways. Run it after a git pull, and for a new database."""
    path = triage_file or triage_file_of(db)
    if not path.exists() and not db.exists():
        raise ParityError(f"neither {path} nor {db} exists. Check --triage-file and --db.")
    with writing(db) as connection, store.merged(connection, path) as both:
        unknown = store.unknown_tests(connection, both.loaded)
    state = "was rewritten" if both.written else "is up to date" if path.exists() else "does not exist yet"
    print(terminal.one_line(f"Loaded {plural(len(both.loaded), 'edit')}. {path} {state}."))
    if unknown:
        terminal.warn(
            f"no stored commit has {plural(len(unknown), 'test')} that it names, such as {unknown[0]}. "
            "Their triage is kept for when one does."
        )


@app.command("list")
def list_(format: FormatOption = Format.TABLE, triage_file: TriageFile = None, db: Db = DEFAULT_DB) -> None:
    """List what people have said, newest first, of gaps and other tests alike."""
    with reading(db) as connection:
        sql = "select * from triage order by updated_at desc, 1, 2, 3, 4, 5 limit :limit"
        found = rows(connection, sql, limit=TABLE_ROWS if format == Format.TABLE else -1)
        (total,) = connection.execute("select count(*) from triage").fetchone()
        warning = store.unloaded(connection, triage_file or triage_file_of(db), db_flag(db))
        answer = Answer(
            found, columns_of(connection, "triage"), [Notice(NoticeKind.WARNING, warning)] if warning else []
        )
    show(rows_document(answer, "", [replace(Table.of(answer, answer.columns), total=total)]), format)


@contextmanager
def _existing(db: Path) -> Iterator[sqlite3.Connection]:
    """Opens the database for writing. A mistyped --db must not become a new database."""
    with reading(db):
        pass
    with writing(db) as connection:
        yield connection


def _matched(
    db: sqlite3.Connection,
    patterns: list[str],
    commit: str | None,
    lanes: list[str] | None,
    configs: list[str] | None,
    only: Filter,
    values: Mapping[str, str],
) -> tuple[subjects.Subjects, dict[Test, str]]:
    """Returns what to edit, by config, and the reasons that it replaces. Failures are taken only when no gap matches."""
    failed = {}
    if not patterns and subjects.can_match_failures(only):
        with suppress(NotFound, Unanswerable):  # the newest commit may lack a config in which `latest` has gaps
            red = choose(db, FAILURES, commit, lanes, configs)
            failed = subjects.failures_to_edit(db, red, only)
    try:
        scope = choose(db, GAPS, commit, lanes, configs)
        tests = subjects.tests_to_edit(db, patterns, scope, only)
    except ParityError:
        if not failed:
            raise
        terminal.note(f"{heading(commits.commit(db, red.sha))}: failures match, and no gap does")
        print_notices(of_scope(db, red))
        return failed, {}
    terminal.note(heading(commits.commit(db, scope.sha)))
    print_notices(of_scope(db, scope))  # the edit misses any gap that this commit does not show
    for name, test in subjects.not_gaps(db, scope.sha, tests):
        terminal.warn(f"{test} is not a gap{f' in {name}' if name else ''} here. The edit holds for when it is one.")
    if failed:
        terminal.warn("failures match too, and were left alone. Find them with `parity failures`, and use --signature.")
    return tests, subjects.reasons_replaced(db, scope.sha, tests, values[REASON]) if REASON in values else {}


def _values(given: Sequence[str | None], clear: Sequence[Field]) -> dict[str, str]:
    values = {}
    for option, field, value in zip(Field, FIELDS, given, strict=True):
        if value is not None and (not value.strip() or option in clear):
            raise typer.BadParameter(f"give it a value, or erase it with --clear {option}", param_hint=f"--{option}")
        if value or option in clear:
            with reading_option(f"--{option}"):
                values[field] = as_typed(field, value or "")
    if not values:
        raise typer.BadParameter(f"give {', '.join(f'--{option}' for option in Field)} or --clear")
    return values


def _warn_of_replacing(replaced: Mapping[Test, str], reason: str) -> None:
    counts = Counter(replaced.values())
    lost = ", ".join(f"{old} {count:,}" for old, count in counts.most_common(5)) + (", …" if len(counts) > 5 else "")
    change = f'replaces the reason of {len(replaced):,} tests ({lost}) with "{reason}"'
    hint = " To choose gaps by their reason, use --where reason=TEXT in place of --reason."
    terminal.warn(f"this {change}.{hint}" if reason else f"this clears the reason of {len(replaced):,} tests ({lost}).")


def _need_free(out: Path, triage_file: Path | None, force: bool) -> None:
    need_replaceable(out)
    if triage_file and triage_file.resolve() == out.resolve():
        raise ProtectedFile(f"{out} is the triage file, which no output may replace. Give another path.")
    if out.suffix.lower() in workbooks.SUFFIXES:
        raise typer.BadParameter("the sheet is CSV, so name it .csv", param_hint="--out")
    if out.is_file() and out.stat().st_size and not force:
        raise ParityError(f"{out} exists, and may hold edits that were never imported. Give another path, or --force.")


def _undo_command(db: Path, triage_file: Path | None) -> str:
    file_flag = f" --triage-file {shlex.quote(str(triage_file))}" if triage_file else ""
    return f"parity triage undo{file_flag}{db_flag(db)}"
