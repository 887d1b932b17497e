"""The document of what went into a patch, and the text of its pull request."""

from __future__ import annotations

from parity.core.words import plural, short
from parity.queries.connection import Row
from parity.questions.notices import Notice, NoticeKind
from parity.render.document import Block, Cell, Document, Item, Items, Paragraph, Section, Table, csv_of
from parity.render.formats import node_id
from parity.render.to_markdown import markdown_of
from parity.source.unskipping import Lift, Unskipped

TITLE = "# [ROCm] Enable"
_COLUMNS = ["site", "path", "line", "tests", "lifted", "passes", "runs", "why_left", "also_skipped_at", "text"]
_MOST_TESTS = 200  # that a pull request lists


def lifts_document(result: Unskipped, sha: str, pr_text: str | None) -> Document:
    rows, warnings = [_row(lift) for lift in result.lifts], []
    for lift in result.lifts:
        if lift.left:
            warnings.append(f"left {lift.site}: {lift.left}")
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
    """None unless tests were run, and some site's always passed."""
    lifts = [lift for lift in result.lifts if not lift.left]
    if not (machine := result.machine) or not lifts:
        return None
    tests = [test for lift in lifts for test in lift.tests]
    runs, lanes = _row(lifts[0])["runs"], sorted({gap["lane"] for lift in lifts for gap in lift.gaps})
    gaps = sum(len(lift.gaps) for lift in lifts)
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
            f"Lifts {plural(len(lifts), 'skip')} for ROCm, and for no other platform. "
            f"This closes {plural(gaps, 'gap')} against CUDA on {', '.join(lanes)}."
        ),
        Paragraph(f"Each test passed {runs}/{runs} runs with its skip lifted, each run in a new process."),
        Items(facts),
        Table(sites, ["Site", "Tests", "Passed"], limit=None),
        Section("The gaps closed", [names], is_folded=True),
    ]
    # GitHub acts on the title and the references, so they are not escaped.
    title, body = f"{TITLE} {plural(len(tests), 'test')}\n", markdown_of(Document("", blocks, is_brief=True))
    cited = "".join(f"{_reference(url, is_done, repo)}\n" for url, is_done in result.issues.items())
    return "\n".join(filter(None, (title, body, cited)))


def _reference(url: str, is_done: bool, repo: str) -> str:
    """GitHub closes an issue that a merged PR says it fixes, so that is said only when no gap still cites it."""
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
        "also_skipped_at": ", ".join(sorted(lift.behind)) or None,
        "text": lift.site.text,
    }
