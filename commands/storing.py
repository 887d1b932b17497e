"""What `parity ingest` and `parity sync` do with each commit, and say about it. It is slow to load, so they load it late."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from datetime import timedelta
from pathlib import Path

from parity.core import terminal
from parity.core.errors import Exit, ParityError
from parity.core.progress import Bar
from parity.core.words import CUDA, HEADLINE_CONFIGS, plural, short
from parity.ingest import pruning
from parity.ingest.ci.forecast import Forecast
from parity.ingest.ci.ingester import Ingester, NoReports, NoRuns
from parity.ingest.ci.refs import Target, targets_of
from parity.ingest.ci.sync import note_attempt
from parity.ingest.store.listings import is_running
from parity.ingest.upstream.http import ServiceError
from parity.questions.scope import missing_lanes
from parity.questions.scope.commits import lanes_of
from parity.render.stored import print_stored


def ingest_commits(run: Ingester, refs: Sequence[str], pr: int | None, bar: Bar) -> tuple[str, bool]:
    """Returns the commit to look at next, and whether any was incomplete."""
    targets = targets_of(run.services, refs, pr, run.request._replace(lanes=_named_lanes(run)), run.rules)
    incomplete, stored = False, []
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
    return stored[0 if pr else -1], incomplete


def sync_commits(run: Ingester, shas: Sequence[str], branch: str, bar: Bar) -> list[Exit]:
    """Returns how each commit's ingest ended."""
    targets, outcomes = [Target(sha, branch) for sha in shas], []
    forecast = Forecast(run.services.github.client, len(targets))
    for done, target in enumerate(targets, 1):
        outcomes.append(_sync_commit(run, branch, target, targets[done:], bar))
        if done < len(targets):
            bar.tell(forecast.after(done, run.listed_ahead))
    return outcomes


def _sync_commit(run: Ingester, branch: str, target: Target, upcoming: Sequence[Target], bar: Bar) -> Exit:
    sha, failed = target.sha, False
    try:
        run.ingest(target, upcoming)
        bar.clear()
        incomplete = _summarise(run, sha, lanes_must_run=False)
        outcome = Exit.INCOMPLETE if incomplete and not is_running(run.db, sha) else Exit.DONE
    except NoRuns as error:
        bar.tell(str(error))
        outcome = Exit.DONE
    except ServiceError as error:
        bar.clear()
        terminal.warn(f"{short(sha)} was not ingested: {error}")
        failed = not isinstance(error, NoReports)  # that commit is stored, with its losses
        outcome = Exit.DONE if not failed and is_running(run.db, sha) else Exit.UNUSABLE
    note_attempt(run, branch, sha, failed)
    return outcome


def find_sites(run: Ingester, db: Path, source: Path, synced: Collection[str], bar: Bar) -> None:
    from parity.source.blaming import keep_current

    sql = "select sha from commits where ingested_at is not null and not pruned order by position desc"
    warnings = keep_current(db, source, [sha for (sha,) in run.db.execute(sql) if sha in synced], bar)
    bar.clear()
    for warning in warnings:
        terminal.warn(warning)


def prune(run: Ingester, older_than: timedelta | None, spared: Collection[str], bar: Bar) -> None:
    """`spared` are still to be ingested. Sync never comes back to a pruned commit."""
    if older_than is None or not run.has_database:
        return
    plan = pruning.plan(run.db, older_than)
    pruning.keep(run.db, plan.kept)
    if shas := [commit["sha"] for commit in plan.pruned if commit["sha"] not in spared]:
        pruning.prune(run.db, shas, bar.step, routine=True)
        bar.tell(f"pruned {plural(len(shas), 'commit')}")


def _named_lanes(run: Ingester) -> list[str]:
    return [lane for lane in run.request.lanes if lane != "all"]


def _summarise(run: Ingester, sha: str, lanes_must_run: bool = True) -> bool:
    """Prints what was stored of a commit, and returns whether it is incomplete."""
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
