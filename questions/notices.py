"""What must be said beside an answer. A command prints these, a page shows them, and Python warns of them."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from parity.core.kinds import LossKind
from parity.core.words import CUDA, plural, short
from parity.queries.connection import Row, rows
from parity.questions import losses
from parity.questions.losses import is_or_are
from parity.questions.scope import commits, missing_lanes
from parity.questions.scope.commits import Side
from parity.questions.scope.scopes import Scope

_NEWEST_COMMITS = 20  # in which to look for why `latest` is an older one
_RECENT_COMMITS = 500  # in which to look for the lanes that a commit lacks


class NoticeKind(StrEnum):
    NEWER = "newer"  # the branch has newer commits
    PASSED_OVER = "passed_over"  # `latest` is not the newest commit, because that one lost evidence
    LOSS = "loss"
    UNKNOWN_TESTS = "unknown_tests"  # though nothing went wrong, as when a PR runs part of the suite
    PRUNED = "pruned"
    UNFINISHED_INGEST = "unfinished_ingest"
    FAILED_BUILD = "failed_build"
    UNFINISHED_BUILD = "unfinished_build"
    ABSENT_LANE = "absent_lane"
    DIFFERENT_COMMITS = "different_commits"  # two lanes are compared, and their commits differ too
    NOT_COMPARED = "not_compared"  # part of the question could not be answered
    PERSONAL_RUN = "personal_run"  # it is stored beside the lanes that are shown
    NOTE = "note"
    WARNING = "warning"


_NOTES = {NoticeKind.NEWER, NoticeKind.ABSENT_LANE, NoticeKind.PERSONAL_RUN, NoticeKind.NOTE}
_INCOMPLETE = {NoticeKind.LOSS, NoticeKind.PRUNED, NoticeKind.UNFINISHED_INGEST, NoticeKind.NOT_COMPARED}


class Notice(NamedTuple):
    """A sentence, with the commit, lane and job to look at for more."""

    kind: NoticeKind
    text: str
    sha: str | None = None
    lane: str | None = None
    job_id: int | None = None
    advisory: bool = False  # the answer does not rest on what is missing

    def __str__(self) -> str:
        return self.text

    @property
    def is_warning(self) -> bool:
        return self.kind not in _NOTES

    @property
    def incomplete(self) -> bool:
        """Return whether a command exits 3 for it."""
        return self.kind in _INCOMPLETE and not self.advisory


def advisory(notices: Iterable[Notice]) -> list[Notice]:
    return [notice._replace(advisory=True) for notice in notices]


def of_scope(db: sqlite3.Connection, scope: Scope) -> list[Notice]:
    """Return all that applies to a question about one commit. A comparison of tests adds `of_names` to its own."""
    found = of_names(db, scope)
    if not scope.needs.results:  # it lists what went wrong, or spans many commits, so no loss makes it incomplete
        found += absent_configs(db, Side(scope.sha), scope.configs)
        return advisory(found + of_commit(db, scope.sha, scope.lanes))
    bases = [pairing.base for pairing in scope.pairings if pairing.base and scope.base]
    found += of_sides(db, scope.sides + bases, scope.configs, scope.needs.cuda)
    if not scope.lanes_asked:
        found += personal_runs(db, scope.sha)
    if not (scope.lanes_asked or scope.needs.one_lane):
        found += of_commit(db, scope.sha)
        explained = missing_lanes.unbuilt(db, scope.sha)
        if absent := [lane for lane in _newest_sound(db, scope.sha) if lane not in explained]:
            text = f"{short(scope.sha)} has no results for {', '.join(absent)}. Ask for a lane to get its newest."
            found.append(Notice(NoticeKind.ABSENT_LANE, text, scope.sha))
    return list(dict.fromkeys(found))


def of_names(db: sqlite3.Connection, scope: Scope) -> list[Notice]:
    """Return why `latest`, as the scope's commit or base, is not the newest commit."""
    if not scope.base:
        return _of_choice(db, scope.name, scope.sha, commits.lanes_with_results(db, scope.asked))
    theirs = [scope.base.lane] if scope.base.lane else scope.asked
    ours = scope.asked
    if scope.base.sha == scope.sha:  # two lanes of one commit were chosen together
        ours = theirs = list(dict.fromkeys(theirs + ours))
    found = _of_choice(db, scope.base_name, scope.base.sha, theirs)
    return list(dict.fromkeys(found + _of_choice(db, scope.name, scope.sha, ours)))


def of_sides(
    db: sqlite3.Connection, sides: Sequence[Side], configs: Sequence[str] = (), with_cuda: bool = False
) -> list[Notice]:
    """Return what these commits lack for these lanes. `with_cuda`: each is also compared with its commit's CUDA."""
    lost = [loss for side in sides for loss in losses.losses_of(db, side, configs, with_cuda)]
    found = [notice for side in sides for notice in of_commit(db, side.sha, [side.lane] if side.lane else [])]
    found += [*of_losses(lost), *partial_imports(db, sides)]
    found += [notice for side in sides if with_cuda for notice in of_baseline(db, side, configs)]
    for side in sides:
        found += (of_unknown_tests(db, side, configs, lost) if with_cuda else []) or _partial_runs(db, side, configs)
    return list(dict.fromkeys(found))


def personal_runs(db: sqlite3.Connection, sha: str) -> list[Notice]:
    """Return a note if the commit has personal runs, which an answer about the team's lanes leaves out."""
    if not (aside := commits.lanes_aside(db, sha)):
        return []
    text = (
        f"{short(sha)} also has {plural(len(aside), 'personal run')}, not counted here: {', '.join(aside)}. "
        f"Ask for {Side(sha, aside[0])} to see it."
    )
    return [Notice(NoticeKind.PERSONAL_RUN, text, sha, aside[0])]


def partial_imports(db: sqlite3.Connection, sides: Iterable[Side]) -> Iterator[Notice]:
    """Yield a note for each side that is a partial run, with how many tests it ran."""
    sql = """
        select sum(s.tests), group_concat(s.config, ', ')
        from lanes l cross join _sides s using (sha, lane)
        where l.sha = ? and l.lane = ? and l.partial and s.subset group by l.lane
    """
    for side in sides:
        for tests, configs in db.execute(sql, side):
            text = f"{side} is a partial run, so only the {plural(tests, 'test')} that it ran {is_or_are(tests)} compared ({configs})."
            yield Notice(NoticeKind.NOTE, text, *side)


def of_baseline(db: sqlite3.Connection, side: Side, configs: Sequence[str] = ()) -> list[Notice]:
    """Return, for each lane, which other commit's CUDA it is compared with, and how many tests only that one has."""
    if not (baseline := commits.commit(db, side.sha)["baseline_sha"]):
        return []
    sql = """
        select lane, sum(only_baseline) from parity_summary
        where sha = ?1 and coalesce(lane = ?2, 1) and (?3 = '[]' or config in (select value from json_each(?3)))
        group by lane
    """
    found = []
    for lane, tests in db.execute(sql, (*side, json.dumps(list(configs)))):
        text = f"{short(side.sha)} {lane} is compared with cuda at its baseline, {short(baseline)}."
        if tests:
            text += (
                f" Only the baseline has {plural(tests, 'test')}, which the run's source may lack:"
                " they are no gaps, and not in AGREE %."
            )
        found.append(Notice(NoticeKind.NOTE, text, side.sha, lane))
    return found


def of_two_runs(db: sqlite3.Connection, before: str, after: str) -> list[Notice]:
    """Return which of their versions and baselines changed, where both have one."""
    old, new = commits.commit(db, before), commits.commit(db, after)
    return [
        Notice(NoticeKind.NOTE, f"{what} changed from {short(old[column])} to {short(new[column])}.", after)
        for what, column in (("torch", "torch_version"), ("ROCm", "rocm_version"), ("The baseline", "baseline_sha"))
        if old[column] and new[column] and old[column] != new[column]
    ]


def of_losses(lost: Iterable[Row]) -> list[Notice]:
    """Return a notice for these rows of `losses`. That a commit was pruned is said once, by `of_commit`."""
    return [
        Notice(NoticeKind.LOSS, sentence, loss["sha"], loss["lane"], loss["job_id"])
        for loss, sentence in losses.described(loss for loss in lost if loss["cause"] != LossKind.PRUNED)
    ]


def of_commit(db: sqlite3.Connection, sha: str, lanes: Sequence[str] = ()) -> list[Notice]:
    """Return that the commit was pruned, that its ingest has not finished, and which builds these lanes (default: all) lack."""
    found = []
    if commits.commit(db, sha)["pruned"]:
        text = f"{short(sha)} was pruned: its figures are kept, but not its tests. Ingest it again, or open a backup."
        found.append(Notice(NoticeKind.PRUNED, text, sha))
    if unfinished := missing_lanes.unfinished_ingest(db, sha):
        found.append(Notice(NoticeKind.UNFINISHED_INGEST, unfinished, sha))
    for build in missing_lanes.missing_builds(db, sha):
        if not lanes or build["lane"] in (*lanes, CUDA):
            kind = NoticeKind.FAILED_BUILD if build["conclusion"] else NoticeKind.UNFINISHED_BUILD
            found.append(Notice(kind, missing_lanes.build_sentence(sha, build), sha, build["lane"], build["job_id"]))
    return found


def _of_choice(db: sqlite3.Connection, name: str, sha: str, lanes: Sequence[str]) -> list[Notice]:
    """Return why `latest` is not the newest commit. Any other name means what it says."""
    if name.partition("@")[0].lower() != "latest" or not (later := _later(db, sha)):
        return []
    lead = f"latest is {short(sha)}, though {plural(len(later), 'newer commit')} {is_or_are(len(later))} stored."
    # A lane that last ran long ago must not cost a look at every commit since.
    looked_at = {*later[:_NEWEST_COMMITS], *_later(db, sha, lanes)[-_NEWEST_COMMITS:]}
    if troubles := {each: text for each in later if each in looked_at and (text := _trouble(db, each, lanes))}:
        newest, nearest = next(iter(troubles)), next(reversed(troubles))
        text = " ".join([lead, *dict.fromkeys((troubles[newest], troubles[nearest]))])
        return [Notice(NoticeKind.PASSED_OVER, text, newest)]
    lack = f"all of {', '.join(lanes)}" if len(lanes) > 1 else lanes[0] if lanes else "a ROCm lane"
    return [Notice(NoticeKind.NEWER, f"{lead} None has results for {lack}; the newest is {short(later[0])}.", later[0])]


def of_a_gate(db: sqlite3.Connection, name: str, sides: Sequence[Side], lanes_asked: bool) -> list[Notice]:
    """Return why a gate cannot rest on these sides: `latest` passed over a commit on which one of their lanes has finished."""
    if name.partition("@")[0].lower() != "latest":
        return []
    sha, lanes = sides[0].sha, [side.lane for side in sides if side.lane]
    awaited = [lane for lane in lanes if lane != CUDA] or lanes  # CUDA finishes first, so it counts only alone
    for later in _later(db, sha):
        if any(_has_finished(db, later, lane) for lane in awaited) and _trouble(
            db, later, lanes if lanes_asked else []
        ):
            text = (
                f"--fail-on cannot pass on latest, which is {short(sha)}: the newer {short(later)} has finished, and "
                f"was not checked. Give it in place of latest, or run: parity failures {short(later)}"
            )
            return [Notice(NoticeKind.NOT_COMPARED, text, later)]
    return []


def newer(db: sqlite3.Connection, sha: str, lanes: Sequence[str] = ()) -> list[Notice]:
    """Return a note if the branch has moved on from a commit that was named, as in a shared address, for these lanes."""
    if not (later := _later(db, sha, lanes)):
        return []
    which = f" with {', '.join(lanes)}" if lanes else ""
    text = (
        f"{plural(len(later), 'newer commit')}{which} {is_or_are(len(later))} stored. The newest is {short(later[0])}."
    )
    return [Notice(NoticeKind.NEWER, text, later[0])]


def absent_lanes(db: sqlite3.Connection, sha: str, asked: Sequence[str] = ()) -> list[Notice]:
    """Return a notice for each lane that the commit lacks: of those asked for, else of the ROCm lanes of recent commits.

    Its `sha` is the lane's newest sound commit. A lane that was asked for makes the answer incomplete.
    """
    if asked:
        branch, stored = commits.branch_of(db, sha), commits.lanes_of(db, sha)
        newest = {lane: commits.newest_sound(db, [lane], branch=branch) for lane in asked if lane not in stored}
    else:
        newest = _newest_sound(db, sha)
        stored = commits.usual_lanes(db, sha)
        newest |= {lane: newest.get(lane) for lane in missing_lanes.unbuilt(db, sha) if lane not in stored}
    kind = NoticeKind.NOT_COMPARED if asked else NoticeKind.ABSENT_LANE
    return [Notice(kind, missing_lanes.absence(db, sha, lane, sound), sound, lane) for lane, sound in newest.items()]


def absent_configs(db: sqlite3.Connection, side: Side, asked: Sequence[str]) -> list[Notice]:
    """Return a notice if the side lacks some of these configs. One such as `distributed_4gpu` is only a job's."""
    of_jobs = db.execute("select config from jobs where sha = ? and counted", (side.sha,)) if asked else ()
    have = commits.configs_of(db, side) | {config for (config,) in of_jobs}
    if missing := [config for config in asked if config not in have]:
        return [Notice(NoticeKind.NOT_COMPARED, f"{side} has no config {' or '.join(missing)}.", *side)]
    return []


def unchecked_jobs(db: sqlite3.Connection, sha: str, lanes: Sequence[str] = ()) -> list[Notice]:
    """Return warnings of the jobs whose log is absent or says nothing. Only a log shows a crash in a job that ended green."""
    sql = """
        select j.lane, e.has_log, count(*) as jobs, min(j.id) as job_id
        from jobs j
        cross join _executions e on e.job_id = j.id
        where j.sha = :sha and j.counted and e.reports and iif(e.has_log, not e.ran_tests, j.conclusion = 'success')
        group by j.lane, e.has_log
    """
    found = []
    for row in rows(db, sql, sha=sha):
        others = f" and {row['jobs'] - 1:,} more" if row["jobs"] > 1 else ""
        silent = f"nothing in the log of job {row['job_id']}{others} shows a test run"
        lack = silent if row["has_log"] else f"no log for {plural(row['jobs'], 'green job')}"
        text = f"{short(sha)} {row['lane']}: {lack}, so a crash there would go unseen."
        found.append(Notice(NoticeKind.WARNING, text, sha, row["lane"], row["job_id"]))
    return [notice for notice in found if not lanes or notice.lane in lanes]


def of_comparing(a: Side, b: Side) -> list[Notice]:
    """Return a warning if the two sides are the same, or differ in both commit and lane."""
    if a == b:
        return [Notice(NoticeKind.WARNING, f"{a} is compared with itself, so nothing can differ.", *a)]
    if a.sha == b.sha or a.lane == b.lane:
        return []
    text = f"{a} and {b} are from different commits, so a difference may come from the code, and not from the lane."
    return [Notice(NoticeKind.DIFFERENT_COMMITS, text, b.sha, b.lane)]


def unknown_tests(side: Side, tests: int, causes: Iterable[Row]) -> Notice:
    """Return the notice of a side's UNKNOWN tests. `causes` are the rows of `losses` that explain them."""
    details = list(dict.fromkeys(loss["detail"] for loss in causes))
    because = f", as {details[0]}{f' (and {len(details) - 1} more)' if details[1:] else ''}" if details else ""
    text = f"{short(side.sha)} {side.lane}: {plural(tests, 'test')} {is_or_are(tests)} UNKNOWN{because}. They may hide gaps or changes."
    return Notice(NoticeKind.UNKNOWN_TESTS, text, side.sha, side.lane)


def of_unknown_tests(db: sqlite3.Connection, side: Side, configs: Sequence[str], lost: Sequence[Row]) -> list[Notice]:
    """Return the UNKNOWN tests of each lane that the sentences about `lost` do not count."""
    sql = "select lane, config, unknown from parity_summary where sha = :sha and coalesce(lane = :lane, 1) and unknown"
    counts: dict[str, dict[str, int]] = {}
    for row in rows(db, sql, **side._asdict()):
        keys = {(side.sha, row["lane"], row["config"]), (*commits.cuda_of(db, side.sha), row["config"])}
        counted = sum(loss["tests"] or 0 for loss in lost if (loss["sha"], loss["lane"], loss["config"]) in keys)
        if row["unknown"] > counted and (not configs or row["config"] in configs):
            counts.setdefault(row["lane"], {})[row["config"]] = row["unknown"] - counted
    found = []
    for lane, by_config in counts.items():
        own = Side(side.sha, lane)
        others = losses.losses_of(db, own, list(by_config), with_cuda=True, expected=False)
        if causes := [loss for loss in others if loss["cause"] != LossKind.ENDED_EARLY]:
            found.append(unknown_tests(own, sum(by_config.values()), causes))
    return found


def _partial_runs(db: sqlite3.Connection, side: Side, configs: Sequence[str]) -> list[Notice]:
    """Return a notice for each lane that a PR ran in part. A test that ran on neither side is in no count of UNKNOWN tests."""
    left_out = losses.losses_of(db, side, configs, expected=False)
    runs = {loss["lane"]: loss["detail"] for loss in left_out if loss["cause"] == LossKind.NOT_PICKED}
    texts = {lane: f"{short(side.sha)} {lane}: {run}. What it left out is UNKNOWN." for lane, run in runs.items()}
    return [Notice(NoticeKind.UNKNOWN_TESTS, text, side.sha, lane) for lane, text in texts.items()]


def _later(db: sqlite3.Connection, sha: str, lanes: Sequence[str] = ()) -> list[str]:
    """Return the branch's commits after this one that have all of these lanes, newest first."""
    sql = """
        select sha from commits c
        where branch = :branch and position > :position and not exists (
            select 1 from json_each(:lanes) where not exists (select 1 from lanes l where l.sha = c.sha and l.lane = value)
        )
        order by position desc
    """
    return [later for (later,) in db.execute(sql, commits.commit(db, sha) | {"lanes": json.dumps(list(lanes))})]


def _has_finished(db: sqlite3.Connection, sha: str, lane: str) -> bool:
    """Return whether the lane's build or tests ran on the commit, and none of them still does."""
    sql = """
        select coalesce(min(conclusion is not null), exists (select 1 from lanes where sha = :sha and lane = :lane))
        from jobs where sha = :sha and (build_lane = :lane or (lane = :lane and counted))
    """
    return bool(db.execute(sql, {"sha": sha, "lane": lane}).fetchone()[0])


def _trouble(db: sqlite3.Connection, sha: str, lanes: Sequence[str]) -> str | None:
    """Return what kept `latest` from this commit, unless the lanes simply did not run on it."""
    ran, aside = set(lanes) <= set(commits.lanes_of(db, sha)), commits.lanes_aside(db, sha)
    for notice in of_commit(db, sha, lanes):
        if ran or notice.kind == NoticeKind.UNFINISHED_INGEST or notice.lane in lanes:
            return notice.text
    sql = "select lane from lanes where sha = ? and not sound and vendor != 'other' order by lane = 'cuda', lane"
    for (lane,) in db.execute(sql, (sha,)).fetchall():
        counts = lane in lanes if lanes else lane not in aside
        if ran and counts and (lost := losses.losses_of(db, Side(sha, lane), with_cuda=True)):
            worst = min(lost, key=lambda loss: loss["test_file"] is not None)
            return f"{short(sha)} lost evidence: on {worst['lane']} {worst['job_config']}, {worst['detail']}."
    return None


def _newest_sound(db: sqlite3.Connection, sha: str) -> dict[str, str | None]:
    """Return, for each ROCm lane of recent commits that this one lacks, its newest sound commit."""
    if commits.commit(db, sha)["kind"] == "import":
        return {}
    sql = """
        select l.lane, iif(l.sound and not c.pruned and c.ingested_at is not null, c.sha, null)
        from (select sha, position, pruned, ingested_at from commits where branch = ? order by position desc limit ?) c
        cross join lanes l on l.sha = c.sha
        where l.vendor = 'amd'
        order by l.lane, c.position
    """
    stored, newest = commits.usual_lanes(db, sha), dict[str, str | None]()
    for lane, sound in db.execute(sql, (commits.branch_of(db, sha), _RECENT_COMMITS)):
        if lane not in stored:
            newest[lane] = sound or newest.get(lane)
    return newest
