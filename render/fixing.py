"""The documents of sites, of what to fix and of what to unskip."""

from __future__ import annotations

from dataclasses import replace

from parity.core import terminal
from parity.core.words import plural
from parity.questions.answers import Answer
from parity.render.document import Document, Paragraph, Section, Table
from parity.render.headline import heading
from parity.render.layouts import lanes_document, rows_document

_NO_CANDIDATE = (
    "no skipped test is known to pass on another ROCm lane, in a rerun_disabled_tests job or in a trial. "
    "CI never runs a test that every ROCm lane skips, so try those with: parity unskip --source DIR --run 3"
)


def fixes_document(answer: Answer) -> Document:
    brief = "tests agree_points gpu_minutes files label" + " text" * any(row["text"] for row in answer)
    return lanes_document(answer, brief, "no gap falls in such a group")


def candidates_document(answer: Answer) -> Document:
    site = "site" if any(row["site"] for row in answer) else ""
    brief = f"config test_file test_class test_name evidence fails_on {site} message"
    step = "lift their skips and run them with: parity unskip --source DIR --run 3 --patch FILE"
    return lanes_document(answer, brief, _NO_CANDIDATE, next_step=step if answer else "")


def print_commands(answer: Answer) -> None:
    """A shell script. Names are quoted, and control characters are replaced, so none can start a command."""
    terminal.note(heading(answer.commit or {}))
    for command in dict.fromkeys(row["command"] for row in answer):
        print(terminal.one_line(command))
    terminal.note(
        "each test skips until its skip is lifted. For that, run: parity unskip --source DIR --patch FILE"
        if answer
        else _NO_CANDIDATE
    )


def sites_document(answer: Answer) -> Document:
    title, lanes = heading(answer.commit or {}), answer.summary["lanes"]
    gaps, without = answer.summary["gaps"], answer.summary["gaps_without_site"]
    count = (
        f"Gaps on {', '.join(lanes)}: {gaps:,}. At {plural(len(answer), 'site')}: {gaps - without:,}. "
        f"With no known site: {without:,}."
    )
    dated = [site | {"date": (site["authored_at"] or "")[:10]} for site in answer]
    tables = {
        "Sites": Table.of(dated, f"tests {'lanes' * bool(lanes[1:])} site author date pr text".split()),
        "Gaps with no site, by message": Table.of(answer.summary["without_site"], ["lane", "tests", "message"]),
    }
    sections = [Section(name, [table]) for name, table in tables.items() if table.rows]
    document = rows_document(answer, title, [Paragraph(count), *sections])
    return replace(document, json=answer.summary | {"sites": answer}, context=[title, count])
