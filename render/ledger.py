"""The document of a ledger."""

from __future__ import annotations

from collections.abc import Sequence

from parity.queries.connection import Row
from parity.questions.figures import Figures, is_firm
from parity.questions.ledger import Ledger
from parity.render import headline
from parity.render.document import Alert, Block, Document, Items, Paragraph, Section, Table, csv_of

_READABLE = ("cause", "gaps", "AGREE", "meaning")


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
    """Both columns of figures add up to the last line."""
    totals = f"tests with a CUDA verdict: {ledger.opening_total:,} → {ledger.closing_total:,}"
    lines = [
        ("opening", ledger.opening, ledger.opening_agree_pct, f"at {ledger.a}"),
        *((entry.cause, entry.count, entry.points, entry.meaning) for entry in ledger.entries),
        ("denominator", None, ledger.denominator_points, totals),
        ("closing", ledger.closing, ledger.closing_agree_pct, f"at {ledger.b}"),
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
    """With a third decimal, so that the points add up."""
    if is_firm(figures.sound, figures.agree_range):
        return f"{figures.agree_pct:.3f}%"
    return headline.percent_text(figures.agree_pct, figures.agree_range, figures.sound) or "no results"
