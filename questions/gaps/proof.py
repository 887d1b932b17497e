"""What did each ROCm lane do, on a PR, with the tests of the sites that it lifts?"""

from __future__ import annotations

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum
from functools import cache

from parity.core.errors import NotFound, ParityError, Unanswerable
from parity.core.words import CUDA, PASSED, RED, SKIPPED, plural, short
from parity.queries.connection import Row, rows
from parity.questions import losses, notices
from parity.questions.answers import Answer
from parity.questions.gaps.unskip import is_in_file
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits
from parity.questions.scope.commits import Side
from parity.questions.scope.scopes import Scope

_TEST = ("config", "test_file", "test_class", "test_name")
_VERDICT = ("status", "flaky", "message", "job_id", "job_url")
_COLUMNS = ("sha", "site", "lane", *_TEST, "was_gap", "outcome", *_VERDICT)

Test = tuple[str, ...]  # the values of _TEST
Gaps = Mapping[str, Mapping[Test, str | None]]  # by lane and test, each with its site
Verdicts = Callable[[Side, str], dict[Test, Row]]  # of one test file


class Outcome(StrEnum):
    """What a lane did with a test, worst first."""

    FAILED = "failed"
    SKIPPED = "skipped"
    NOT_RUN = "not run"
    PASSED = "passed"


def proof(
    db: sqlite3.Connection,
    scope: Scope,
    pr: int,
    sites: Sequence[str],
    lanes: Sequence[str],
    configs: Sequence[str],
    file: str | None,
) -> Answer:
    """Return a row for each site, test and lane. `scope` is the whole PR's, since a lane that it lacks gets rows too."""
    assert scope.base
    head, base = scope.sha, scope.base.sha
    lanes, configs = _lanes_asked(db, lanes), commits.need_known_configs(db, configs)
    before = _sides_before(db, base)
    gaps = {lane: _gaps(db, side, with_sites=side.sha == base) for lane, side in before.items()}
    verdicts: Verdicts = cache(lambda side, test_file: _verdicts(db, side, test_file))
    chosen = _named(db, gaps, sites, base, pr) if sites else _freed(gaps, head, verdicts)

    # A lane with no gap there answers too, for the configs that it runs, since the PR may have broken it.
    runs = {
        lane: commits.configs_of(db, Side(head, lane)) | commits.configs_of(db, before.get(lane, Side(head, lane)))
        for lane in _rocm_lanes(db, head)
    }
    found = [
        _row(Side(head, lane), site, test, test in gaps.get(lane, ()), verdicts)
        for site, tests in chosen.items()
        for test in sorted(tests)
        if (not configs or test[0] in configs) and (not file or is_in_file(test[1], file))
        for lane in lanes or sorted({*gaps, *runs})
        if lanes or test in gaps.get(lane, ()) or test[0] in runs.get(lane, ())
    ]
    if chosen and not found:
        raise NotFound(f"none of those tests of PR {pr} fits --file and --config. Leave them out to see all.")

    shown, files = sorted({row["lane"] for row in found}), {row["test_file"] for row in found}
    beside = [] if sites else [_how_chosen(chosen, base, pr)]
    beside += [
        Notice(NoticeKind.WARNING, f"{lane} has no results on PR {pr}'s head, {short(head)}.", head, lane)
        for lane in (shown if found else lanes or gaps)
        if lane not in runs
    ]
    for lane in sorted(before.keys() & shown):  # a site may skip more than its gaps
        listed = {tuple(row[key] for key in _TEST) for row in found if row["lane"] == lane}
        others = _newly_failing(before[lane], Side(head, lane), files, verdicts) - listed
        if failed := sorted(test for test in others if not configs or test[0] in configs):
            name = "::".join(filter(None, failed[0][1:]))
            text = f"{lane} fails {plural(len(failed), 'other test')} of these files that it skipped before, such as {name}."
            beside.append(Notice(NoticeKind.WARNING, text, head, lane))
        # Only gaps have sites, so any of these may have been behind a chosen site, unless it is known to have another.
        own = gaps[lane]
        found += [_row(Side(head, lane), None, test, test in own, verdicts) for test in failed if not own.get(test)]
    remarks = [notice.text for notice in beside]
    # What the PR lost is "not run" already. What the base lost may hide some of a site's tests.
    beside += notices.advisory(notices.of_sides(db, [Side(head, lane) for lane in runs if not found or lane in shown]))
    lost = (loss for lane in shown if lane in before for loss in losses.losses_of(db, before[lane], configs, True))
    beside += notices.of_losses(loss for loss in lost if loss["test_file"] in (None, *files))
    counts = Counter(row["outcome"] for row in found)
    summary = {
        "pr": pr,
        "sha": head,
        "base_sha": base,
        "all_passed": set(counts) == {Outcome.PASSED},
        "counts": {str(outcome): counts[outcome] for outcome in Outcome},
        "flaky": sum(row["flaky"] for row in found),
        "remarks": remarks,
    }
    return Answer(found, _COLUMNS, beside, commits.commit(db, head) | {"pr": pr}, summary)


def _lanes_asked(db: sqlite3.Connection, names: Sequence[str]) -> list[str]:
    lanes = list(dict.fromkeys(commits.lane_name(db, name) for name in names))
    commits.need_known_lanes(db, lanes)
    if CUDA in lanes:
        raise ParityError("a pass on cuda proves nothing of ROCm. Choose another lane.")
    return lanes


def _rocm_lanes(db: sqlite3.Connection, sha: str) -> list[str]:
    others = {lane for (lane,) in db.execute("select lane from lanes where sha = ? and vendor = 'other'", (sha,))}
    return [lane for lane in commits.compared_lanes(db, sha) if lane not in others]


def _sides_before(db: sqlite3.Connection, base: str) -> dict[str, Side]:
    """Return each ROCm lane at the base. One that runs only every few hours gives its last sound commit before that."""
    sides, commit = {lane: Side(base, lane) for lane in _rocm_lanes(db, base)}, commits.commit(db, base)
    for lane in (notice.lane for notice in notices.absent_lanes(db, base)):
        if lane and (sha := commits.newest_sound(db, [lane], commit["position"], commit["branch"])):
            sides[lane] = Side(sha, lane)
    return sides


def _gaps(db: sqlite3.Connection, side: Side, with_sites: bool) -> dict[Test, str | None]:
    """Return a side's gaps. Lines move, so only the base's sites are of use."""
    sql = f"select {', '.join(_TEST)}, {'site' if with_sites else 'null'} from gaps where sha = ? and lane = ?"
    return {tuple(test): site for *test, site in db.execute(sql, side)}


def _verdicts(db: sqlite3.Connection, side: Side, test_file: str) -> dict[Test, Row]:
    sql = f"""
        select {", ".join(_TEST)}, status, flaky, message, job_id, (select url from jobs where id = v.job_id) as job_url
        from verdicts v where sha = :sha and lane = :lane and test_file = :test_file
    """
    return {tuple(row[key] for key in _TEST): row for row in rows(db, sql, test_file=test_file, **side._asdict())}


def _tests_by_site(gaps: Gaps) -> dict[str | None, set[Test]]:
    found = defaultdict(set)
    for own in gaps.values():
        for test, site in own.items():
            if site:
                found[site].add(test)
    return dict(sorted(found.items()))


def _named(db: sqlite3.Connection, gaps: Gaps, sites: Sequence[str], base: str, pr: int) -> dict[str | None, set[Test]]:
    known, at = _tests_by_site(gaps), f"PR {pr}'s base, {short(base)}"
    if not db.execute("select 1 from _blames where sha = ?", (base,)).fetchone():
        raise Unanswerable(
            f"no sites are stored for {at}. Add --source DIR, or run: parity blame {short(base)} --source DIR"
        )
    if unknown := [site for site in sites if site not in known]:
        raise NotFound(
            f"{unknown[0]} is not the site of a gap on {at}. Give its line as of that commit. "
            f"List the sites with: parity fixes {short(base)} --by site"
        )
    return {site: known[site] for site in sites}


def _freed(gaps: Gaps, head: str, verdicts: Verdicts) -> dict[str | None, set[Test]]:
    """Return the sites of which a gap ran on the PR, with all their tests. Such gaps with no site are under None."""
    ran = {
        (test, site)
        for lane, own in gaps.items()
        for test, site in own.items()
        if _outcome(verdicts(Side(head, lane), test[1]).get(test)) in (Outcome.PASSED, Outcome.FAILED)
    }
    sites, siteless = {site for _, site in ran if site}, {test for test, site in ran if not site}
    chosen = {site: tests for site, tests in _tests_by_site(gaps).items() if site in sites or tests & siteless}
    rest = siteless.difference(*chosen.values())
    return chosen | ({None: rest} if rest else {})


def _outcome(verdict: Row | None) -> Outcome:
    """Return what a verdict proves. An expected failure is a failure."""
    if not verdict:
        return Outcome.NOT_RUN
    return {PASSED: Outcome.PASSED, SKIPPED: Outcome.SKIPPED}.get(verdict["status"], Outcome.FAILED)


def _row(side: Side, site: str | None, test: Test, was_gap: bool, verdicts: Verdicts) -> Row:
    verdict = verdicts(side, test[1]).get(test)
    facts = {"site": site, "was_gap": was_gap, "outcome": str(_outcome(verdict))}
    facts |= {"flaky": bool(verdict and verdict["flaky"])}
    return (verdict or dict.fromkeys(_VERDICT)) | side._asdict() | dict(zip(_TEST, test, strict=True)) | facts


def _how_chosen(chosen: Mapping[str | None, set[Test]], base: str, pr: int) -> Notice:
    if not chosen:
        text = (
            f"PR {pr} freed nothing that ran: no gap of its base, {short(base)}, passed or failed on it. "
            "Name a site with --site to see which of its tests were skipped, and which were not run."
        )
        return Notice(NoticeKind.WARNING, text, base)
    parts = []
    if sites := len(chosen) - (None in chosen):
        parts.append(f"the {plural(sites, 'site')} of which the PR freed at least one test")
    if None in chosen:
        parts.append(f"the {plural(len(chosen[None]), 'test')} that the PR freed among the gaps with no stored site")
    text = f"No site was named, so this covers {', and '.join(parts)}. A skip none of whose tests ran is not seen."
    if None in chosen:
        text += " Nor are the other tests of a skip with no stored site: --source DIR looks for sites."
    return Notice(NoticeKind.NOTE, text, base)


def _newly_failing(before: Side, after: Side, files: Iterable[str], verdicts: Verdicts) -> set[Test]:
    """Return the tests of these files that were skipped before, and fail after."""
    return {
        test
        for test_file in files
        for test, verdict in verdicts(after, test_file).items()
        if verdict["status"] in RED and _outcome(verdicts(before, test_file).get(test)) == Outcome.SKIPPED
    }
