"""Failures by signature: the command's document, and the block that other documents open with."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from parity.core.terminal import one_line
from parity.core.words import plural, short
from parity.queries.connection import Row
from parity.questions.answers import Answer
from parity.render.document import Block, Document, Item, Items, Paragraph, Section, Table, Tone, csv_of
from parity.render.wording import clipped, heading

SIGNATURES = 20
_FILES = 3
_TESTS = ["lane", "config", "test_file", "test_class", "test_name", "cuda_status", "since_sha", "job_id"]


def failures_document(answer: Answer, of_one: bool = False) -> Document:
    """`of_one`: a signature was asked for, so its tests are listed too, and are the CSV's rows."""
    commit, failed = answer.commit or {}, answer.summary["failures"]
    flat = (row | {key: ", ".join(row[key]) for key in ("lanes", "files")} for row in answer)
    step = f"parity failures {short(commit['sha'])} --signature {answer[0]['signature']}" if answer else ""
    if of_one:
        step = f"{step} --disable" if answer and answer[0]["rocm_only"] and not answer.summary["filters"] else ""
    return Document(
        heading(commit),
        _layout(answer, of_one),
        json={"sha": commit["sha"], **answer.summary, "signatures": answer},
        csv=csv_of(failed, list(failed[0])) if of_one and failed else csv_of(flat, answer.columns),
        context=[heading(commit)],
        notices=answer.notices,
        next_step=step,
    )


def signatures_block(
    signatures: Sequence[Row], limit: int | None = SIGNATURES, see_all: str = "--format json"
) -> Items:
    """Returns an item for each of these rows of `failures`: its message, and what to know before acting on it."""
    return Items([_item(row) for row in signatures], limit=limit, noun="signature", see_all=see_all)


def totals_text(signatures: Sequence[Row]) -> str:
    """Such as `281 tests and 1 file or job failed, with 7 signatures`."""
    tests, unnamed = (sum(row[key] for row in signatures) for key in ("tests", "unnamed"))
    return f"{_counted(tests, unnamed)} failed, with {plural(len(signatures), 'signature')}"


def since_text(row: Row) -> str:
    """Returns a signature's first bad and last good commit in words. Outside a history, that is nothing."""
    if not row["since_sha"]:
        return ""
    if row["since_at_least"]:
        return f"since {short(row['since_sha'])} or earlier"
    return f"first bad {short(row['since_sha'])}, last good {short(row['last_good_sha'])}"


def cuda_text(row: Row) -> str:
    """Returns whether CUDA fails a signature's tests too."""
    if row["tests"] and row["rocm_only"] == row["tests"]:
        return "CUDA passes"
    if row["tests"] and row["cuda_failed"] == row["tests"]:
        return "CUDA fails too"
    counts = {"passes": row["rocm_only"], "fails": row["cuda_failed"]}
    known = " and ".join(f"{verb} {count:,}" for verb, count in counts.items() if count)
    return known and f"CUDA {known}"


def pattern_texts(row: Row) -> list[str]:
    """Returns what history says of a signature, as short phrases."""
    phrases = {
        "intermittent": "intermittent",
        "runner_name": "only on the machine {}",
        "runner_label": "only on runners labelled {}",
        "toolkit_change": "began with the change from {}",
        "image_change": "began with the change of image from {}",
    }
    return [phrase.format(row[key]) for key, phrase in phrases.items() if row[key]]


def _layout(answer: Answer, of_one: bool) -> Iterator[Block]:
    lanes = ", ".join(answer.summary["lanes"])
    if not answer:
        doubt = "" if answer.complete else ", but evidence was lost, so there may be some"
        yield Paragraph(f"{lanes}: no failure {'matches' if answer.summary['filters'] else 'was found'}{doubt}.")
        return
    yield Paragraph(f"{lanes}: {totals_text(answer)}.", Tone.BAD)
    yield signatures_block(answer)
    if of_one:
        yield Section("Its failures", [Table.of(answer.summary["failures"], _TESTS)])


def _item(row: Row) -> Item:
    files = row["files"]
    more = f" and {plural(len(files) - _FILES, 'more file')}" if files[_FILES:] else ""
    marks = [
        f"{_counted(row['tests'], row['unnamed'])} on {', '.join(row['lanes'])}",
        f"{row['new_tests']:,} joined on this commit" if row["new_tests"] and not row["is_new"] else "",
        cuda_text(row),
        *pattern_texts(row),
    ]
    triage = [row["assignee"], None if row["state"] == "open" else row["state"], row["ticket"], row["comments"]]
    details = [
        "; ".join(filter(None, marks)),
        files and f"in {', '.join(files[:_FILES])}{more}",
        row["tests"] and f"such as {row['example']}",
        ", ".join(filter(None, (since_text(row), row["job_id"] and f"job {row['job_id']}"))),
        row["compare_url"],
        ", ".join(filter(None, triage)),
    ]
    title = clipped(one_line(row["message"] or "(no message)"), 300)
    badge = row["signature"] + (" came back" if row["came_back"] else " new" if row["is_new"] else "")
    return Item(title, badge, list(filter(None, details)), row["job_url"], is_code=True)


def _counted(tests: int, unnamed: int) -> str:
    others = f"{unnamed:,} {'file or job' if unnamed == 1 else 'files or jobs'}"
    return " and ".join(text for count, text in ((tests, plural(tests, "test")), (unnamed, others)) if count)
