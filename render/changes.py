"""The documents of what changed between two sides: a diff's tests, and a ledger's causes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter

from parity.core.identity import TEST, key_of, node_id
from parity.core.words import CUDA, Change
from parity.queries.connection import Row
from parity.questions.diff import COLUMNS, NEW_GAP, NEWLY_XFAILED, Diff, Pair
from parity.questions.figures import Figures, is_firm
from parity.questions.ledger import Ledger
from parity.render.document import Alert, Block, Cell, Document, Items, Paragraph, Section, Table, Tone, csv_of
from parity.render.failures import each_cause_first, opening
from parity.render.wording import heading, percent_text

_OTHER_FAILURES = "other failures"  # of a PR: those that did not regress
_ORDER = tuple(dict.fromkeys((Change.REGRESSED, _OTHER_FAILURES, NEW_GAP, NEWLY_XFAILED, *Change)))
_FAILURES = (Change.REGRESSED, _OTHER_FAILURES)
# One lane does not come after another, so their differences need words that do not speak of time.
_BETWEEN_LANES = {
    Change.REGRESSED: "failing only on {b}",
    Change.NEWLY_SKIPPED: "skipped only on {b}",
    Change.REMOVED: "missing on {b}",
    Change.FIXED: "failing only on {a}",
    Change.UNSKIPPED: "skipped only on {a}",
    Change.ADDED: "missing on {a}",
    Change.CHANGED: "with another difference",
    NEW_GAP: "gaps only on {b}",
    NEWLY_XFAILED: "xfailed only on {b}",
}
_SHOWN: dict[str, int] = {Change.REGRESSED: 60, Change.UNKNOWN: 5}  # tests of each kind in a terminal
_USUALLY_SHOWN = 15
_COLUMNS = ("lane", "config", "test", "status", "message")
_READABLE = ("cause", "gaps", "AGREE", "meaning")


def diff_document(diff: Diff) -> Document:
    compared = _compared(diff)
    return Document(
        "Diff",
        _layout(diff, compared),
        json=diff.summary | {"changes": diff.changes},
        csv=csv_of(diff.changes, COLUMNS),
        context=["; ".join(compared)],
        notices=diff.notices,
    )


def _layout(diff: Diff, compared: list[str]) -> Iterator[Block]:
    yield Items([*compared, *diff.notes], limit=None)
    if not diff.complete:
        yield Alert([notice.text for notice in diff.notices if notice.incomplete], "This diff is incomplete.", limit=3)
    yield from (Paragraph(line, Tone.STRONG) for line in _counts(diff))
    yield from opening(diff.red, diff.after["sha"])
    yield from _sections(diff)


def _between_lanes(pair: Pair) -> bool:
    return pair.a.lane != pair.b.lane


def _name(pair: Pair) -> str:
    return f"{pair.a.lane} vs {pair.b.lane}" if _between_lanes(pair) else pair.name


def change_words(kind: str, pair: Pair) -> str:
    """Returns what people are told a change is called: its own name, except between two lanes."""
    return _BETWEEN_LANES.get(kind, kind).format(a=pair.a.lane, b=pair.b.lane) if _between_lanes(pair) else kind


def _compared(diff: Diff) -> list[str]:
    """Returns a labelled heading for each of the two commits."""
    labels = ["before", "after"]
    if any(map(_between_lanes, diff.pairs)):
        sides = zip(*((pair.a, pair.b) for pair in diff.pairs), strict=True)
        labels = [", ".join(dict.fromkeys(str(side.lane) for side in own)) for own in sides]
    return [f"{labels[0]}: {heading(diff.before)}", f"{labels[1]}: {heading(diff.after)}"]


def _counts(diff: Diff) -> Iterator[str]:
    for pair in (pair for pair in diff.pairs if pair.configs):
        counts = Counter(_kinds(diff, pair))
        parts = [f"{counts[kind]:,} {change_words(kind, pair)}" for kind in _ORDER if counts[kind]]
        gaps = sum(row["lane"] == pair.b.lane for row in diff.new_gaps or ())
        apart = f". Listed apart: {gaps:,} {change_words(NEW_GAP, pair)}" if gaps else ""
        yield f"{_name(pair)}: {', '.join(parts) or 'no test differs'}{apart}"


def _kinds(diff: Diff, pair: Pair) -> list[str]:
    """Returns the kind of each of the pair's changes. Tests that are newly xfailed stand apart from the other `changed` ones."""
    newly_xfailed = {(row["lane_b"], key_of(row)) for row in diff.newly_xfailed}
    return [NEWLY_XFAILED if (pair.b.lane, key_of(row)) in newly_xfailed else row["change"] for row in pair.changes]


def _sections(diff: Diff) -> Iterator[Section]:
    found: dict[tuple[str, str], list[list[Cell]]] = {}
    for pair in sorted(diff.pairs, key=lambda pair: pair.b.lane == CUDA):
        for kind, row, status, message in _tests(diff, pair):
            line: list[Cell] = [_name(pair), row["config"], node_id(row), status, message]
            found.setdefault((kind, change_words(kind, pair)), []).append(line)
    first = {*_FAILURES, *diff.tripped}
    for kind, title in sorted(found, key=lambda key: (key[0] not in first, _ORDER.index(key[0]))):
        table = Table(found[kind, title], _COLUMNS, limit=_SHOWN.get(kind, _USUALLY_SHOWN), noun="test")
        yield Section(f"{title} ({len(table.rows):,})", [table], Tone.BAD if kind in _FAILURES else Tone.STRONG)


def _tests(diff: Diff, pair: Pair) -> Iterator[tuple[str, Row, str, str | None]]:
    """Yields each test to list: its section, its row, its status in words, and its message."""
    failures = {key_of(row): row for row in diff.failures or () if row["lane"] == pair.b.lane}
    on_cuda_too = {key for key, failure in failures.items() if failure["fails_on_cuda"]}
    new_gaps = {key_of(row): row for row in diff.new_gaps or () if row["lane"] == pair.b.lane}
    kinds = dict(zip(map(key_of, pair.changes), _kinds(diff, pair), strict=True))
    regressed = [row for row in pair.changes if row["change"] == Change.REGRESSED]  # which come first
    ordered = [*each_cause_first(regressed, diff.red), *pair.changes[len(regressed) :]]
    changes = ((kinds[key_of(row)], row) for row in ordered)
    for kind, row in sorted(changes, key=lambda change: key_of(change[1]) in on_cuda_too):
        if key_of(row) in new_gaps and kind not in diff.tripped:  # it is listed as a new gap
            continue
        status = _statuses(pair, row)
        if row["old_test_name"]:
            status += f", was {node_id({key: row[f'old_{key}'] for key in TEST[1:]})}"
        if kind == Change.REGRESSED and (failure := failures.pop(key_of(row), None)):
            status += _also_on(failure)
        yield kind, row, status, row["message_b"] or (row["message_a"] if _between_lanes(pair) else None)
    for row in sorted(each_cause_first(failures.values(), diff.red), key=itemgetter("fails_on_cuda", "fails_on_base")):
        yield _OTHER_FAILURES, row, row["status"] + _also_on(row), row["message"]
    changed = {key_of(row): _statuses(pair, row) for row in pair.changes if key_of(row) in new_gaps}
    for key, row in new_gaps.items():
        yield NEW_GAP, row, changed.get(key) or row["status"], row["message"]


def _statuses(pair: Pair, row: Row) -> str:
    return f"{row['status_a']} {'vs' if _between_lanes(pair) else '→'} {row['status_b']}"


def _also_on(failure: Row) -> str:
    places = [name for name, column in (("CUDA", "fails_on_cuda"), ("the base", "fails_on_base")) if failure[column]]
    return f", also on {' and '.join(places)}" if places else ""


def ledger_document(ledger: Ledger, causes: Sequence[str], by: str | None) -> Document:
    """Returns the ledger. `by` drills down into `causes` (default: all)."""
    entries, details = ledger.answer(), ledger.answer(causes, by) if by else None
    title, shifts = f"Gaps: {ledger.a} → {ledger.b} ({', '.join(ledger.configs)})", [s.text for s in ledger.shifts]
    blocks: list[Block] = [Paragraph(f"AGREE is {ledger.move}")] if ledger.move else []
    if not ledger.summary["complete"]:
        blocks.append(Alert([], "Incomplete: some evidence was lost, and the tests that it covers are not counted."))
    blocks += [Items(shifts, limit=None), Table.of(_readable(ledger), _READABLE)]
    if details:
        blocks.append(Section(f"By {by}", [Table.of(details, details.columns)]))
    largest = max(ledger.entries, key=lambda entry: abs(entry.count), default=None)
    return Document(
        title,
        blocks,
        json=ledger.summary | {"entries": entries} | ({"details": details} if by else {}),
        csv=csv_of(_lines(ledger), entries.columns) if details is None else csv_of(details, details.columns),
        context=[title, *shifts],
        notes=[f"no gap opened or closed{' for that cause' if causes else ''}"] if by and not details else [],
        notices=ledger.notices,
        next_step=f"add --cause {largest.cause}, and --by file, message or test" if largest and not by else "",
    )


def _lines(ledger: Ledger) -> list[Row]:
    """Returns the ledger's lines. Both columns of figures add up to the last."""
    totals = f"tests with a CUDA verdict: {ledger.before.base_total:,} → {ledger.after.base_total:,}"
    lines = [
        ("opening", ledger.before.gaps, ledger.before.agree_pct, f"at {ledger.a}"),
        *((entry.cause, entry.count, entry.points, entry.meaning) for entry in ledger.entries),
        ("denominator", None, ledger.denominator_points, totals),
        ("closing", ledger.after.gaps, ledger.after.agree_pct, f"at {ledger.b}"),
    ]
    return [dict(zip(("cause", "count", "points", "meaning"), line, strict=True)) for line in lines]


def _readable(ledger: Ledger) -> list[Row]:
    ends = {"opening": ledger.before, "closing": ledger.after}
    found = []
    for line in _lines(ledger):
        if end := ends.get(line["cause"]):
            gaps, agree = f"{line['count']:,}", _agree(end)
        else:
            gaps = "" if line["count"] is None else f"{line['count']:+,}"
            agree = f"{line['points']:+.3f} " if ledger.sound and line["points"] is not None else ""
        found.append(line | {"gaps": gaps.rjust(7), "AGREE": agree.rjust(8)})
    return found


def _agree(figures: Figures) -> str:
    """Returns AGREE % with a third decimal, so that the points add up."""
    if is_firm(figures.sound, figures.agree_range):
        return f"{figures.agree_pct:.3f}%"
    return percent_text(figures.agree_pct, figures.agree_range, figures.sound) or "no results"
