"""`parity ingest`, `sync` and `import`."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from parity.commands.options import Configs, Db, NoLogs, Repo, finish, length_of_time, reading_option
from parity.commands.upkeep import age_to_prune
from parity.core import terminal
from parity.core.errors import Exit, ParityError
from parity.core.files import DEFAULT_DB, db_flag
from parity.core.progress import Bar
from parity.core.words import CUDA, HEADLINE_CONFIGS, plural, short
from parity.ingest import database
from parity.questions.scope import missing_lanes
from parity.questions.scope.commits import LARGEST_NUMBER, lanes_of, resolve
from parity.render.stored import print_stored, suggest_next

if TYPE_CHECKING:
    from parity.ingest.ci.ingester import Ingester
    from parity.ingest.ci.old_logs import Waiting
    from parity.ingest.ci.refs import Target
    from parity.ingest.ci.sync import Due
    from parity.ingest.upstream.records import WorkflowRun

_USUAL_SINCE = "3d"
_UNANSWERED_COMMITS = 3  # in a row, after which S3 is taken to be down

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
    from parity.ingest.ci.downloads import Request
    from parity.ingest.ci.ingester import NoReports, NoRuns, ingester
    from parity.ingest.ci.refs import targets_of

    incomplete, stored = False, []
    with Bar() as bar, ingester(db, repo, Request(lane or (), config or (), not no_logs), bar) as run:
        targets = targets_of(
            run.services, refs or ["latest"], pr, run.request._replace(lanes=_named_lanes(run)), run.rules
        )
        for done, target in enumerate(targets, 1):
            try:
                run.ingest(target, () if pr else targets[done:])  # a base is not wanted if its head fails
                run.remember_name(target)
                bar.clear()
                incomplete |= _summarise(run, target.sha)
                stored.append(target.sha)
            except (NoRuns, NoReports) as error:
                if len(targets) == 1 or (pr and not target.optional):
                    raise
                bar.clear()
                terminal.warn(str(error))
                incomplete = True
        if not stored:
            raise ParityError("none of these commits has test results. Try: parity ingest latest")
        suggest_next(run.db, stored[0 if pr else -1], db_flag(db))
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
        sha = importer.store_import(connection, commit, lanes, replace, baseline, branch)
        incomplete = print_stored(connection, sha, list(lanes))
        suggest_next(connection, sha, db_flag(db), max(lanes))
    finish(incomplete)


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
    from parity.ingest.ci.downloads import Request
    from parity.ingest.ci.ingester import ingester

    with Bar() as bar, ingester(db, repo, Request(lane or (), config or (), not no_logs), bar) as run:
        run.services.github.client.patient = sys.stderr.isatty()  # a scheduled sync comes round again by itself
        branch = branch or run.services.main_branch
        runs, due = _find_commits(run, branch, window, catch_up)
        terminal.note(f"{plural(len(due), 'commit')} of {branch} to ingest")
        if dry_run:
            due += _announce_old_logs([each for each in _waiting(run) if each.sha not in dict(due)])
            print("".join(f"{commit.sha}  {commit.why}\n" for commit in due), end="")
            return
        if oldest is not None:  # first, so that the new commits have room, even if this sync is cut short
            _prune(run, oldest, {commit.sha for commit in due}, bar)
        outcomes = _sync_commits(run, due, branch, bar)
        _read_old_logs(run, bar)
        synced = {each.sha for each in runs} | {each.sha for each in due}
        if source and run.has_database:  # before the reports, which name the sites
            _find_sites(run, db, source, synced, bar)
        if reports and run.has_database:
            from parity.switching.report_folders import ReportFolder

            folder = ReportFolder(
                reports, wait, all_tests, [] if "all" in run.request.lanes else run.request.lanes, run.request.configs
            )
            with database.reading(db) as connection:
                for line in folder.update(connection, branch, window, synced):
                    bar.tell(line)
        if oldest is not None:
            _prune(run, oldest, (), bar)
    if outcomes and set(outcomes) == {Exit.UNUSABLE}:
        raise ParityError("no commit could be ingested. Run: parity doctor")
    finish(incomplete=any(outcomes))


def _find_commits(run: Ingester, branch: str, window: timedelta, catch_up: bool) -> tuple[list[WorkflowRun], list[Due]]:
    """Returns the runs found and the commits to ingest, in order. What an outage left out is taken too, or named."""
    from parity.ingest.ci.sync import commits_due, find_runs, time_behind

    db = run.db if run.has_database else None
    runs = find_runs(run.services, branch, window)
    due = commits_due(db, branch, runs, run.request)
    if not db or (behind := time_behind(db, branch)) <= window:
        return runs, due
    days = behind.days + 2  # a day to spare, so that the command below still reaches tomorrow
    all_runs = find_runs(run.services, branch, behind + timedelta(minutes=1))
    all_due = commits_due(db, branch, all_runs, run.request)
    if not (missed := dict(all_due).keys() - dict(due).keys()):
        return runs, due
    hole = f"{plural(len(missed), 'commit')} of {branch} from {datetime.now(UTC) - behind:%Y-%m-%d} on"
    if catch_up:
        terminal.note(f"Going back to the newest stored commit, for {hole}. The oldest come first.")
        return all_runs, all_due[::-1]  # so that a sync which is cut short leaves no hole behind its newest commit
    terminal.warn(
        f"--since leaves a hole in the history: {hole}. GitHub deletes runs within 90 days. To fill it, run, with your "
        f"other options: parity sync --since {days}d --branch {shlex.quote(branch)}"
    )
    return runs, due


def _sync_commits(run: Ingester, due: list[Due], branch: str, bar: Bar) -> list[Exit]:
    from parity.ingest.ci.forecast import Forecast
    from parity.ingest.ci.refs import Target

    targets, outcomes = [Target(commit.sha, branch) for commit in due], []
    forecast = Forecast(run.services.github.client, len(targets))
    for done, target in enumerate(targets, 1):
        outcomes.append(_sync_commit(run, target, targets[done:], bar))
        if done < len(targets):
            bar.tell(forecast.after(done, run.listed_ahead))
    return outcomes


def _sync_commit(run: Ingester, target: Target, upcoming: Sequence[Target], bar: Bar) -> Exit:
    from parity.ingest.ci.ingester import NoReports, NoRuns
    from parity.ingest.ci.sync import is_running
    from parity.ingest.upstream.http import ServiceError

    sha = target.sha
    try:
        run.ingest(target, upcoming)
        bar.clear()
        incomplete = _summarise(run, sha, lanes_must_run=False)
    except NoRuns as error:
        bar.tell(str(error))
        return Exit.DONE
    except ServiceError as error:
        bar.clear()
        terminal.warn(f"{short(sha)} was not ingested: {error}")
        return Exit.DONE if isinstance(error, NoReports) and is_running(run.db, sha) else Exit.UNUSABLE
    return Exit.INCOMPLETE if incomplete and not is_running(run.db, sha) else Exit.DONE


def _waiting(run: Ingester) -> list[Waiting]:
    from parity.ingest.ci.old_logs import commits_waiting

    return commits_waiting(run.db, run.request) if run.has_database else []


def _announce_old_logs(waiting: list[Waiting]) -> list[Due]:
    """Says how many of these commits this sync takes, and returns them."""
    from parity.ingest.ci.sync import old_logs_due

    if due := old_logs_due(waiting):
        rest = f", and {len(waiting) - len(due):,} more in later syncs" if waiting[len(due) :] else ""
        terminal.note(f"{plural(len(due), 'stored commit')} whose logs an earlier release read: to read again{rest}")
    return due


def _read_old_logs(run: Ingester, bar: Bar) -> None:
    """It never affects the exit status: these commits were judged by the sync that stored them."""
    bar.clear()
    unanswered = 0
    for commit in _announce_old_logs(_waiting(run)):
        done = run.read_logs_again(commit.sha)
        unanswered = unanswered + 1 if done.unanswered and not (done.read or done.gone) else 0
        if unanswered == _UNANSWERED_COMMITS:
            bar.clear()
            terminal.warn("S3 gives no logs just now, so the rest wait for the next sync. Run: parity doctor")
            return


def _find_sites(run: Ingester, db: Path, source: Path, synced: Collection[str], bar: Bar) -> None:
    from parity.source.blaming import keep_current

    sql = "select sha from commits where ingested_at is not null and not pruned order by position desc"
    warnings = keep_current(db, source, [sha for (sha,) in run.db.execute(sql) if sha in synced], bar)
    bar.clear()
    for warning in warnings:
        terminal.warn(warning)


def _prune(run: Ingester, older_than: timedelta, spared: Collection[str], bar: Bar) -> None:
    """`spared` are still to be ingested. Sync never comes back to a pruned commit."""
    from parity.ingest import pruning

    if not run.has_database:
        return
    plan = pruning.plan(run.db, older_than)
    pruning.keep(run.db, plan.kept)
    if shas := [commit["sha"] for commit in plan.pruned if commit["sha"] not in spared]:
        pruning.prune(run.db, shas, bar.step, routine=True)
        bar.tell(f"pruned {plural(len(shas), 'commit')}")


def _named_lanes(run: Ingester) -> list[str]:
    return [lane for lane in run.request.lanes if lane != "all"]


def _summarise(run: Ingester, sha: str, lanes_must_run: bool = True) -> bool:
    from parity.ingest.ci.ingester import NoRuns

    stored, asked = lanes_of(run.db, sha), _named_lanes(run)
    if not stored:
        step = missing_lanes.cause(run.db, sha) or f"See: parity jobs {short(sha)} --all"
        raise NoRuns(f"{short(sha)} has no GPU test job for these lanes and configs yet. {step}")
    shown = [*asked, CUDA] if asked == list(run.request.lanes) and asked else []
    incomplete = print_stored(run.db, sha, shown, run.request.configs)
    ran = {config for (config,) in run.db.execute("select config from jobs where sha = ? and kind not null", (sha,))}
    for config in sorted({*run.request.configs} - ran - {*HEADLINE_CONFIGS}) if lanes_must_run else ():
        terminal.warn(f"{short(sha)} has no {config} job. Its configs are: {', '.join(sorted(ran))}.")
    for lane in (lane for lane in asked if lane not in stored and lanes_must_run):
        terminal.warn(f"{short(sha)} is incomplete: {lane} did not run on it. Try: parity ingest latest --lane {lane}")
        incomplete = True
    return incomplete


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
    from parity.queries.database import warm_up
    from parity.switching import old_reports
    from parity.switching.old_csv import is_sheet

    importer.check_names(sha, lane, config)
    with reading_option("--date"):
        landed = None if date is None else old_reports.commit_time(sha, date, branch)
    database.check(db)
    baseline = _baseline_sha(db, baseline)
    if any(map(is_sheet, paths)):
        lanes = old_reports.read_old_csvs(paths, lane, config, terminal.note)
    else:
        lanes = {lane: importer.read_paths(paths, config, ranks, meanwhile=lambda: warm_up(db))}
    with database.writing(db) as connection:
        lanes = old_reports.sparing_cuda(connection, sha, lanes, terminal.note)
        commit = old_reports.commit_row(connection, sha, landed)
        sha = importer.store_import(connection, commit, lanes, replace, baseline, branch)
        incomplete = print_stored(connection, sha, list(lanes))
        red = importer.count_failures(connection, sha, lane)
        if not incomplete:
            for ending in importer.bad_ends(connection, sha, lane):
                terminal.note(ending)
        suggest_next(connection, sha, db_flag(db), lane)
    if fail_on_red and red:
        terminal.error(f"--fail-on-red: {plural(red, 'test')} failed")
    finish(incomplete, tripped=fail_on_red and red > 0)
