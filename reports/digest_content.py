"""What a digest says, in words. Markdown and HTML lay out the same content."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import product
from typing import NamedTuple

from parity.queries.connection import Row
from parity.queries.ledger import CAUSES, Ledger
from parity.queries.notices import NoticeKind
from parity.queries.reporting.digest import UNCERTAIN_CAUSES, Digest, LaneDigest
from parity.queries.reporting.digest_rows import all_failures, answer_of, is_its_own
from parity.queries.reporting.report_lists import key_of
from parity.reports.digest_items import (
    LONGEST_NAME,
    Item,
    Section,
    failure_item,
    group_in_brief,
    group_item,
    names,
    owners_of,
    sentence_items,
)
from parity.reports.formats import clipped
from parity.reports.headline import heading
from parity.reports.report_figures import headline_text
from parity.reports.report_sections import untested_lines
from parity.words import HEADLINE_CONFIGS, RED, UNKNOWN, plural, short

_NOT_KNOWN = "n/a"


class Headline(NamedTuple):
    lane: LaneDigest
    as_of: str  # empty, unless the lane is shown at another commit than the digest's
    agree: str
    move: str
    figures: dict[str, str]  # by heading


class Content:
    def __init__(self, digest: Digest) -> None:
        answer = answer_of(digest)
        self._digest, self._lists, self._sha = digest, answer.summary, shlex.quote(short(digest.report.sha))
        self._is_compared = any(row["opened"] is not None for row in answer)
        self._passed_over = [notice.text for notice in digest.notices if notice.kind == NoticeKind.PASSED_OVER]
        self.warning = self._warning()
        self.title = f"ROCm parity digest{f', {day}' if (day := day_of(digest.report.commit['committed_at'])) else ''}"
        self.subtitle = clipped(f"{digest.report.repo} at {heading(digest.report.commit)}", LONGEST_NAME)
        self.headlines = [_headline(lane, row, digest) for lane, row in zip(digest.lanes, answer, strict=True)]
        self.attention = list(self._attention())
        self.sections = [
            _why_it_moved(digest.lanes),
            *([self._moved_gaps("opened"), self._moved_gaps("closed")] if self._is_compared else []),
            self._failures(),
            self._overdue(),
            self._owners(),
            self._lost_evidence(),
            Section("Notes", items=sentence_items(self._notes())),
        ]

    def _item(self, group: Row, *facts: str) -> Item:
        return group_item(group, facts, with_lanes=len(self._digest.lanes) > 1)

    def _warning(self) -> str | None:
        shown = {lane.commit["sha"] for lane in self._digest.lanes}
        earlier = {lane.before["sha"] for lane in self._digest.lanes if lane.before} - shown
        lost_on = {notice.sha for notice in self._digest.notices if notice.incomplete}
        if not lost_on:
            return None
        if lost_on <= earlier:
            return "The earlier commit is incomplete, so more gaps may have opened or closed. See Lost evidence."
        return "This digest is incomplete, so there may be more gaps and failures than it shows. See Lost evidence."

    def _attention(self) -> Iterator[str]:
        """For someone who reads no further."""
        if failures := self._lists["failures"]:
            new = sum(failure["new"] for failure in failures)
            yield f"{plural(len(failures), 'failure')} only on ROCm{f', {new:,} new in this period' if new else ''}."
        for verb in ("opened", "closed"):
            for group in self._lists[f"{verb}_groups"][:1]:
                yield f"Largest group of gaps {verb}: {group_in_brief(group)}."
        if reviews := self._lists["overdue"]:
            yield f"{plural(len(reviews), 'review')} overdue, the oldest since {day_of(reviews[0]['review_by'])}."
        for owner in self._lists["owners"]:
            if owner["assignee"] is None and owner["tests"]:
                yield f"No owner yet: {plural(owner['tests'], 'test')} with a gap."

    def _moved_gaps(self, verb: str) -> Section:
        items = []
        for group in self._lists[f"{verb}_groups"]:
            causes = {CAUSES[cause]: tests for cause, tests in group["causes"].items()}
            items.append(self._item(group, names(causes, "; "), owners_of(group)))
        return Section(f"Gaps that {verb}", [] if items else ["None."], items=items)

    def _failures(self) -> Section:
        items = [failure_item(failure) for failure in self._lists["failures"]]
        text = [] if items else ["None found, but lost evidence may hide some." if self.warning else "None."]
        failures = [failure for lane in self._digest.lanes for failure in all_failures(lane) if not is_its_own(failure)]
        for statuses, which in ((RED, "that CUDA has too"), ((UNKNOWN, None), "for which CUDA has no result")):
            if others := {key_of(failure) for failure in failures if failure["base_status"] in statuses}:
                text.append(f"Not listed: {plural(len(others), 'failure')} {which}.")
        return Section("Failures that only ROCm has", text, items=items, command=f"parity report {self._sha}")

    def _overdue(self) -> Section:
        items = [
            self._item(
                review,
                f"due {day_of(review['review_by'])}",
                owners_of(review),
                review["state"],
                names(review["tickets"]),
            )
            for review in self._lists["overdue"]
        ]
        command = f"parity gaps {self._sha} --overdue"
        return Section("Overdue reviews", [] if items else ["None."], items=items, command=command)

    def _owners(self) -> Section:
        parts = []
        for owner in self._lists["owners"]:
            states = ", ".join(f"{tests:,} {state}" for state, tests in owner["states"].items() if tests)
            text = f"{plural(owner['tests'], 'test')} with a gap{f': {states}' if states else ''}."
            text += f" In this period, {owner['opened']:,} opened and {owner['closed']:,} closed." * self._is_compared
            text += f" {owner['overdue']:,} overdue for review." * bool(owner["overdue"])
            items = [self._item(group, names(group["states"]), names(group["tickets"])) for group in owner["groups"]]
            name = clipped(owner["assignee"] or "", LONGEST_NAME)
            command = f"parity gaps {self._sha} --assignee {shlex.quote(name)}"
            parts.append(Section(name or "No owner", [text], items=items, command=command))
        nothing = "No gaps found, but lost evidence may hide some." if self.warning else "No gaps."
        text = "Each test counts once, however many lanes have the gap." if parts else nothing
        return Section("Owners", [text], parts=parts, command=f"parity gaps {self._sha} --by assignee")

    def _lost_evidence(self) -> Section:
        lines = [*self._digest.lost, *self._passed_over]
        for lane in self._digest.lanes:
            if unsound := lane.soundness.count(False):
                commits = f"{unsound:,} of its {plural(len(lane.soundness), 'commit')} in this period"
                lines.append(f"{lane.lane} lost too much to have a figure on {commits}. The trend leaves those out.")
        command = f"parity losses {self._sha}"
        return Section("Lost evidence", [] if lines else ["None."], items=sentence_items(lines), command=command)

    def _notes(self) -> Iterator[str]:
        yield from (note for note in self._lists["notes"] if note not in self._passed_over)
        yield from _by_sentence((lane.lane, note) for lane in self._digest.lanes for note in self._notes_on(lane))
        yield from untested_lines(self._digest.report)
        yield (
            "A gap is a test that passes on CUDA and is skipped or missing on a lane. AGREE is the share of CUDA's tests "
            "that are not gaps. Actionable gaps leave out those marked wont_fix. A failure is not a gap."
        )

    def _notes_on(self, lane: LaneDigest) -> Iterator[str]:
        if lane.commit["sha"] != self._digest.report.sha:
            yield f"has no results on this commit, so shown as of {_dated(lane.commit)}."
        if lane.before:
            yield f"compared with {_dated(lane.before)}."
        configs = lane.report.pooled_configs
        if configs and len(configs) < len(HEADLINE_CONFIGS):
            yield f"the figures cover only {' and '.join(configs)}."
        if lane.changes and (compared := lane.changes.ledger.configs) != configs:
            yield f"the move, opened and closed cover only {' and '.join(compared)}, which both commits have."
        if apart := len(lane.gaps) - len(lane.headline_gaps):
            yield f"not counted here: {plural(apart, 'gap')} in configs outside the headline."


def day_of(time: str | None) -> str:
    """Such as 7 Dec 2026."""
    return f"{datetime.fromisoformat(time):%d %b %Y}".lstrip("0") if time else ""


def _dated(commit: Row) -> str:
    return short(commit["sha"]) + (f" of {day_of(commit['committed_at'])}" if commit["committed_at"] else "")


def _headline(lane: LaneDigest, row: Row, digest: Digest) -> Headline:
    counts = {
        "Gaps": "gaps",
        "Actionable": "actionable_gaps",
        "Opened": "opened",
        "Closed": "closed",
        "Failed": "failed",
    }
    figures = {name: _NOT_KNOWN if row[key] is None else f"{row[key]:,}" for name, key in counts.items()}
    if row["failed_in_logs"]:
        figures["Failed"] += f" + {row['failed_in_logs']:,} in logs"
    figures["Passes vs CUDA"] = _NOT_KNOWN if row["passed_pct_of_cuda"] is None else f"{row['passed_pct_of_cuda']:.1f}%"
    as_of = "" if row["sha"] == digest.report.sha else f"as of {day_of(lane.commit['committed_at'])}"
    return Headline(lane, as_of, headline_text(lane.report), _move(lane), figures)


def _move(lane: LaneDigest) -> str:
    """Or why there is none."""
    if lane.move:
        return f"{lane.move.change} in {lane.move.period}"
    if not lane.report.overall.sound:
        return "evidence was lost"
    if not lane.before:
        return "no earlier commit"
    if lane.commit["kind"] == "pr":
        return "a PR may run part of the suite"
    if lane.changes and not lane.changes.ledger.before.sound:
        return "the earlier commit lost evidence"
    return "not comparable with the earlier commit"


def _why_it_moved(lanes: Sequence[LaneDigest]) -> Section:
    ledgers = {lane.lane: lane.changes.ledger for lane in lanes if lane.changes and lane.report.has_figure}
    if not ledgers:
        return Section("Why it moved", ["Not known: no lane could be compared with an earlier commit. See the notes."])
    table = [
        ["Gaps", *ledgers],
        ["Before", *(f"{ledger.opening:,}" for ledger in ledgers.values())],
        *_cause_rows(list(ledgers.values())),
        ["Now", *(f"{ledger.closing:,}" for ledger in ledgers.values())],
    ]
    shifts = [f"{shift.text}." for ledger in ledgers.values() for shift in ledger.shifts]
    totals = _by_sentence((lane, sentence) for lane, ledger in ledgers.items() for sentence in _total_moved(ledger))
    return Section("Why it moved", table=table, items=sentence_items([*shifts, *totals]))


def _cause_rows(ledgers: Sequence[Ledger]) -> Iterator[list[str]]:
    """A row for each cause that any lane has, and a column for each lane."""
    counts: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0] * len(ledgers))
    for column, ledger in enumerate(ledgers):
        for entry in ledger.entries:
            kind = "Neither" if entry.cause in UNCERTAIN_CAUSES else "Opened" if entry.count > 0 else "Closed"
            counts[kind, entry.cause][column] += entry.count
    for kind, cause in product(("Opened", "Closed", "Neither"), CAUSES):
        if (kind, cause) in counts:
            yield [f"{kind}: {CAUSES[cause]}", *(f"{count:+,}" if count else "" for count in counts[kind, cause])]


def _total_moved(ledger: Ledger) -> Iterator[str]:
    """AGREE % also moves when CUDA gains or loses tests."""
    if ledger.move and abs(points := ledger.denominator_points or 0) >= 0.005:
        totals = f"from {ledger.opening_total:,} to {ledger.closing_total:,}"
        yield f"CUDA's tests went {totals}, which is worth {points:+.2f} points."


def _by_sentence(said: Iterable[tuple[str, str]]) -> list[str]:
    """What holds for several lanes is said once."""
    lanes = defaultdict(list)
    for lane, sentence in said:
        lanes[sentence].append(lane)
    return [f"{', '.join(own)}: {sentence}" for sentence, own in lanes.items()]
