"""Write the DISABLED issue by which PyTorch's CI skips a signature's tests on ROCm. Nothing is posted."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from parity.core.errors import ParityError
from parity.core.words import CUDA, RED, plural
from parity.queries.connection import Row
from parity.questions.answers import Answer
from parity.questions.notices import Notice, NoticeKind
from parity.render.document import Document, csv_of
from parity.render.wording import clipped, heading

_NEW_ISSUE = "https://github.com/pytorch/pytorch/issues/new"  # CI reads no other repository's issues
_AGGREGATE_LABEL = "aggregate flaky test issue"
# What PyTorch's bot can read: test_abs_cuda_float32 (__main__.TestCommonCUDA)
_READABLE = re.compile(r"test_[\w.-]+ \(__main__\.[\w.-]+\)", re.ASCII)
_LONGEST_TITLE, _LONGEST_BODY, _LONGEST_URL = 256, 65_536, 8000  # GitHub's
_LONGEST_QUOTE = 300


class Issue(NamedTuple):
    title: str
    body: str
    labels: list[str]
    url: str
    tests: list[str]
    warnings: list[str]


def disabled_issue(failures: Sequence[Row]) -> Issue:
    """Returns the issue for these rows of the view `failures`, which have one commit and signature."""
    if not failures:
        raise ParityError("no failure on ROCm matches, so there is nothing to disable. See: parity failures")
    named = [row for row in failures if row["test_name"]]
    readable = [row for row in named if _READABLE.fullmatch(_name(row))]
    if not readable:
        why = f"PyTorch's bot cannot read a name such as {_name(named[0])}" if named else "these failures name no test"
        raise ParityError(f"no DISABLED issue would skip anything: {why}. File an ordinary issue.")
    tests, labels = sorted(set(map(_name, readable))), []
    title, body = f"DISABLED {tests[0]}", "Platforms: rocm\n"
    if len(tests) > 1 or len(title) > _LONGEST_TITLE:
        title = f"DISABLED MULTIPLE {plural(len(tests), 'test')} failing on ROCm, such as {tests[0]}"[:_LONGEST_TITLE]
        body = "disable the following tests:\n```\n" + "".join(f"{test}: rocm\n" for test in tests) + "```\n"
        labels = [_AGGREGATE_LABEL]
    body += _evidence(readable)
    if len(body) > _LONGEST_BODY:
        raise ParityError(f"{len(tests):,} tests are more than one issue can hold. Choose some, as with --file.")
    warnings = []
    if len(url := _link(title=title, labels=",".join(labels), body=body)) > _LONGEST_URL:
        # Never a part of the body: that would skip only some tests, or skip one on every platform.
        url = _link(title=title, labels=",".join(labels), body="" if labels else "Platforms: rocm\n")
        warnings.append("the body is too long for a link. Open the link, and paste the body in.")
    if unreadable := sorted(set(map(_name, named)).difference(tests)):
        count = plural(len(unreadable), "test")
        warnings.append(f"left out {count} whose name PyTorch's bot cannot read, such as {unreadable[0]}.")
    if shared := {_name(row) for row in readable if row["cuda_status"] in RED}:
        warnings.append(f"CUDA also fails {len(shared):,} of these, and the issue skips them on ROCm alone.")
    return Issue(title, body, labels, url, tests, warnings)


def disabling_document(answer: Answer) -> Document:
    """Returns the issue for `failures`' answer about one signature. A terminal gets it unwrapped, to copy."""
    issue = disabled_issue([row for row in answer.summary["failures"] if row["lane"] != CUDA])
    labels = "".join(f"Label: {label}\n" for label in issue.labels)
    fields = {"title": issue.title, "body": issue.body, "url": issue.url}
    return Document(
        heading(answer.commit or {}),
        json=fields | {"labels": issue.labels, "tests": issue.tests},
        csv=csv_of([fields], list(fields)),
        notices=[*answer.notices, *(Notice(NoticeKind.WARNING, text) for text in issue.warnings)],
        draft=f"{issue.title}\n{labels}\n{issue.body}\nNothing was posted. To file it, open:\n{issue.url}\n",
    )


def _name(failure: Row) -> str:
    return f"{failure['test_name']} (__main__.{failure['test_class']})"


def _evidence(failures: Sequence[Row]) -> str:
    """Returns an indented code block. Each value keeps to one labelled line, so that none is markup or an order to the bot."""
    facts = {
        "Error": failures[0]["exception"] or failures[0]["message"] or "",
        "Signature": failures[0]["signature"],
        "Commit": failures[0]["sha"],
        "Lanes": ", ".join(sorted({row["lane"] for row in failures})),
        "Files": ", ".join(sorted({row["test_file"] for row in failures})),
    }
    return "\nThe failure on ROCm:\n\n" + "".join(f"    {name}: {_quoted(value)}\n" for name, value in facts.items())


def _quoted(text: str) -> str:
    words = "".join(letter if letter.isprintable() else " " for letter in text[: 10 * _LONGEST_QUOTE]).split()
    return clipped(" ".join(words), _LONGEST_QUOTE)


def _link(**fields: str) -> str:
    return f"{_NEW_ISSUE}?{urlencode({name: value for name, value in fields.items() if value})}"
