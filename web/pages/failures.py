"""The Failures page, and the table of signatures that Home opens with."""

from __future__ import annotations

from markupsafe import Markup

from parity.core.errors import ParityError
from parity.core.words import CUDA, plural, short
from parity.queries.connection import Row
from parity.questions.answers import Answer
from parity.questions.failures.failures import FILTERS, failures
from parity.questions.gaps.filters import Filter, State
from parity.questions.scope import scopes
from parity.render.disabling import disabled_issue
from parity.render.failures import cuda_text, failures_document, pattern_texts, totals_text
from parity.triage import store
from parity.web import cells
from parity.web.downloads import Rows
from parity.web.mounts import linked
from parity.web.page import Choice, Context, Page, Source, Table
from parity.web.pages import triage_form

ARGUMENTS = f"config signature {' '.join(FILTERS)}"
_SIGNATURES = "why: Cause, failed, began: First bad, progress: Triage, job_id: Job"
_TESTS = (
    "test, lane, config, cuda_status: On CUDA, since_sha: Failing since, message, runner_name: Machine, job_id: Job"
)
_HAVE_CONTROLS = ("text", "file", "assignee", "new_since", "untriaged")
_FILES = 3


def failures_page(page: Page) -> Context:
    outcome = triage_form.outcome(page)
    answer, tests = matching(page), None
    page.notices += answer.notices
    page.warn(store.unloaded(page.db, page.mount.triage_path))
    is_queue = "untriaged" in answer.summary["filters"]
    if page.get("signature"):
        tests = page.table_of("tests", answer.summary["failures"], _TESTS, page.own_download(), size=50)
        for row in tests.rows:
            if row["test_name"] is None:
                row["test"] = row["test_file"] or "(the whole job)"
    return {
        "answer": answer,
        "totals": f"{totals_text(answer)}." if answer else "",
        "signatures": signatures(page, answer, None if tests else page.own_download(), size=25),
        "tests": tests,
        "disabling": _disabling(answer) if tests else None,
        "edit": triage_form.of_signatures(page, answer, outcome) if page.mount.editable else None,
        "lanes": page.lane_choices(with_cuda=True, every="all", signature=None),
        "queue": [
            Choice("all", page.url(untriaged=None), not is_queue),
            Choice("untriaged", page.url(untriaged=1), is_queue),
        ],
        "filters": [name for name in ARGUMENTS.split() if page.get(name) and name not in _HAVE_CONTROLS],
    }


def _disabling(answer: Answer) -> Markup:
    """Returns the link to one signature's DISABLED issue, or why there is none."""
    try:
        issue = disabled_issue([row for row in answer.summary["failures"] if row["lane"] != CUDA])
    except ParityError as error:
        return cells.small(str(error))
    link = cells.outside(issue.url, f"Draft the issue that disables {plural(len(issue.tests), 'test')} on ROCm")
    return link + cells.small(*issue.warnings) + cells.folded("Its body", issue.body)


def download(page: Page) -> Rows:
    """Returns the signatures, or the tests of the one that is asked for."""
    return "failures", failures_document(matching(page), of_one=bool(page.get("signature"))).csv


def signatures(page: Page, answer: Answer, source: Source | None, size: int) -> Table:
    """Returns a table of an answer's signatures, each of which leads to its tests."""
    table = page.table_of("failures", list(answer), _SIGNATURES, source, size)
    kept = page.state if page.name == "failures" else {"lane": page.get("lane") or None}
    for row in table.rows:
        url = page.mount.page("failures", **kept | {"sha": linked(row["sha"]), "signature": row["signature"]})
        more = f" and {len(row['files']) - _FILES:,} more" if row["files"][_FILES:] else ""
        mark = "came back" if row.get("came_back") else "new" if row["is_new"] else ""
        badge = Markup('<b class="bad">{}</b> ').format(mark) if mark else Markup()
        message = cells.link(url, cells.excerpt(row["message"] or "(no message)"))
        files = row["files"] and f"in {', '.join(row['files'][:_FILES])}{more}"
        row["why"] = badge + message + cells.small(row["signature"], files) + cells.small("; ".join(pattern_texts(row)))
        count = plural(row["tests"] + row["unnamed"], "failure" if row["unnamed"] else "test")
        row["failed"] = cells.link(url, count) + cells.small(", ".join(row["lanes"])) + cells.small(cuda_text(row))
        row["began"] = _began(page, row)
        said = (None if row["state"] == State.OPEN else cells.words(row["state"]), row["ticket"], row["comments"])
        row["progress"] = Markup.escape(row["assignee"] or "") + cells.small(*said)
    return table


def _began(page: Page, row: Row) -> Markup | None:
    if not row["since_sha"]:
        return None
    first = cells.commit_link(page.mount, row["since_sha"], row["lanes"][0])
    if row["since_at_least"]:
        return first + cells.small("or earlier")
    return first + cells.small(cells.outside(row["compare_url"], f"last good {short(row['last_good_sha'])}"))


def matching(page: Page) -> Answer:
    only = Filter.of({name: page.get(name) for name in FILTERS if page.get(name)})
    signature = page.get("signature") or None
    return failures(page.db, page.choose(scopes.FAILURES), only, signature, with_tests=bool(signature))
