"""`parity sync`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from parity.commands.ingest import IngestLanes
from parity.commands.options import Configs, Db, NoLogs, Repo, finish, length_of_time
from parity.commands.upkeep import age_to_prune
from parity.core.errors import Exit, ParityError
from parity.core.files import DEFAULT_DB
from parity.core.progress import Bar
from parity.ingest import database

_USUAL_SINCE = "3d"


def sync(
    since: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help=f"How far back to look, such as 12h. Default: {_USUAL_SINCE}, or to the newest stored commit if that is older.",
        ),
    ] = None,
    branch: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the repository's main branch.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the commits, and store nothing.")] = False,
    reports: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each commit's report to DIR/SHA, once its lanes are in.")
    ] = None,
    max_wait: Annotated[
        str, typer.Option(metavar="TIME", help="How long after a commit its report may wait for a scheduled lane.")
    ] = "6h",
    all_tests: Annotated[
        bool, typer.Option("--all-tests", help="With --reports: each lane's two CSVs too. They are large.")
    ] = False,
    source: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A PyTorch checkout, in which to find the line behind each gap.")
    ] = None,
    prune_older_than: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="Also prune the commits of this age, such as 90d, without asking. At least --since and 1d.",
        ),
    ] = None,
    lane: IngestLanes = None,
    config: Configs = None,
    no_logs: NoLogs = False,
    repo: Repo = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Ingest a branch's new commits, newest first, and revisit unfinished ones."""
    catch_up, since = since is None, _USUAL_SINCE if since is None else since
    window, wait = length_of_time(since, "--since"), length_of_time(max_wait, "--max-wait")
    oldest = None if prune_older_than is None else age_to_prune(prune_older_than, "--prune-older-than")
    if oldest is not None and oldest < window:
        raise typer.BadParameter(
            f"{prune_older_than} is inside --since {since}, so commits would be pruned as soon as they are stored. "
            "Give a greater age, or a shorter --since",
            param_hint="--prune-older-than",
        )
    if all_tests and not reports:
        raise typer.BadParameter("--all-tests adds to the reports, so give --reports DIR too")
    if reports and reports.exists() and not reports.is_dir():
        raise ParityError(f"{reports} is a file, so the reports cannot go into it. Give --reports a folder.")
    if source:
        from parity.source.checkout import need_folder

        need_folder(source)
    from parity.commands import storing
    from parity.ingest.ci import sync as syncing
    from parity.ingest.ci.downloads import Request
    from parity.ingest.ci.ingester import ingester

    with Bar() as bar, ingester(db, repo, Request(lane or (), config or (), not no_logs), bar) as run:
        run.services.github.client.patient = sys.stderr.isatty()  # a scheduled sync comes round again by itself
        branch = branch or run.services.main_branch
        found, due = syncing.find_commits(run, branch, window, catch_up)
        if dry_run:
            for sha, why in (due | syncing.old_logs_due(run, besides=due)).items():
                print(f"{sha}  {why}")
            return
        storing.prune(run, oldest, due, bar)  # first, so that the new commits have room, even if this sync is cut short
        outcomes = storing.sync_commits(run, list(due), branch, bar)
        bar.clear()
        syncing.read_old_logs(run)
        if source and run.has_database:  # before the reports, which name the sites
            storing.find_sites(run, db, source, found, bar)
        if reports and run.has_database:
            from parity.switching.report_folders import ReportFolder

            lanes = [] if "all" in run.request.lanes else run.request.lanes
            folder = ReportFolder(reports, wait, all_tests, lanes, run.request.configs)
            with database.reading(db) as connection:
                for line in folder.update(connection, branch, window, found):
                    bar.tell(line)
        storing.prune(run, oldest, (), bar)
    if outcomes and set(outcomes) == {Exit.UNUSABLE}:
        raise ParityError("no commit could be ingested. Run: parity doctor")
    finish(incomplete=any(outcomes))
