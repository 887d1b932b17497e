"""A digest as a document: each lane's score and trend, then the lists of gaps, failures and owners."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import product

from parity.core.identity import TEST, key_of
from parity.core.words import HEADLINE_CONFIGS, PASSED, RED, UNKNOWN, plural, short
from parity.queries.connection import Row
from parity.questions.answers import Answer
from parity.questions.ledger import CAUSES, Ledger
from parity.questions.notices import NoticeKind
from parity.questions.report.digest import UNCERTAIN_CAUSES, Digest, LaneDigest
from parity.questions.report.digest_rows import answer_of, count_tests, is_its_own
from parity.questions.report.lane_reports import by_sentence, untested_lines
from parity.render.document import (
    Alert,
    Block,
    Chart,
    Document,
    Item,
    Items,
    Paragraph,
    Score,
    Scores,
    Section,
    Sections,
    Table,
    Tone,
)
from parity.render.failures import each_cause_first, failure_item, opening, totals_text
from parity.render.report import NOT_KNOWN, headline_text
from parity.render.wording import clipped, first_line, heading

# A GitHub comment holds 65,536 characters, and a workflow may add lines of its own. Gmail cuts a mail at 102 KB.
MAX_BYTES = {"markdown": 60_000, "html": 90_000}
_SHOWN = 10  # entries of a list
_OWNERS_NAMED = 3  # on the first screen
_GROUPS_OF_AN_OWNER, _GROUPS_OF_ALL_OWNERS = 5, 60
_LONGEST_NAME = 300
_LONGEST_MESSAGE = 140
_LONGEST_SENTENCE = 600
_NAMES_SHOWN = 2
_WIDTH, _HEIGHT = 200, 48
_MARGIN = 5
_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 12
_LEAST_SPAN = 0.1  # points of AGREE %, so that a few tests do not look like a cliff


def document_of(digest: Digest, answer: Answer | None = None) -> Document:
    """Return the digest's document. `answer` is the digest's own, if it has been worked out already."""
    answer, day = answer or answer_of(digest), _day_of(digest.report.commit["committed_at"])
    title = f"ROCm parity digest, {day}" if day else "ROCm parity digest"
    layout = _Layout(digest, answer).blocks()
    return Document(title, layout, json={"lanes": answer} | answer.summary, notices=digest.notices, is_brief=True)


class _Layout:
    def __init__(self, digest: Digest, answer: Answer) -> None:
        self._digest, self._answer, self._lists = digest, answer, answer.summary
        self._sha = shlex.quote(short(digest.report.sha))
        self._is_compared = any(lane.ledger for lane in digest.lanes)
        self._passed_over = [notice.text for notice in digest.notices if notice.kind == NoticeKind.PASSED_OVER]

    def blocks(self) -> Iterator[Block]:
        digest = self._digest
        yield Paragraph(clipped(f"{digest.report.repo} at {heading(digest.report.commit)}", _LONGEST_NAME), Tone.QUIET)
        yield from (Alert([], warning) for warning in (digest.stale, self._warning()) if warning)
        yield Items(list(self._attention()), limit=None)
        yield Scores.of_lanes([_score(lane, row, digest) for lane, row in zip(digest.lanes, self._answer, strict=True)])
        yield from opening(digest.report.red, digest.report.sha)
        yield _why_it_moved(digest.lanes)
        if self._is_compared:
            yield from map(self._moved_gaps, ("opened", "closed"))
        yield from (self._failures(), self._overdue(), self._owners(), self._lost_evidence())
        yield Section("Notes", [_listed(_sentences(self._notes()))])

    def _item(self, group: Row, *facts: str) -> Item:
        """Return a group of gaps, with its commonest message."""
        message, *others = (group["by"] != "message" and group["messages"]) or [""]
        example = _first_line(message) + (f" (and {plural(len(others), 'other message')})" if others else "")
        lanes = (lane if tests == group["tests"] else f"{lane} ({tests:,})" for lane, tests in group["lanes"].items())
        files = "" if group["by"] in ("site", "file") else f"in {_names(group['files'], counted=False)}"
        where = [files, f"on {', '.join(lanes)}" if len(self._digest.lanes) > 1 else ""]
        details = [example, " · ".join(filter(None, (*facts, *where)))]
        return Item(_label(group), f"{group['tests']:,}", details, group["url"], group["by"] == "site")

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
        """Yield the lines for someone who reads no further."""
        if (red := self._digest.report.red) and self._digest.report.red_is_newer:
            yield f"The newer {short(red[0]['sha'])} is red: {totals_text(red)}."
        elif failures := self._lists["failures"]:
            new = sum(failure["new"] for failure in failures)
            yield f"{plural(len(failures), 'failure')} only on ROCm{f', {new:,} new in this period' if new else ''}."
        for verb in ("opened", "closed"):
            for group in self._lists[f"{verb}_groups"][:1]:
                yield f"Largest group of gaps {verb}: {_group_in_brief(group)}."
        if reviews := self._lists["overdue"]:
            oldest = f"{_day_of(reviews[0]['review_by'])}, {_owners_of(reviews[0])}"
            yield f"{plural(len(reviews), 'review')} overdue, the oldest since {oldest}."
        tests = {owner["assignee"]: owner["tests"] for owner in self._lists["owners"] if owner["tests"]}
        unowned = tests.pop(None, 0)
        if tests:
            yield f"Most gaps are assigned to {_names(tests, most=_OWNERS_NAMED)}."
        if unowned:
            yield f"No assignee yet: {plural(unowned, 'test')} with a gap."

    def _moved_gaps(self, verb: str) -> Section:
        items = []
        for group in self._lists[f"{verb}_groups"]:
            causes = {CAUSES[cause]: tests for cause, tests in group["causes"].items()}
            items.append(self._item(group, _names(causes, "; "), _owners_of(group)))
        return Section(f"Gaps that {verb}", [_listed(items)])

    def _failures(self) -> Section:
        by_cause = each_cause_first(self._lists["failures"], self._digest.report.red)
        items = [
            _failure_item(failure) for failure in sorted(by_cause, key=lambda failure: not failure["new"])[:_SHOWN]
        ]
        nothing = "None found, but lost evidence may hide some." if self._warning() else "None."
        blocks = [_listed(items, f"parity report {self._sha}", nothing, len(by_cause))]
        failures = [row for lane in self._digest.lanes for row in lane.failures if not is_its_own(row)]
        for statuses, which in ((RED, "that CUDA has too"), ((UNKNOWN, None), "for which CUDA has no result")):
            if others := {
                key_of(dict(zip(TEST, each.test, strict=True))) for each in failures if each.cuda_status in statuses
            }:
                blocks.append(Paragraph(f"Not listed: {plural(len(others), 'failure')} {which}."))
        return Section("Failures that only ROCm has", blocks)

    def _overdue(self) -> Section:
        items = []
        for review in self._lists["overdue"]:
            due = f"due {_day_of(review['review_by'])}"
            items.append(self._item(review, due, _owners_of(review), review["state"], _names(review["tickets"])))
        return Section("Overdue reviews", [_listed(items, f"parity gaps {self._sha} --overdue")])

    def _owners(self) -> Section:
        owners, parts = self._lists["owners"], []
        for owner in owners:
            states = ", ".join(f"{tests:,} {state}" for state, tests in owner["states"].items() if tests)
            text = f"{plural(owner['tests'], 'test')} with a gap{f': {states}' if states else ''}."
            if self._is_compared:
                text += f" In this period, {owner['opened']:,} opened and {owner['closed']:,} closed."
            if owner["overdue"]:
                text += f" {owner['overdue']:,} overdue for review."
            items = [self._item(group, _names(group["states"]), _names(group["tickets"])) for group in owner["groups"]]
            name = clipped(owner["assignee"] or "", _LONGEST_NAME)
            command = f"parity gaps {self._sha} --assignee {shlex.quote(name)}"
            # Shorter lists leave room for every owner.
            limit = min(_GROUPS_OF_AN_OWNER, _GROUPS_OF_ALL_OWNERS // len(owners))
            groups = Items(items if limit else [], limit=limit, see_all=command)
            parts.append(Section(name or "No assignee", [Paragraph(text), groups]))
        nothing = "No gaps found, but lost evidence may hide some." if self._warning() else "No gaps."
        text = "Each test counts once, however many lanes have the gap." if parts else nothing
        command = f"parity gaps {self._sha} --by assignee"
        return Section("Assignees", [Paragraph(text), Sections(parts, limit=None, noun="assignee", see_all=command)])

    def _lost_evidence(self) -> Section:
        lines = [*self._digest.lost, *self._passed_over]
        for lane in self._digest.lanes:
            if unsound := lane.soundness.count(False):
                commits = f"{unsound:,} of its {plural(len(lane.soundness), 'commit')} in this period"
                lines.append(f"{lane.lane} lost too much to have a figure on {commits}. The trend leaves those out.")
        return Section("Lost evidence", [_listed(_sentences(lines), f"parity losses {self._sha}")])

    def _notes(self) -> Iterator[str]:
        yield from (note for note in self._lists["notes"] if note not in self._passed_over)
        yield from by_sentence((lane.lane, note) for lane in self._digest.lanes for note in self._notes_on(lane))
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
        if lane.ledger and (compared := lane.ledger.configs) != configs:
            yield f"the move, opened and closed cover only {' and '.join(compared)}, which both commits have."
        if apart := count_tests(lane.gaps) - count_tests(lane.headline_gaps):
            yield f"not counted here: {plural(apart, 'gap')} in configs outside the headline."


def _listed(
    items: Sequence[Item | str], see_all: str = "--format json", nothing: str = "None.", total: int | None = None
) -> Block:
    return Items(items, limit=_SHOWN, see_all=see_all, total=total) if items else Paragraph(nothing)


def _day_of(time: str | None) -> str:
    """Return a time's day, such as 7 Dec 2026."""
    return f"{datetime.fromisoformat(time):%d %b %Y}".lstrip("0") if time else ""


def _dated(commit: Row) -> str:
    return short(commit["sha"]) + (f" of {_day_of(commit['committed_at'])}" if commit["committed_at"] else "")


def _score(lane: LaneDigest, row: Row, digest: Digest) -> Score:
    figures = {
        key.removesuffix("_gaps").capitalize(): NOT_KNOWN if row[key] is None else f"{row[key]:,}"
        for key in ("gaps", "actionable_gaps", "opened", "closed", "failed")
    }
    if row["failed_in_logs"]:
        figures["Failed"] += f" + {row['failed_in_logs']:,} in logs"
    figures["Passes vs CUDA"] = NOT_KNOWN if row["passed_pct_of_cuda"] is None else f"{row['passed_pct_of_cuda']:.1f}%"
    as_of = "" if row["sha"] == digest.report.sha else f"as of {_day_of(lane.commit['committed_at'])}"
    direction, chart = lane.move.direction if lane.move else None, _chart_of(lane.trend, row["since_sha"])
    return Score(lane.lane, as_of, headline_text(lane.report), _move(lane), direction, figures, chart)


def _move(lane: LaneDigest) -> str:
    """Return the lane's move, or why it has none."""
    if lane.move:
        return f"{lane.move.change} in {lane.move.period}"
    if not lane.report.overall.sound:
        return "evidence was lost"
    if not lane.before:
        return "no earlier commit"
    if lane.commit["kind"] == "pr":
        return "a PR may run part of the suite"
    if lane.ledger and not lane.ledger.before.sound:
        return "the earlier commit lost evidence"
    return "not comparable with the earlier commit"


def _why_it_moved(lanes: Sequence[LaneDigest]) -> Section:
    ledgers = {lane.lane: lane.ledger for lane in lanes if lane.ledger}
    if not ledgers:
        text = "Not known: no lane could be compared with an earlier commit. See the notes."
        return Section("Why it moved", [Paragraph(text)])
    rows = [
        ["Before", *(f"{ledger.before.gaps:,}" for ledger in ledgers.values())],
        *_cause_rows(list(ledgers.values())),
        ["Now", *(f"{ledger.after.gaps:,}" for ledger in ledgers.values())],
    ]
    shifts = [f"{shift.text}." for ledger in ledgers.values() for shift in ledger.shifts]
    totals = by_sentence((lane, sentence) for lane, ledger in ledgers.items() for sentence in _total_moved(ledger))
    table = Table(rows, ["Gaps", *ledgers], limit=None, figures_from=1)
    return Section(
        "Why it moved", [table, Items(_sentences([*shifts, *totals]), limit=_SHOWN, see_all="--format json")]
    )


def _cause_rows(ledgers: Sequence[Ledger]) -> Iterator[list[str]]:
    """Yield a row for each cause that any lane has, with a column for each lane."""
    counts: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0] * len(ledgers))
    for column, ledger in enumerate(ledgers):
        for entry in ledger.entries:
            kind = "Neither" if entry.cause in UNCERTAIN_CAUSES else "Opened" if entry.count > 0 else "Closed"
            counts[kind, entry.cause][column] += entry.count
    for kind, cause in product(("Opened", "Closed", "Neither"), CAUSES):
        if (kind, cause) in counts:
            yield [f"{kind}: {CAUSES[cause]}", *(f"{count:+,}" if count else "" for count in counts[kind, cause])]


def _total_moved(ledger: Ledger) -> Iterator[str]:
    """Yield a sentence if AGREE % moved because CUDA gained or lost tests."""
    if ledger.move and abs(points := ledger.denominator_points or 0) >= 0.005:
        totals = f"from {ledger.before.base_total:,} to {ledger.after.base_total:,}"
        yield f"CUDA's tests went {totals}, which is worth {points:+.2f} points."


def _group_in_brief(group: Row) -> str:
    """Return a group's size, its site or else its message, and its owners."""
    message = next((_first_line(message) for message in group["messages"]), "")
    what = f"at {_label(group)}" if group["by"] == "site" else f"in {_names(group['files'], counted=False)}"
    said = f' ("{message}")' if message and group["by"] != "site" else ""
    return f"{plural(group['tests'], 'test')} {what}{said}, {_owners_of(group)}"


def _failure_item(failure: Row) -> Item:
    on_cuda = "" if failure["cuda_status"] in (PASSED, None) else f"; {failure['cuda_status']} on CUDA"
    where = f"on {', '.join(failure['lanes'])}{on_cuda}"
    item = failure_item(failure, "new" if failure["new"] else "", _first_line(failure["message"] or ""), where)
    return item._replace(title=clipped(item.title, _LONGEST_NAME))


def _sentences(lines: Iterable[str]) -> list[str]:
    return [clipped(line, _LONGEST_SENTENCE) for line in dict.fromkeys(lines)]


def _owners_of(group: Row) -> str:
    """Return who owns a group, with counts if they do not own the whole group."""
    owners = group["assignees"]
    if not owners:
        return "no assignee"
    rest = group["tests"] - sum(owners.values())
    return f"assigned to {_names(owners | {'nobody': rest} if rest > 0 else owners)}"


def _names(counts: Mapping[str, int], separator: str = ", ", counted: bool = True, most: int = _NAMES_SHOWN) -> str:
    """Return the first few names, with their counts if there are several."""
    shown = [
        clipped(name, _LONGEST_MESSAGE) + (f" ({tests:,})" if counted and len(counts) > 1 else "")
        for name, tests in list(counts.items())[:most]
    ]
    return separator.join(shown) + (f" and {len(counts) - len(shown):,} more" if len(counts) > len(shown) else "")


def _label(group: Row) -> str:
    return clipped(f"no reason known, in {group['label']}" if group["by"] == "file" else group["label"], _LONGEST_NAME)


def _first_line(text: str) -> str:
    return clipped(first_line(text), _LONGEST_MESSAGE)


def _chart_of(trend: Sequence[Row], since_sha: str | None) -> Chart | None:
    if not trend:
        return None
    values = [point["agree_min_pct"] for point in trend] + [point["agree_max_pct"] for point in trend]
    times = [datetime.fromisoformat(point["committed_at"]) for point in trend if point["committed_at"]]
    is_dated = len(times) == len(trend)  # imports are not, and are spaced evenly
    across = _shares([time.timestamp() for time in times] if is_dated else range(len(trend)), 1)
    heights, count = _shares(values, _LEAST_SPAN), len(trend)
    down = [round(_HEIGHT - _MARGIN - y * (_HEIGHT - 2 * _MARGIN), 1) for y in heights]
    places = [(round(_MARGIN + x * (_WIDTH - 2 * _MARGIN), 1), y) for x, y in zip(across, down[:count], strict=True)]
    start = next((x for (x, _), point in zip(places, trend, strict=True) if point["sha"] == since_sha), places[-1][0])
    caption = ["one commit so far" if len(trend) == 1 else f"low {min(values):.2f}, high {max(values):.2f}"]
    if is_dated and len(trend) > 1:
        caption.append(f"since {times[0].day} {times[0]:%b}")
    return Chart(places, down[count:], start, caption, _bars(heights[:count]), (_WIDTH, _HEIGHT))


def _shares(values: Sequence[float], least_span: float) -> list[float]:
    """Return each value's place from 0 to 1. Values that barely differ stay near the middle."""
    middle, span = (min(values) + max(values)) / 2, max(max(values) - min(values), least_span)
    return [0.5 + (value - middle) / span for value in values]


def _bars(heights: Sequence[float]) -> str:
    if (count := min(len(heights), _MOST_BARS)) < 2:
        return ""
    sample = (heights[round(place * (len(heights) - 1) / (count - 1))] for place in range(count))
    return "".join(_BARS[round(height * (len(_BARS) - 1))] for height in sample)
