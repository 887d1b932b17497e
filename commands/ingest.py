"""`parity ingest` and `parity import`."""

from __future__ import annotations

import sqlite3
from pathlib import Path
from typing import Annotated

import typer

from parity.commands.options import Configs, Db, NoLogs, Repo, finish, reading_option
from parity.core import terminal
from parity.core.files import DEFAULT_DB, db_flag
from parity.core.progress import Bar
from parity.core.words import CUDA, plural
from parity.ingest import database
from parity.queries.database import transaction
from parity.questions.scope.commits import LARGEST_NUMBER, resolve
from parity.render.stored import print_stored, suggest_next

IngestLanes = Annotated[
    list[str] | None,
    typer.Option(
        "--lane", metavar="LANE", help="Only this lane, and CUDA. Repeatable. all adds CPU, XPU, macOS and Windows."
    ),
]
Baseline = Annotated[
    str | None, typer.Option("--baseline", metavar="COMMIT", help="Find the run's gaps against this commit's CUDA.")
]
HistoryName = Annotated[
    str | None, typer.Option("--branch", metavar="NAME", help="Add the run to a history of this name, by its date.")
]


def _baseline_sha(db: Path, name: str | None) -> str | None:
    """Returns the stored commit that --baseline names. Raises if it cannot be one, before anything is read or stored."""
    from parity.ingest.local.placing import check_baseline

    if name is None:
        return None
    with database.reading(db) as connection:
        sha = resolve(connection, name.removesuffix(f"@{CUDA}"))
        check_baseline(connection, sha)
    return sha


def ingest(
    refs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="REF", help="SHAs, branches, latest (the default), or the URL of one GitHub Actions run."
        ),
    ] = None,
    pr: Annotated[
        int | None, typer.Option(min=1, max=LARGEST_NUMBER, metavar="N", help="A pull request's number.")
    ] = None,
    lane: IngestLanes = None,
    config: Configs = None,
    no_logs: NoLogs = False,
    repo: Repo = None,
    label: Annotated[str | None, typer.Option("--as", metavar="LABEL", help="With a URL: a name for the run.")] = None,
    baseline: Baseline = None,
    branch: HistoryName = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="With a URL: replace the label's run even if that drops test files.")
    ] = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Download and store the test results of commits from CI, or of one run of any repository."""
    if label is not None or any("://" in ref or "/actions/runs/" in ref for ref in refs or ()):
        if label is None:
            raise typer.BadParameter("a run is stored under a label, so give --as LABEL too")
        if not refs or refs[1:] or (lane or [])[1:] or pr or config or no_logs or repo:
            raise typer.BadParameter(
                "--as takes one run's URL, at most one --lane, and no --pr, --config, --no-logs or --repo"
            )
        _ingest_run(refs[0], label, lane[0] if lane else None, baseline, branch, replace, db)
        return
    if baseline is not None or branch is not None or replace:
        raise typer.BadParameter("--baseline, --branch and --replace are for a run: parity ingest RUN_URL --as LABEL")
    if refs and pr:
        raise typer.BadParameter("give REF or --pr, not both")
    from parity.commands.storing import ingest_commits
    from parity.ingest.ci.downloads import Request
    from parity.ingest.ci.ingester import ingester

    with Bar() as bar, ingester(db, repo, Request(lane or (), config or (), not no_logs), bar) as run:
        sha, incomplete = ingest_commits(run, refs or ["latest"], pr, bar)
        suggest_next(run.db, sha, db_flag(db))
    finish(incomplete)


def _ingest_run(
    url: str, label: str, lane: str | None, baseline: str | None, branch: str | None, replace: bool, db: Path
) -> None:
    from parity.ingest.local import importer, placing
    from parity.ingest.outside.runs import address_of, read_run
    from parity.ingest.workers import workers

    address = address_of(url)
    importer.check_names(label, lane)
    baseline = _baseline_sha(db, baseline)
    if branch is not None and database.check(db):
        with database.reading(db) as connection:
            placing.check_branch(connection, label, branch)
    with Bar() as bar, workers() as pool:
        commit, lanes = read_run(address, label, lane, db, pool, bar)
    with database.writing(db) as connection:
        with transaction(connection):
            sha, notes = importer.store_import(connection, commit, lanes, replace, baseline, branch)
        for note in notes:
            terminal.note(note)
        incomplete = print_stored(connection, sha, list(lanes))
        suggest_next(connection, sha, db_flag(db), max(lanes))
    finish(incomplete)


def import_(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="JUnit files, folders, archives and job logs, or one all-tests CSV."),
    ],
    sha: Annotated[
        str, typer.Option("--sha", metavar="LABEL", help="A name for these results, or a stored commit's SHA.")
    ],
    lane: Annotated[
        str,
        typer.Option(
            "--lane",
            metavar="LANE",
            help="The platform they ran on. cuda makes them what other lanes are compared with.",
        ),
    ],
    config: Annotated[
        str | None, typer.Option("--config", metavar="CONFIG", help="Default: from artifact names, else default.")
    ] = None,
    ranks: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many ranks torchrun started. Default: the most seen.")
    ] = None,
    date: Annotated[
        str | None,
        typer.Option(
            "--date",
            metavar="DATE",
            help="When the commit landed. It joins the history of --branch, or with a full SHA, the main branch's.",
        ),
    ] = None,
    baseline: Baseline = None,
    branch: HistoryName = None,
    fail_on_red: Annotated[bool, typer.Option("--fail-on-red", help="Exit 4 if any test failed or errored.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace an earlier import even if that drops some of its test files.")
    ] = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Store test reports from disk, under the same rules as CI's."""
    from parity.ingest.local import importer
    from parity.ingest.local.draft import Draft
    from parity.ingest.workers import workers
    from parity.switching import old_reports
    from parity.switching.old_csv import is_sheet

    importer.check_names(sha, lane, config)
    with reading_option("--date"):
        landed = None if date is None else old_reports.commit_time(sha, date, branch)
    database.check(db)
    baseline = _baseline_sha(db, baseline)

    def store(connection: sqlite3.Connection) -> tuple[str, list[str]]:
        spared = old_reports.sparing_cuda(connection, sha, lanes, terminal.note)
        commit = old_reports.commit_row(connection, sha, landed)
        return importer.store_import(connection, commit, spared, replace, baseline, branch)

    with workers() as pool, Draft(db, lane, pool) as draft:
        if any(map(is_sheet, paths)):
            lanes = old_reports.read_old_csvs(paths, lane, config, terminal.note)
        else:
            lanes = {lane: importer.read_paths(paths, config, ranks, pool, draft.store_ahead)}
        sha, notes = draft.finish(store)
    with database.writing(db) as connection:  # unlike a reader, it leaves no side file
        for note in notes:
            terminal.note(note)
        incomplete = print_stored(connection, sha, list(lanes))
        red = importer.count_failures(connection, sha, lane)
        if not incomplete:
            for ending in importer.bad_ends(connection, sha, lane):
                terminal.note(ending)
        suggest_next(connection, sha, db_flag(db), lane)
    if fail_on_red and red:
        terminal.error(f"--fail-on-red: {plural(red, 'test')} failed")
    finish(incomplete, tripped=fail_on_red and red > 0)
