"""How every document shows failures: by signature, and one by one."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from parity.core.identity import TEST, key_of, node_id
from parity.core.terminal import one_line
from parity.core.words import plural, short
from parity.queries.connection import Row
from parity.questions.answers import Answer
from parity.questions.failures.failures import Red
from parity.render.document import Block, Document, Item, Items, Paragraph, Section, Table, Tone, csv_of
from parity.render.wording import clipped, first_line, heading

_SIGNATURES = 20
_FILES = 3
_TESTS = ["lane", *TEST, "cuda_status", "since_sha", "job_id"]


def failures_document(answer: Answer, of_one: bool = False) -> Document:
    """Returns the signatures. `of_one`: a signature was asked for, so its tests are listed too, and are the CSV's rows."""
    commit, failed = answer.commit or {}, answer.summary["failures"] if of_one else []
    step = f"parity failures {short(commit['sha'])} --signature {answer[0]['signature']}" if answer else ""
    if of_one:
        step = f"{step} --disable" if answer and answer[0]["rocm_only"] and not answer.summary["filters"] else ""
    return Document(
        heading(commit),
        _layout(answer, of_one),
        json={"sha": commit["sha"], **answer.summary, "signatures": answer},
        csv=csv_of(failed, list(failed[0])) if failed else csv_of(answer, answer.columns),
        context=[heading(commit)],
        notices=answer.notices,
        next_step=step,
    )


def opening(red: Answer | None, sha: str, limit: int = 10) -> Iterator[Section]:
    """Yields a section of signatures, unless nothing is red. `sha` is the commit that the rest of the document is of."""
    if not (red and red.commit):
        return
    own = short(red.commit["sha"])
    doubt = "" if red.complete else " Lost evidence may hide more."
    lines = [Paragraph(f"{', '.join(red.summary['lanes'])}: {totals_text(red)}.{doubt}")]
    if red.commit["sha"] != sha:
        text = f"The newest finished commit is {heading(red.commit)}. The other sections are of {short(sha)}."
        lines.append(Paragraph(text, Tone.QUIET))
    listed = _signatures(red, limit, f"parity failures {shlex.quote(own)}")
    yield Section(f"Failures on {own}, by signature", [*lines, listed], Tone.BAD)


def each_cause_first(tests: Iterable[Row], red: Red | None) -> Sequence[Row]:
    """Returns one failed test of each signature, then a second of each, and so on, so that a list that is cut loses no cause."""
    places = {row["signature"]: place for place, row in enumerate(red or ())}
    causes = red.details if red else {}
    seen = Counter[int]()

    def turn(test: Row) -> tuple[int, int]:
        place = places.get(causes.get(key_of(test)), len(places))
        seen[place] += 1
        return seen[place], place

    return sorted(tests, key=turn)


def failure_item(row: Row, badge: str, message: str | None, *facts: str | None) -> Item:
    """Returns a failed or flaky test, or a failed file or job: its name, its message's first line, and where it ran."""
    details = [first_line(message or ""), ", ".join(filter(None, (row["config"], *facts)))]
    return Item(node_id(row) or "(the whole job)", badge, details, row["job_url"], is_code=True)


def totals_text(signatures: Sequence[Row]) -> str:
    """Returns words such as `281 tests and 1 file or job failed, with 7 signatures`."""
    tests, unnamed = (sum(row[key] for row in signatures) for key in ("tests", "unnamed"))
    return f"{_counted(tests, unnamed)} failed, with {plural(len(signatures), 'signature')}"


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
    yield _signatures(answer, _SIGNATURES, "--format json")
    if of_one:
        yield Section("Its failures", [Table.of(answer.summary["failures"], _TESTS)])


def _signatures(found: Sequence[Row], limit: int, see_all: str) -> Items:
    return Items(list(map(_signature_item, found)), limit=limit, noun="signature", see_all=see_all)


def _signature_item(row: Row) -> Item:
    """Returns a signature's message, and what to know before acting on it."""
    files, since = row["files"], row["since_sha"] and short(row["since_sha"])  # none outside a history
    if since:
        good = row["last_good_sha"]
        since = f"first bad {since}, last good {short(good)}" if good else f"since {since} or earlier"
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
        ", ".join(filter(None, (since, row["job_id"] and f"job {row['job_id']}"))),
        row["compare_url"],
        ", ".join(filter(None, triage)),
    ]
    title = clipped(one_line(row["message"] or "(no message)"), 300)
    badge = row["signature"] + (" came back" if row["came_back"] else " new" if row["is_new"] else "")
    return Item(title, badge, list(filter(None, details)), row["job_url"], is_code=True)


def _counted(tests: int, unnamed: int) -> str:
    others = f"{unnamed:,} {'file or job' if unnamed == 1 else 'files or jobs'}"
    return " and ".join(text for count, text in ((tests, plural(tests, "test")), (unnamed, others)) if count)
