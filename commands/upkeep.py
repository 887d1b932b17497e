"""`parity doctor`, `prune` and `backup`."""

from __future__ import annotations

import sqlite3
import sys
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from parity.commands.options import Db, DryRun, Repo, finish, length_of_time
from parity.core import terminal
from parity.core.errors import ParityError
from parity.core.files import DEFAULT_DB
from parity.core.progress import Bar
from parity.core.words import CUDA, VERSION, plural, short
from parity.ingest.database import reading, writing
from parity.queries.backup import back_up
from parity.queries.database import transaction
from parity.questions.scope import commits
from parity.render.document import Document, Table
from parity.render.printing import print_document

if TYPE_CHECKING:
    from parity.ingest.doctor import Finding


def doctor(
    offline: Annotated[bool, typer.Option("--offline", help="Check the database alone.")] = False,
    every_commit: Annotated[bool, typer.Option("--all", help="Check every commit's rollups, however many.")] = False,
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild the rollups that do not match.")] = False,
    repo: Repo = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Check GitHub, S3, the database and the room left on its disk. Paste the output into a bug report."""
    print(f"parity {VERSION}, Python {sys.version.split()[0]}, SQLite {sqlite3.sqlite_version}, {sys.platform}")
    failed = []
    for finding in _findings(db, repo, offline, every_commit, repair):
        state = terminal.coloured(f"{finding.state:4}", {"ok": "green", "warn": "yellow"}.get(finding.state, "red"))
        print(f"{state}  {finding.check:20}  {terminal.one_line(finding.detail)}", flush=True)
        if finding.state == "FAIL":
            failed.append(finding.check)
    if failed:
        raise ParityError(f"these checks failed: {', '.join(dict.fromkeys(failed))}. Each line above says what to do.")


def _findings(db: Path, repo: str | None, offline: bool, every_commit: bool, repair: bool) -> Iterator[Finding]:
    from parity.ingest import doctor
    from parity.ingest.ci.ingester import connect

    usable = True
    for finding in doctor.check_database(db, every_commit, repair):
        usable &= (finding.state, finding.check) != (doctor.FAIL, "database")
        yield finding
    if not offline:
        yield from doctor.check_services(*connect(db if usable else None, repo, terminal.note))


def prune(
    older_than: Annotated[
        str | None, typer.Option(metavar="TIME", help="The age of the commits to prune, such as 90d. At least 1d.")
    ] = None,
    imported: Annotated[
        list[str] | None, typer.Option("--import", metavar="COMMIT@lane", help="Remove this import instead, for good.")
    ] = None,
    dry_run: DryRun = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Drop old commits' per-test detail. Summaries, triage, gap ages and the best commit of each week stay."""
    if imported and len(imported) == 1 and older_than is None:
        _remove_import(db, imported[0], yes, dry_run)
        return
    if imported or older_than is None:
        raise typer.BadParameter("give either --older-than TIME or one --import COMMIT@lane")
    age = age_to_prune(older_than, "--older-than")
    from parity.ingest import pruning
    from parity.ingest.store import space

    with reading(db) as connection:
        plan = pruning.plan(connection, age)
        pruned_before = connection.execute("select 1 from commits where pruned").fetchone()
    if plan.waiting:
        terminal.note(
            f"not pruning {plural(len(plan.waiting), 'commit')} with an unfinished ingest or run, or a failed job's log "
            f"to read again. Run: parity ingest {' '.join(short(commit['sha']) for commit in plan.waiting)}"
        )
    if not plan.pruned:
        if not dry_run and not all(commit["kept_before"] for commit in plan.kept):
            with writing(db) as connection:
                pruning.keep(connection, plan.kept)
        # An earlier prune may have been stopped before it gave the space back.
        if pruned_before and not dry_run and (change := _prune_commits(db, [])):
            print(f"Finished an earlier prune. {change}")
        else:
            print(f"Nothing to prune that is older than {older_than}. Imports and each week's best commit stay.")
        return
    print_document(Document("", [Table.of(plan.pruned, ("sha", "committed_at", "results", "title"))]))
    results = plural(sum(commit["results"] for commit in plan.pruned), "result")
    print(
        f"\nThis drops {results} of {plural(len(plan.pruned), 'commit')}, for good once GitHub has deleted their runs."
    )
    print(f"It keeps {plural(len(plan.kept), 'older commit')} in full, the best of each week.")
    _need_consent("Prune them?", "pruned", yes, dry_run)
    with writing(db) as connection:
        pruning.keep(connection, plan.kept)
        with transaction(connection):
            space.forget_sizes(connection)
    print(f"Pruned. {_prune_commits(db, [commit['sha'] for commit in plan.pruned])}".rstrip())


def _remove_import(db: Path, name: str, yes: bool, dry_run: bool) -> None:
    from parity.ingest.local import removal

    commit, _, lane = name.partition("@")
    if not (commit and lane):
        raise typer.BadParameter(
            f"{name} is not COMMIT@lane. See the lanes with: parity commits", param_hint="--import"
        )
    with reading(db) as connection:
        sha, lane = commits.resolve(connection, commit, [lane]), commits.lane_name(connection, lane)
        plan = removal.plan(connection, sha, lane)
    side = commits.Side(sha, lane)
    said = f"This removes the import {side}, for good: {plural(plan.results, 'result')} in {', '.join(plan.configs)}."
    if plan.ends_label:
        said += " Nothing else has that label, so it goes too."
    elif lane == CUDA and plan.left:
        said += f" That leaves {', '.join(plan.left)} with no cuda to be compared with."
    print(terminal.one_line(said))
    _need_consent("Remove it?", "removed", yes, dry_run)
    with writing(db) as connection:
        removal.remove(connection, sha, lane)
    print(terminal.one_line(f"Removed {side}. {_prune_commits(db, [])}".rstrip()))


def age_to_prune(text: str, option: str) -> timedelta:
    """Returns the age. It refuses less than a day, which is most likely minutes that were meant as months."""
    if (age := length_of_time(text, option)) < timedelta(days=1):
        raise typer.BadParameter(
            f"{text} is under a day (m is minutes). Give days or weeks, such as 90d for three months", param_hint=option
        )
    return age


def _prune_commits(db: Path, shas: Sequence[str]) -> str:
    """Returns a sentence on the file's size if it shrank, else ''."""
    from parity.ingest import pruning
    from parity.ingest.store import space

    before = space.size_on_disk(db)
    with Bar() as bar, writing(db) as connection:
        shrunk = pruning.prune(connection, shas, bar.step)
    if not shrunk:
        terminal.warn(
            "another program is in the middle of a long read, such as a paused download, so the file cannot shrink yet. "
            "New commits will reuse the space. To return it to the disk, prune again when that read has ended."
        )
    after = space.size_on_disk(db)
    return f"The database went from {space.size_text(before)} to {space.size_text(after)}." if after < before else ""


def _need_consent(question: str, done: str, yes: bool, dry_run: bool) -> None:
    """Ends the command, unless the user agrees and it is no dry run."""
    if dry_run:
        finish()
    try:
        if yes or typer.confirm(question, err=True):
            return
    except typer.Abort:
        print(file=sys.stderr)
    raise ParityError(f"nothing was {done}. Answer y, or give --yes.")


def backup(
    path: Annotated[Path, typer.Argument(help="The file to write.")],
    force: Annotated[
        bool, typer.Option("--force", help="Replace the file, unless it is another database or its backup.")
    ] = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Take a consistent, checked copy of the database, even while others write to it."""
    back_up(db, path, force)
    print(terminal.one_line(f"Wrote {path} ({path.stat().st_size / 1e6:,.1f} MB)."))
