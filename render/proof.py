"""The document of what each lane did with a PR's freed tests, to paste in that PR."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from parity.core.identity import node_id
from parity.core.words import XFAILED, plural, short
from parity.queries.connection import Row
from parity.questions.answers import Answer
from parity.questions.gaps.proof import Outcome
from parity.render.document import Block, Cell, Document, Item, Items, Link, Name, Paragraph, Section, Table, Tone
from parity.render.listings import rows_document
from parity.render.wording import heading

COMMENT_BYTES = 60_000  # GitHub takes 65,536 characters, and the author may add some words
_COUNTED = (Outcome.PASSED, Outcome.FAILED, Outcome.SKIPPED, Outcome.NOT_RUN)
_WORST_FIRST = list(Outcome)


def proof_document(answer: Answer, is_markdown: bool) -> Document:
    """Returns the document. Markdown is read far from stderr, so it holds the remarks too."""
    title = f"Freed tests on {heading(answer.commit or {})}"
    document = rows_document(answer, title, _layout(answer, answer.summary["remarks"] if is_markdown else ()))
    return replace(document, json=answer.summary | {"tests": answer}, context=[title, _verdict(answer)])


def _verdict(answer: Answer) -> str:
    summary = answer.summary
    if not answer:
        return "Not proved: no freed test ran."
    counts = ", ".join(f"{count:,} {outcome}" for outcome in _COUNTED if (count := summary["counts"][outcome]))
    flaky = f" Flaky, as they passed only after a failure: {summary['flaky']:,}." if summary["flaky"] else ""
    tests = plural(len({(row["config"], node_id(row)) for row in answer}), "test")
    lanes = ", ".join(sorted({row["lane"] for row in answer}))
    return f"{'All passed' if summary['all_passed'] else 'Not proved'}: {tests} on {lanes}: {counts}.{flaky}"


def _layout(answer: Answer, remarks: Sequence[str]) -> Iterator[Block]:
    yield Paragraph(_verdict(answer), Tone.STRONG)
    yield from map(Paragraph, remarks)
    if not answer:
        return
    yield Paragraph(f"Sites and gaps are those of the base, {short(answer.summary['base_sha'])}.", Tone.QUIET)
    yield _counts(answer)
    yield Section("Tests", [_tests(answer)])
    jobs = sorted({(row["lane"], row["job_id"], row["job_url"]) for row in answer if row["job_url"]})
    if jobs:
        yield Section("Jobs", [Items([Item(f"{lane} job {job}", url=url) for lane, job, url in jobs])], is_folded=True)


def _counts(answer: Answer) -> Table:
    groups: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for row in sorted(answer, key=_rank):
        groups[row["site"], row["lane"]].update({row["outcome"]: 1, "flaky": int(row["flaky"])})
    columns = [*map(str, _COUNTED), *(["flaky"] if answer.summary["flaky"] else [])]
    lines: list[list[Cell]] = [
        [Name(site) if site else "no stored site", lane, *(counts[column] for column in columns)]
        for (site, lane), counts in groups.items()
    ]
    return Table(lines, ["site", "lane", *columns])


def _tests(answer: Answer) -> Table:
    """Returns a column for each lane. The worst tests come first, so that a cut leaves out passes."""
    lanes = sorted({row["lane"] for row in answer})
    tests: dict[tuple[str, str], dict[str, Cell]] = defaultdict(dict)
    for row in sorted(answer, key=_rank):
        text = row["outcome"] + (" (flaky)" if row["flaky"] else " (expected)" if row["status"] == XFAILED else "")
        tests[node_id(row), row["config"]][row["lane"]] = Link(text, row["job_url"]) if row["job_url"] else text
    lines: list[list[Cell]] = [[Name(name), config, *map(own.get, lanes)] for (name, config), own in tests.items()]
    return Table(lines, ["test", "config", *lanes], noun="test")


def _rank(row: Row) -> tuple[int, bool]:
    return _WORST_FIRST.index(row["outcome"]), not row["flaky"]
