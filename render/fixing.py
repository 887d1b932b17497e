"""The documents of sites, of what to fix or unskip, and of a patch and its pull request."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from parity.core import terminal
from parity.core.identity import node_id
from parity.core.words import plural, short
from parity.queries.connection import Row
from parity.questions.answers import Answer
from parity.questions.notices import Notice, NoticeKind
from parity.render.document import Block, Cell, Document, Item, Items, Paragraph, Section, Table, csv_of
from parity.render.listings import lanes_document, rows_document
from parity.render.to_markup import markdown_of
from parity.render.wording import heading

if TYPE_CHECKING:
    from parity.source.patch.patches import Lift
    from parity.source.unskipping import Unskipped

_COLUMNS = [
    "site",
    "path",
    "line",
    "tests",
    "lifted",
    "passes",
    "runs",
    "why_left",
    "also_skipped_at",
    "text",
    "only_for",
]
_MOST_TESTS = 200  # that a pull request lists
_NO_CANDIDATE = (
    "no skipped test that was asked about is known to pass on another ROCm lane, in a rerun_disabled_tests job or in a trial. "
    "CI never runs a test that every ROCm lane skips, so try those with: parity unskip --source DIR --run 3"
)


def lifts_document(result: Unskipped, sha: str, pr_text: str | None) -> Document:
    rows, warnings = [_row(lift) for lift in result.lifts], []
    for lift in result.lifts:
        if lift.left:
            warnings.append(f"left {lift.site}: {lift.left}")
        if lift.failures_share:
            traits = " and ".join(map(" ".join, lift.failures_share))
            passed = plural(sum(record.passes == record.runs for record in lift.records.values()), "case")
            warnings.append(
                f"only cases with {traits} failed at {lift.site}, and {passed} passed. Narrow the skip to those."
            )
        elif lift.only_for:
            warnings.append(
                f"{lift.site} is lifted for {', '.join(sorted(lift.only_for))} alone, and stays for other GPUs."
            )
        if lift.behind:
            others = ", ".join(sorted(lift.behind))
            warnings.append(f"tests of {lift.site} are also skipped at {others}, which stays. Remove that by hand.")
    brief = ["site", "tests", "lifted", *(["passes", "runs"] if result.machine else []), "text"]
    return Document(
        "",
        [Table.of(rows, brief)] if rows else [],
        json={"sha": sha, "sites": rows, "machine": result.machine and result.machine._asdict(), "pr_text": pr_text},
        csv=csv_of(rows, _COLUMNS),
        notices=[Notice(NoticeKind.WARNING, warning) for warning in warnings],
        draft=pr_text or "",
    )


def pull_request_text(result: Unskipped, sha: str, repo: str) -> str | None:
    """Returns a pull request's Markdown, or None unless tests were run, and some site's always passed."""
    lifts = [lift for lift in result.lifts if not lift.left]
    if not (machine := result.machine) or not lifts:
        return None
    tests = [test for lift in lifts for test in lift.tests]
    runs = _row(lifts[0])["runs"]
    facts = [
        f"Hardware: {machine.hardware}",
        f"ROCm version: {machine.rocm_version or 'none (this torch is no ROCm build)'}",
        f"torch: {machine.torch_version}",
        f"Source: {short(sha)}",
    ]
    names = Items([Item(node_id(test._asdict()), is_code=True) for test in tests], limit=_MOST_TESTS, see_all="")
    sites: list[list[Cell]] = [[str(lift.site), len(lift.tests), f"{runs}/{runs} runs"] for lift in lifts]
    blocks: list[Block] = [
        Paragraph(
            f"Lifts {plural(len(lifts), 'skip')} for ROCm, and for no other platform. {_claim(lifts, result.lanes)}"
        ),
        Paragraph(f"Each test passed {runs}/{runs} runs with its skip lifted, each run in a new process."),
        Items(facts),
        Table(sites, ["Site", "Tests", "Passed"], limit=None),
        Section("The tests", [names], is_folded=True),
    ]
    # GitHub acts on the title and the references, so they are not escaped.
    title, body = f"# [ROCm] Enable {plural(len(tests), 'test')}\n", markdown_of(Document("", blocks, is_brief=True))
    cited = "".join(f"{_reference(url, is_done, repo)}\n" for url, is_done in result.issues.items())
    return "\n".join(filter(None, (title, body, cited)))


def _claim(lifts: list[Lift], tried: list[str]) -> str:
    """Returns what the patch is known to close. A trial speaks only for the lanes of its hardware."""
    lanes = [gap["lane"] for lift in lifts for gap in lift.gaps]
    closed, others = [lane for lane in lanes if lane in tried], sorted(set(lanes) - set(tried))
    if not closed:
        return "The tests were not run on the hardware of any lane that skips them."
    claim = f"This closes {plural(len(closed), 'gap')} against CUDA on {', '.join(sorted(set(closed)))}."
    return f"{claim} It was not tried on {', '.join(others)}." if others else claim


def _reference(url: str, is_done: bool, repo: str) -> str:
    """Returns the line that cites an issue. "Fixes" closes it, so that is said only when no gap or skip still cites it."""
    number = url.removeprefix(f"https://github.com/{repo}/issues/")
    if number == url:
        return f"Fixes {url}" if is_done and "/issues/" in url else f"See {url}"
    return f"Fixes #{number}" if is_done else f"Part of #{number}"


def _row(lift: Lift) -> Row:
    records = lift.records.values()
    return {
        "site": str(lift.site),
        "path": lift.site.path,
        "line": lift.site.line,
        "tests": len(lift.tests),
        "lifted": not lift.left,
        "passes": min((record.passes for record in records), default=None),
        "runs": max((record.runs for record in records), default=None),
        "why_left": lift.left,
        "failures_share": [trait._asdict() for trait in lift.failures_share],
        "also_skipped_at": ", ".join(sorted(lift.behind)) or None,
        "text": lift.site.text,
        "only_for": ", ".join(sorted(lift.only_for)) or None,
    }


def fixes_document(answer: Answer) -> Document:
    brief = "tests wont_fix agree_points gpu_minutes files label text"
    return lanes_document(answer, brief, "no gap falls in such a group")


def candidates_document(answer: Answer) -> Document:
    brief = "config test_file test_class test_name evidence fails_on site message"
    step = "lift their skips and run them with: parity unskip --source DIR --run 3 --patch FILE"
    return lanes_document(answer, brief, _NO_CANDIDATE, next_step=step if answer else "")


def print_commands(answer: Answer) -> None:
    """Prints a shell script. Names are quoted, and control characters are replaced, so none can start a command."""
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
        "Sites": Table.of(dated, f"tests {'lanes' if lanes[1:] else ''} site author date pr text".split()),
        "Gaps with no site, by message": Table.of(answer.summary["without_site"], ["lane", "tests", "message"]),
    }
    sections = [Section(name, [table]) for name, table in tables.items() if table.rows]
    document = rows_document(answer, title, [Paragraph(count), *sections])
    return replace(document, json=answer.summary | {"sites": answer}, context=[title, count])
