"""From the ROCm scripts' AGREE % to ours, test by test.

Each test adds 0 or 1 to the gaps and to the total, on their side and on ours. Rows that may be one test are grouped,
and a group whose sums differ is put down to one cause. So the adjustments leave no remainder.
"""

from __future__ import annotations

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.identity import class_of, module_of, node_id, verdict_config
from parity.core.words import CUDA, DEFAULT, HEADLINE_CONFIGS, MISSED, PASSED, SKIPPED, UNKNOWN, short
from parity.ingest.judge.verdicts import ACROSS_JOBS
from parity.queries import catalog
from parity.queries.connection import Row
from parity.questions import notices
from parity.questions.answers import Answer
from parity.questions.figures import SLOW, Tally, agree_pct
from parity.questions.scope import commits
from parity.questions.scope.pairings import Pairing
from parity.questions.scope.scopes import GAPS, REPORT, Scope, choose
from parity.render.document import Block, Cell, Document, Name, Paragraph, Section, Table, Tone, csv_of
from parity.render.wording import heading
from parity.switching.old_csv import OldCsv, open_old_csv

# In the order in which they are applied.
CAUSES = {
    "slow_apart": "slow is shown apart from the headline",
    "excluded": "the test's file or class is excluded here",
    "config_not_compared": "its config is not compared here, as one side lacks it",
    "config_not_in_csv": "the CSV leaves its config out",
    "lost_evidence": "evidence was lost, so it is UNKNOWN here",
    "log_failures": "only a log shows how it ended, so the scripts called it MISSED",
    "moved_config": "a distributed test that ran under default is one test here, not two",
    "names": "the scripts cut or spelled its name differently, merging or splitting tests",
    "retries": "it ran more than once, and the scripts kept the best status",
    "not_in_csv": "the CSV lacks a result that is stored here: the scripts lost a shard, or read other jobs",
    "only_in_csv": "the CSV has a result that no counted job gave: the scripts read other jobs",
    "different_status": "its one result differs: the scripts read other jobs, or misread an empty element",
}
_COLUMNS = ("cause", "gaps", "cuda_total", "points", "agree_pct", "tests")
_ABSENT = (MISSED, UNKNOWN, "")
Key = tuple[str, str, str, str]
_CSV_COLUMNS = ("cause", "config", "test_file", "test_class", "test_name", "theirs", "ours", "gaps", "cuda_total")
_STEP_COLUMNS = ("step", "tests", "gaps", "CUDA tests", "points", "AGREE")
_TEST_COLUMNS = ("config", "theirs", "ours", "gaps", "cuda_total")
_PER_CAUSE = 5  # tests in a terminal


class _Entry(NamedTuple):
    config: str
    test_file: str
    test_class: str
    test_name: str
    status: str
    cuda_status: str
    gaps: int
    total: int
    excluded: int = 0


class Counts(NamedTuple):
    gaps: int
    cuda_total: int

    @property
    def agree_pct(self) -> float | None:
        return agree_pct(self.gaps, self.cuda_total)


def _lane_for(db: sqlite3.Connection, scope: Scope, path: Path) -> str:
    """Returns the lane that was asked for, else the one in the file's name, else the commit's only lane."""
    words = re.findall(r"(?:mi|navi|gfx|rx)\d[0-9a-f]*|preview|nightly", path.name.lower())
    if not scope.lanes_asked and len(named := {commits.lane_name(db, word) for word in words}) == 1:
        return named.pop()
    if len(scope.lanes) > 1:
        raise ParityError(f"the name of {path} does not say its lane. Give --lane, one of: {', '.join(scope.lanes)}.")
    return scope.lanes[0]


def reconcile(db: sqlite3.Connection, path: Path, commit: str, lane: str | None = None) -> Answer:
    """Returns a row for each cause of difference between the AGREE % of the ROCm scripts' all-tests CSV and ours."""
    scope = choose(db, GAPS, commit, [lane] if lane else [])
    sha = scope.sha
    scope = choose(db, GAPS, sha, [_lane_for(db, scope, path)])
    (pairing,) = choose(db, REPORT, sha, scope.lanes).pairings
    with open_old_csv(path) as old:
        theirs = _Theirs(old, pairing.subset)
    if not old.against_cuda or not theirs.counts.cuda_total:
        raise ParityError(f"{path} has no CUDA results, so it gives no AGREE %. Give a CSV that compares with CUDA.")
    headline = Tally(db, pairing).figures([config for config in pairing.configs if config in HEADLINE_CONFIGS])
    ours = Counts(headline.gaps, headline.base_total)
    judge, by_cause = _Judge(db, pairing, theirs.configs), defaultdict(list)
    for key, old_rows, our_rows in _differing(theirs.groups, _ours(db, pairing), _merged_files(db, sha)):
        by_cause[judge.cause(key, old_rows, our_rows)].append(_test(key, old_rows, our_rows))
    reached, adjustments = theirs.counts, []
    for cause in (cause for cause in CAUSES if cause in by_cause):
        tests = sorted(by_cause[cause], key=lambda test: (not test["gaps"], *list(test.values())[:4]))
        moved = {name: sum(test[name] for test in tests) for name in Counts._fields}
        after = Counts(reached.gaps + moved["gaps"], reached.cuda_total + moved["cuda_total"])
        points = None if reached.agree_pct is None or after.agree_pct is None else after.agree_pct - reached.agree_pct
        adjustments.append({"cause": cause, **moved, "points": points, "agree_pct": after.agree_pct, "tests": tests})
        reached = after
    if reached != ours:
        raise ParityError(f"the stored summary of {short(sha)} does not match its tests. Run: parity doctor")
    said = notices.of_sides(db, scope.sides, with_cuda=True)
    stored = {url for (url,) in db.execute("select url from jobs where sha = ?", (sha,))}
    if stored and theirs.job_urls and stored.isdisjoint(theirs.job_urls):
        warning = f"no job in {path} ran on {short(sha)}. Check that the CSV is of this commit."
        said.append(notices.Notice(notices.NoticeKind.WARNING, warning))
    # The older definition is what the scripts printed before a gap needed a pass on CUDA.
    standings = {"theirs": theirs.counts, "theirs_by_older_definition": theirs.older, "ours": ours}
    summary: Row = {"sha": sha, "lane": pairing.lane}
    summary |= {name: counts._asdict() | {"agree_pct": counts.agree_pct} for name, counts in standings.items()}
    return Answer(adjustments, _COLUMNS, said, commits.commit(db, sha), summary)


class _Theirs:
    """The scripts' own arithmetic."""

    def __init__(self, old: OldCsv, subset: bool) -> None:
        self.groups: dict[Key, list[_Entry]] = defaultdict(list)
        self.configs: set[str] = set()
        self.job_urls: set[str] = set()
        older_gaps = 0
        for row in old.rows if old.against_cuda else ():
            config, (status, cuda_status) = row.config or DEFAULT, (side.status for side in row.sides)
            kept = config in HEADLINE_CONFIGS or (config == SLOW and cuda_status == PASSED)
            kept = kept and not (subset and status == MISSED)
            lacking = kept and status in (SKIPPED, MISSED)
            counts = (int(lacking and cuda_status == PASSED), int(kept and cuda_status not in _ABSENT))
            entry = _Entry(config, row.test_file, row.test_class, row.test_name, status, cuda_status, *counts)
            self.groups[_key(entry)].append(entry)
            self.configs.add(config)
            self.job_urls.update(side.job_url for side in row.sides if side.job_url)
            older_gaps += lacking and cuda_status != SKIPPED
        self.counts = _sums([entry for group in self.groups.values() for entry in group])
        self.older = self.counts._replace(gaps=older_gaps)


def _ours(db: sqlite3.Connection, pairing: Pairing) -> Iterator[_Entry]:
    sql = catalog.render("""
        select config, test_file, test_class, test_name, status, base_status, is_gap,
            {{ in_total('config', 'base_status', 'ran', 'base_ran', 'subset') }}, excluded
        from side_by_side where sha = :sha and lane = :lane and base_sha = :base_sha and base_lane = :base_lane
    """)
    for entry in map(_Entry._make, db.execute(sql, pairing.parameters)):
        yield entry if entry.config in HEADLINE_CONFIGS and not entry.excluded else entry._replace(gaps=0, total=0)


def _key(entry: _Entry) -> Key:
    """Returns what is left of a test's identity once everything that the two tools spell differently is taken out."""
    name = entry.test_name
    return (*_place(*entry[:3]), name.partition("at 0x")[0].rstrip() if "at 0x" in name else name)


@lru_cache(1 << 16)
def _place(config: str, test_file: str, test_class: str) -> tuple[str, str, str]:
    # The scripts tell only these two backends apart.
    file = test_file if "dist-gloo" in test_file or "dist-nccl" in test_file else module_of(test_file)
    return verdict_config(config, test_file), file, class_of(test_class, test_file)


def _merged_files(db: sqlite3.Connection, sha: str) -> set[str]:
    """Returns the scripts' files that are several here, one for each backend."""
    files = (file for (file,) in db.execute("select distinct test_file from reports where sha = ?", (sha,)))
    return {theirs for file in files if (theirs := _place(DEFAULT, file, "")[1]) != file}


def _differing(
    theirs: dict[Key, list[_Entry]], ours: Iterable[_Entry], merged: set[str]
) -> Iterator[tuple[Key, list[_Entry], list[_Entry]]]:
    """Yields the groups whose sums differ, emptying `theirs`. A test with one equal row on each side goes at once."""
    unsettled: dict[Key, list[_Entry]] = defaultdict(list)
    for entry in ours:
        key = _key(entry)
        if key[1:] == entry[1:4] and key[1] not in merged and theirs.get(key) == [entry]:
            del theirs[key]
        else:
            unsettled[key].append(entry)
    for key in theirs.keys() | unsettled.keys():
        old, new = theirs.pop(key, []), unsettled.get(key, [])
        if _sums(old) != _sums(new):
            yield key, old, new


def _sums(entries: Sequence[_Entry]) -> Counts:
    return Counts(sum(entry.gaps for entry in entries), sum(entry.total for entry in entries))


def _statuses(entries: Sequence[_Entry]) -> tuple[str, ...]:
    """Returns the statuses of the lane and of CUDA, were these rows one test."""
    sides = ({entry.status for entry in entries}, {entry.cuda_status for entry in entries})
    return tuple(next((status for status in ACROSS_JOBS if status in side), MISSED) for side in sides)


def _test(key: Key, old: list[_Entry], new: list[_Entry]) -> Row:
    def shown(entries: list[_Entry]) -> str:
        pairs = (f"{e.status}/{e.cuda_status}{'' if e.config == key[0] else f' under {e.config}'}" for e in entries)
        return ", ".join(sorted(pairs)) or "no row"

    gaps, total = (ours - theirs for ours, theirs in zip(_sums(new), _sums(old), strict=True))
    test = dict(zip(_Entry._fields[:4], min(new or old), strict=False))
    return test | {"theirs": shown(old), "ours": shown(new), "gaps": gaps, "cuda_total": total}


class _Judge:
    def __init__(self, db: sqlite3.Connection, pairing: Pairing, csv_configs: set[str]) -> None:
        self._db, self._pairing, self._csv_configs = db, pairing, csv_configs
        sql = """
            select config, test_file, test_class, test_name, '', '', 0, 0, 0, in_report from alerts
            where sha = ? and lane in (?, 'cuda') and (flaky or not in_report)
        """
        alerts = [(_key(_Entry._make(row[:9])), row[9]) for row in db.execute(sql, pairing.side)]
        self._logged = {key for key, in_report in alerts if not in_report}
        self._flaky = {key for key, in_report in alerts if in_report}
        self._repeated = cache(self._repeated_in)

    def cause(self, key: Key, old: list[_Entry], new: list[_Entry]) -> str:
        if key[0] == SLOW:
            return "slow_apart"
        if any(entry.excluded for entry in new):
            return "excluded"
        if key[0] not in self._pairing.configs:
            return "config_not_compared"
        if not old and key[0] not in self._csv_configs:
            return "config_not_in_csv"
        if any(UNKNOWN in (entry.status, entry.cuda_status) for entry in new):
            return "lost_evidence"
        if key in self._logged:
            return "log_failures"
        if not (old and new):
            return "only_in_csv" if old else "not_in_csv"
        sides = zip((self._pairing.lane, CUDA), _statuses(old), _statuses(new), strict=True)
        differing = [(lane, theirs, ours) for lane, theirs, ours in sides if theirs != ours]
        if not differing and any(entry.config != key[0] for entry in old):
            return "moved_config"
        if not differing or len({entry[1:4] for entry in old}) != len(new):
            return "names"
        lane, theirs, ours = differing[0]
        if MISSED in (theirs, ours):
            return "not_in_csv" if theirs == MISSED else "only_in_csv"
        repeated = key in self._flaky or (key[0], *new[0][2:4]) in self._repeated(lane, new[0].test_file)
        return "retries" if repeated else "different_status"

    def _repeated_in(self, lane: str, test_file: str) -> set[tuple[str, str, str]]:
        """Returns the tests of a file that have several results, in re-run jobs too."""
        sql = """
            select config, test_class, test_name from results
            where sha = ?1 and lane = ?2 and test_file = ?3
                and (counted or job_id in (select id from jobs where sha = ?1 and reason like 're-run as%'))
        """
        found = self._db.execute(sql, (self._pairing.sha, lane, test_file))
        runs = Counter((verdict_config(config, test_file), test_class, name) for config, test_class, name in found)
        return {test for test, count in runs.items() if count > 1}


def document_of(answer: Answer) -> Document:
    title = f"{answer.summary['lane']} on {heading(answer.commit or {})}"
    return Document(
        f"Reconciliation: {title}",
        _layout(answer),
        json=answer.summary | {"adjustments": answer},
        csv=csv_of((test | {"cause": step["cause"]} for step in answer for test in step["tests"]), _CSV_COLUMNS),
        context=[title],
        notices=answer.notices,
    )


def _layout(answer: Answer) -> Iterator[Block]:
    theirs, older, ours = (answer.summary[name] for name in ("theirs", "theirs_by_older_definition", "ours"))
    steps = [_standing("the scripts", theirs), *map(_step, answer), _standing("parity", ours)]
    yield Table(steps, _STEP_COLUMNS, limit=None, figures_from=1)
    if older != theirs:
        yield Paragraph(f"Older scripts, whose gaps needed no pass on CUDA, would print {_agree(older)}.", Tone.QUIET)
    outcome = "Statuses below are lane/CUDA." if answer else "The two agree on every test that counts."
    yield Paragraph(outcome, Tone.QUIET)
    for step in answer:
        tests = [[Name(node_id(test)), *(test[column] for column in _TEST_COLUMNS)] for test in step["tests"]]
        table = Table(tests, ("test", *_TEST_COLUMNS), limit=_PER_CAUSE, noun="test")
        yield Section(f"{step['cause']}: {CAUSES[step['cause']]}", [table])


def _standing(name: str, counts: Row) -> list[Cell]:
    return [name, None, counts["gaps"], counts["cuda_total"], None, _agree(counts)]


def _step(step: Row) -> list[Cell]:
    points = None if step["points"] is None else f"{step['points']:+.4f}"
    return [step["cause"], len(step["tests"]), f"{step['gaps']:+,}", f"{step['cuda_total']:+,}", points, _agree(step)]


def _agree(row: Row) -> str:
    return "n/a" if row["agree_pct"] is None else f"{row['agree_pct']:.2f}%"
