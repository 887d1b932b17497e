"""Print a ledger."""

from __future__ import annotations

from collections.abc import Sequence

from parity import terminal
from parity.queries.connection import Row
from parity.queries.figures import Figures, is_firm
from parity.queries.ledger import Ledger
from parity.reports import formats, headline
from parity.reports.formats import Format

_READABLE = ("cause", "gaps", "AGREE", "meaning")


def print_ledger(ledger: Ledger, format: Format, causes: Sequence[str], by: str | None) -> None:
    """`by` drills down into `causes` (default: all)."""
    details = ledger.answer(causes, by) if by else None
    title = f"{ledger.a} → {ledger.b} ({', '.join(ledger.configs)})"
    move = f"AGREE is {ledger.move}" if ledger.move else ""
    if format == Format.JSON:
        formats.print_json(ledger.summary | {"entries": ledger.answer()} | ({"details": details} if by else {}))
    elif format == Format.CSV:
        for line in (title, *(shift.text for shift in ledger.shifts)):
            terminal.note(line)
        if details is None:
            formats.show(_lines(ledger), ledger.answer().columns, format)
        else:
            formats.show(details, details.columns, format)
    elif format == Format.MARKDOWN:
        incomplete = "**Incomplete:** some evidence was lost, and the tests that it covers are not counted."
        parts = [
            f"## Gaps: {formats.markdown_text(title)}",
            formats.markdown_text(move),
            "" if ledger.summary["complete"] else incomplete,
            "\n".join(f"- {formats.markdown_text(shift.text)}" for shift in ledger.shifts),
            formats.markdown_table(_readable(ledger), _READABLE),
            formats.markdown_table(details, details.columns) if details else "",
        ]
        print("\n\n".join(filter(None, parts)))
    else:
        print(terminal.coloured(terminal.one_line(title), "bold"))
        if move:
            print(terminal.one_line(move))
        for shift in ledger.shifts:
            print(terminal.coloured(terminal.one_line(f"! {shift.text}"), "yellow"))
        formats.print_table(_readable(ledger), _READABLE)
        if details:
            print()
            formats.print_table(details, [column for column in details.columns if not column.startswith("other_")])
        elif by:
            terminal.note(f"no gap opened or closed{' for that cause' if causes else ''}")
        elif ledger.entries:
            largest = max(ledger.entries, key=lambda entry: abs(entry.count))
            terminal.say(f"add --cause {largest.cause}, and --by file, message or test", "next", "dim")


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
