"""The documents whose JSON and CSV are an answer's rows: gaps, tests, their history and their times."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from parity.core.identity import TEST
from parity.core.words import RED, UNKNOWN, plural, short
from parity.queries.connection import Row
from parity.questions.answers import Answer, rows_by
from parity.questions.gaps.filters import State
from parity.questions.gaps.gaps import COUNTS, Listing
from parity.questions.scope.lookup import Test
from parity.render.document import TABLE_ROWS, Block, Document, Items, Paragraph, Section, Table, csv_of
from parity.render.wording import heading

ROWS_OF_A_LANE = 20

# The columns that people are shown. JSON and CSV have all of an answer's.
STRETCHES = "config lane status first_sha last_sha since commits unknown flaky why"
EVERY_COMMIT = "config lane sha committed_at status flaky seconds why"
WHY = "config lane status gap why"
FLAKY = (
    "flakes relapses runs flake_pct older_flake_pct newer_flake_pct last_flaked_sha "
    "config test_file test_class test_name"
)
SLOW = "extra_seconds seconds base_seconds ratio results base_results config test_file"
SLOWEST = "seconds share_pct cuda_seconds results config test_file"
_ONLY_IF_FILLED = ("wont_fix", "site", "text")  # which need triage, or `parity blame`
_ISSUE = ["issue_url", "tests", "lanes", "age", "advice", "example"]


def rows_document(
    answer: Answer, title: str, layout: Iterable[Block], nothing: str = "", next_step: str = ""
) -> Document:
    """Returns a document whose JSON and CSV are the answer's rows. `nothing` is said when it has none."""
    return Document(
        title,
        layout,
        json=answer,
        csv=csv_of(answer, answer.columns),
        context=[title] if title else [],
        notes=[nothing] if nothing and not answer else [],
        notices=answer.notices,
        next_step=next_step,
    )


def lanes_document(answer: Answer, brief: str, nothing: str, lead: str = "", next_step: str = "") -> Document:
    """Returns the commit that was chosen, then a table of the `brief` columns for each lane."""
    title = lead + heading(answer.commit or {})
    columns = [column for column in brief.split() if column not in _ONLY_IF_FILLED or _filled(answer, [column])]
    return rows_document(answer, title, lane_sections(answer, columns), nothing, next_step)


def lane_sections(
    rows: Iterable[Row], columns: Sequence[str], totals: Mapping[str | None, int] | None = None
) -> Iterator[Section]:
    """Yields a table for each lane. `totals` are how many rows each has, where a limit may have left some out."""
    lanes = rows_by(rows, lambda row: row["lane"])
    for lane, own in lanes.items():
        table = Table.of(own, columns, ROWS_OF_A_LANE if len(lanes) > 1 else TABLE_ROWS)
        yield Section(lane, [replace(table, total=totals[lane] if totals else None)])


def tests_document(answer: Answer) -> Document:
    nothing = "no stored test is named like that. Try a shorter part of its name."
    return rows_document(answer, "", [Table.of(answer, answer.columns)], nothing)


def flaky_document(answer: Answer, last: int) -> Document:
    document = lanes_document(answer, FLAKY, "no test was flaky", f"At most {last:,} commits, up to ")
    cut = (
        f"These are only the {ROWS_OF_A_LANE} flakiest tests of each lane. See all with --format csv, json or markdown."
    )
    kinds = "A flake failed and passed on one commit. A relapse failed again, after a commit on which it passed."
    notes = [kinds] if any(row["relapses"] for row in answer) else []
    return replace(document, notes=[*notes, cut] if answer.summary["cut"] else notes)


def slow_document(answer: Answer, slowest: bool) -> Document:
    if slowest:
        return lanes_document(answer, SLOWEST, "no file has a time", "The slowest files: ")
    lead = f"Against {short(answer.summary['before'] or 'cuda')}: "
    step = "add --slowest for the files that take longest"
    return lanes_document(answer, SLOW, "no file is that much slower", lead, step)


def why_document(answer: Answer) -> Document:
    sections = []
    for test, own in _by_test(answer):
        blocks: list[Block] = [Table.of(own, WHY.split(), limit=None)]
        for row in own:
            if facts := [f"{name}: {value}" for name, value in facts_of(row).items()]:
                blocks += [Paragraph(f"{row['lane']} {row['config']}:"), Items(facts, limit=None)]
        sections.append(Section(test, blocks))
    return rows_document(answer, heading(answer.commit or {}), sections)


def history_document(answer: Answer, last: int, every_commit: bool) -> Document:
    """Returns the branch's history of each test. People are shown the PRs and imports too, after it."""
    brief, sections = (EVERY_COMMIT if every_commit else STRETCHES).split(), []
    for rows in (answer, answer.summary["prs_and_imports"]):
        on_a_branch = all(row["kind"] == "branch" for row in rows)
        for test, own in _by_test(rows):
            if on_a_branch:
                sections.append(Section(test, [Table.of(own, brief, limit=None)]))
            else:
                placed = [row | {"on": f"PR {row['pr']}" if row["pr"] else row["kind"]} for row in own]
                sections.append(Section(f"{test}, on PRs and imports", [Table.of(placed, ["on", *brief])]))
    return rows_document(answer, f"History, over at most {last:,} commits", sections)


def _by_test(rows: Sequence[Row]) -> Iterator[tuple[str, list[Row]]]:
    for test, own in groupby(rows, key=lambda row: Test(*(row[key] for key in Test._fields))):
        yield str(test), [row | _in_words(row) for row in own]


def reason_of(row: Row) -> str | None:
    """Returns why a test has its status, from a row of `why`."""
    if row["flaky"] and "commits" not in row:  # in a stretch of commits, `flaky` is a count
        return ": ".join(filter(None, ("flaky: it failed first, then passed", row["message"])))
    cause = (row["cause_detail"] or "").removeprefix(f"{row['lane']}: ")
    return ": ".join(filter(None, (cause, row["message"]))) or None


def _in_words(row: Row) -> Row:
    return {
        "why": reason_of(row),
        "since": (row.get("first_committed_at") or "")[:10],
        "gap": "yes" if row.get("is_gap") else "excluded" if row.get("excluded") else "",
    }


def facts_of(row: Row) -> dict[str, str]:
    """Returns what to add to a row of `why`: the facts of a gap, or where to look for a test that failed or was lost."""
    if not row["is_gap"]:
        job = row["job_url"] if row["flaky"] or row["status"] in (*RED, UNKNOWN) else None
        facts = {"signature": row["signature"], **_since_facts(row, "failing"), "job": job}
        return {name: value for name, value in facts.items() if value}
    written = (row["site_author"], (row["site_authored_at"] or "")[:10], short(row["site_commit_sha"] or ""))
    reason_from, owner_from = (f"rule {rule}" if rule else "triage" for rule in (row["rule"], row["owner_rule"]))
    facts = {
        "site": row["site"] and f"{row['site']}  {row['site_text']}",
        "permalink": row["site_url"],
        "written by": ", ".join(filter(None, (*written, row["site_pr"] and f"PR {row['site_pr']}"))),
        "file owners": row["site_owners"],
        "trial run": row["trial"],
        "reason": row["skip_reason"] and f"{row['skip_reason']} (from {reason_from})",
        "assignee": row["assignee"] and f"{row['assignee']} (from {owner_from})",
        "state": row["state"] != State.OPEN and row["state"],
        "ticket": row["ticket"],
        "review by": row["review_by"],
        "comments": row["comments"],
        "issue": row["issue_url"],
        **_since_facts(row, "a gap"),
        "job": row["job_url"],
    }
    return {name: value for name, value in facts.items() if value}


def _since_facts(row: Row, what: str) -> Row:
    return {
        f"{what} {'at least ' if row['since_at_least'] else ''}since": short(row["since_sha"] or ""),
        "last passed": short(row["last_passed_sha"] or "") or (row["since_sha"] and "on no stored commit"),
        "what landed between": row["compare_url"],
    }


def gaps_document(gaps: Listing) -> Document:
    counts = ", ".join(f"{plural(count, 'gap')} on {lane}" for lane, count in gaps.totals.items())
    return rows_document(gaps, f"{heading(gaps.commit or {})}: {counts}", _gap_tables(gaps))


def untested_document(tests: Listing) -> Document:
    counts = ", ".join(f"{count:,} {_section(lane)}" for lane, count in tests.totals.items())
    columns = ["tests", *tests.keys[3:]] if tests.keys else [*TEST, *_filled(tests, ["ran_in_config"]), "message"]
    totals: dict[str | None, int] = {} if tests.keys else {_section(lane): n for lane, n in tests.totals.items()}
    sections = lane_sections((test | {"lane": _section(test["lane"])} for test in tests), columns, totals)
    return rows_document(tests, f"{heading(tests.commit or {})}: {counts}", sections)


def _gap_tables(gaps: Listing) -> Iterator[Block]:
    if not gaps.keys:
        # A team that does not use these keeps the room.
        every = gaps.tallies or gaps
        tracking = ["state"] if any(each["state"] != State.OPEN for each in every) else []
        tracking += _filled(every, ["ticket", "review_by"])
        columns = [*TEST, "status", "skip_reason", "assignee", *tracking, "age", "message"]
        read = ["lane", *(column for column in columns if column != "age")]
        rows = ({column: gap[column] for column in read} | {"age": _since(gap)} for gap in gaps)
        yield from lane_sections(rows, columns, gaps.totals)
    elif "lane" in gaps.keys:
        yield from lane_sections((group | _group_in_words(group) for group in gaps), _group_columns(gaps))
    elif gaps:
        yield Table.of((issue | {"age": _days(issue)} for issue in gaps), _ISSUE)


def _section(lane: str | None) -> str:
    return f"xfailed on {lane}" if lane else "skipped everywhere"


def _filled(rows: Sequence[Row], columns: Sequence[str]) -> list[str]:
    return [column for column in columns if any(row[column] for row in rows)]


def _group_columns(groups: Listing) -> list[str]:
    every_gap_is_actionable = all(group["actionable"] == group["gaps"] for group in groups)
    counts = [count for count in COUNTS if count != "actionable" or not every_gap_is_actionable]
    if "term" in groups.keys:
        counts = ["gaps", "unnamed", "files"]
    names = {"since_sha": "age", "masked_message": "source_or_message" if "site" in groups.keys else "masked_message"}
    return [*counts, *(names.get(key, key) for key in groups.keys[2:])]


def _group_in_words(group: Row) -> Row:
    words = {"age": _since(group)} if "since_sha" in group else {}
    if "site" in group:
        message = group["masked_message"] or "(no message)"
        words |= {"site": group["site"] or "(no site)", "source_or_message": group["text"] or message}
    return words


def _since(gap: Row) -> str:
    return f"{_at_least(gap)}since {short(gap['since_sha'])}" if gap["since_sha"] else ""


def _days(issue: Row) -> str:
    if not issue["since_sha"] or (issue["since_at_least"] and not issue["age_days"]):
        return "not known"
    return _at_least(issue) + plural(issue["age_days"], "day")


def _at_least(row: Row) -> str:
    return "at least " if row["since_at_least"] else ""
