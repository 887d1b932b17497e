"""The documents of what changed between two sides: a diff's tests, and a ledger's causes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter

from parity.core.identity import TEST, key_of, node_id
from parity.core.words import CUDA, Change
from parity.queries.connection import Row
from parity.questions.answers import rows_by
from parity.questions.diff import COLUMNS, NEW_GAP, NEWLY_XFAILED, Diff, Pair, kind_of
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
MOST_SHOWN = 60
_SHOWN: dict[str, int] = {Change.REGRESSED: MOST_SHOWN, Change.UNKNOWN: 5}  # tests of each kind in a terminal
_USUALLY_SHOWN = 15
_COLUMNS = ("lane", "config", "test", "status", "message")
_READABLE = ("cause", "gaps", "AGREE", "meaning")


def diff_document(diff: Diff) -> Document:
    compared, changes = _compared(diff), diff.changes
    return Document(
        "Diff",
        _layout(diff, compared),
        json=diff.summary | {"changes": changes},
        csv=csv_of(changes, COLUMNS),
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
        counts = Counter(map(kind_of, pair.changes))
        parts = [f"{counts[kind]:,} {change_words(kind, pair)}" for kind in _ORDER if counts[kind]]
        gaps = sum(row["lane"] == pair.b.lane for row in diff.new_gaps or ())
        apart = f". Listed apart: {gaps:,} {change_words(NEW_GAP, pair)}" if gaps else ""
        yield f"{_name(pair)}: {', '.join(parts) or 'no test differs'}{apart}"


def _sections(diff: Diff) -> Iterator[Section]:
    tables: dict[tuple[str, str], list[list[Cell]]] = defaultdict(list)
    totals = Counter[tuple[str, str]]()
    for pair in sorted(diff.pairs, key=lambda pair: pair.b.lane == CUDA):
        for kind, tests, in_words in _tests(diff, pair):
            key = kind, change_words(kind, pair)
            totals[key] += len(tests)
            shown = tests[: diff.top and _SHOWN.get(kind, _USUALLY_SHOWN)]
            tables[key] += ([_name(pair), row["config"], node_id(row), *in_words(row)] for row in shown)
    first = {*_FAILURES, *diff.tripped}
    for key in sorted(+totals, key=lambda key: (key[0] not in first, _ORDER.index(key[0]))):
        kind, title = key
        table = Table(tables[key], _COLUMNS, limit=_SHOWN.get(kind, _USUALLY_SHOWN), noun="test", total=totals[key])
        yield Section(f"{title} ({totals[key]:,})", [table], Tone.BAD if kind in _FAILURES else Tone.STRONG)


def _tests(diff: Diff, pair: Pair) -> Iterator[tuple[str, Sequence[Row], Callable[[Row], tuple[str, str | None]]]]:
    """Yields each section's kind, its tests in order, and what gives a test's status in words and its message."""
    failures = {key_of(row): row for row in diff.failures or () if row["lane"] == pair.b.lane}
    on_cuda_too = {key for key, failure in failures.items() if failure["fails_on_cuda"]}
    new_gaps = {key_of(row): row for row in diff.new_gaps or () if row["lane"] == pair.b.lane}

    def of_a_change(row: Row) -> tuple[str, str | None]:
        status = _statuses(pair, row)
        if row["old_test_name"]:
            status += f", was {node_id({key: row[f'old_{key}'] for key in TEST[1:]})}"
        if row["change"] == Change.REGRESSED and (failure := failures.get(key_of(row))):
            status += _also_on(failure)
        return status, row["message_b"] or (row["message_a"] if _between_lanes(pair) else None)

    by_kind, tripped = rows_by(pair.changes, kind_of), diff.tripped
    by_kind[Change.REGRESSED] = list(each_cause_first(by_kind[Change.REGRESSED], diff.red))
    for kind, tests in by_kind.items():
        if new_gaps and kind not in tripped:  # those are listed as new gaps
            tests = [row for row in tests if key_of(row) not in new_gaps]
        yield kind, sorted(tests, key=lambda row: key_of(row) in on_cuda_too) if on_cuda_too else tests, of_a_change
    regressed = set(map(key_of, by_kind[Change.REGRESSED]))
    others = each_cause_first((row for key, row in failures.items() if key not in regressed), diff.red)
    others = sorted(others, key=itemgetter("fails_on_cuda", "fails_on_base"))
    yield _OTHER_FAILURES, others, lambda row: (row["status"] + _also_on(row), row["message"])
    changed = {key_of(row): _statuses(pair, row) for row in pair.changes if new_gaps and key_of(row) in new_gaps}
    yield NEW_GAP, list(new_gaps.values()), lambda row: (changed.get(key_of(row)) or row["status"], row["message"])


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
