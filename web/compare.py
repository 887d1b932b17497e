"""The compare page: why the number of gaps moved, then every change."""

from __future__ import annotations

from parity.errors import ParityError
from parity.queries import commits, diff, ledger
from parity.queries.commits import Side
from parity.queries.connection import Row, main_branch, rows
from parity.web import charts, sections
from parity.web.baselines import baseline
from parity.web.page import Context, Page, query, saved
from parity.web.sites import linked
from parity.words import CHANGES, CUDA, PASSED

_PAIR = "(sha_a, lane_a, sha_b, lane_b) = (:sha_a, :lane_a, :sha_b, :lane_b) and :config in ('', config)"
_CHANGES = f"""
    select {", ".join(diff.COLUMNS)}
    from lane_diff
    where {_PAIR} and :change in ('', change)
    order by
        instr(' {" ".join(CHANGES)} ', ' ' || change || ' '),
        config, test_file, test_class, test_name
"""
_RECENT = "select sha, title from commits where branch = :branch order by position desc limit 50"


def compare(page: Page) -> Context:
    a, b = _sides(page)
    context: Context = {
        "a": page.get("a", str(a or "")),
        "b": str(b) if b.lane else page.get("b", str(b)),
        "recent": rows(page.db, _RECENT, branch=main_branch(page.db)),
        "pair": None,
    }
    if not a:
        return context
    for side in (a, b):
        sections.need_details(page, side.sha)
    # Links from here keep to these two commits, whatever `latest` comes to mean.
    page.arguments |= {"a": _pinned(a), "b": _pinned(b)}
    page.sha = b.sha
    shared = [] if a.lane or b.lane else diff.pairs_of(page.db, a, b, [], [])
    lanes = [pair.b.lane or "" for pair in shared if pair.configs]
    lane = page.lane(b.sha, [lane for lane in lanes if lane != CUDA] or lanes)
    configs = [config] if (config := page.get("config")) else []
    pair = diff.pairs_of(page.db, a, b, [lane] if lane else [], configs)[0]
    every_config = diff.pairs_of(page.db, pair.a, pair.b, [], [])[0].configs
    context |= _ledger(page, pair, configs) | _changes(page, pair)
    return context | {
        "pair": pair,
        "commits": [commits.commit(page.db, side.sha) for side in (a, b)],
        "lanes": page.choices("lane", lanes, lane, config=None, cause=None),
        "configs": page.choices("config", every_config, config, every="all", cause=None),
        "losses": sections.losses(page, [pair.a, pair.b], configs, with_cuda=bool(context["ledger"])),
    }


def _sides(page: Page) -> tuple[Side | None, Side]:
    """Before is by default an earlier commit, else the same commit's CUDA."""
    asked = [lane] if (lane := page.get("lane")) else []
    b = commits.resolve_side(page.db, page.get("b", "latest"), asked)
    if page.get("a"):
        return commits.resolve_side(page.db, page.get("a"), asked), b
    stored, own = commits.lanes_of(page.db, b.sha), commits.compared_lanes(page.db, b.sha)
    chosen = b.lane or page.lane(b.sha, own or stored)
    if chosen and (sha := baseline(page.db, b.sha, [chosen])):
        return Side(sha), b
    return (Side(b.sha, CUDA), Side(b.sha, chosen)) if chosen in own and CUDA in stored else (None, b)


def _pinned(side: Side) -> str:
    return linked(side.sha) + (f"@{side.lane}" if side.lane else "")


def _parameters(page: Page, pair: diff.Pair) -> dict[str, object]:
    return {
        "sha_a": pair.a.sha,
        "lane_a": pair.a.lane,
        "sha_b": pair.b.sha,
        "lane_b": pair.b.lane,
        "config": page.get("config"),
    }


def _changes(page: Page, pair: diff.Pair) -> Context:
    given, change = _parameters(page, pair), page.get("change")
    if change and change not in CHANGES:
        raise ParityError(f"{change} is not a kind of change. Choose one of: {', '.join(CHANGES)}.")
    counts = dict(
        page.db.execute(f"select change, count(*) from lane_diff where {_PAIR} group by change", given).fetchall()
    )
    columns = "test, config, change, status_a: Before, status_b: After, message"
    table = page.table(query("changes", _CHANGES, **given, change=change), columns, size=50, count=False)
    table.total = counts.get(change, 0) if change else sum(counts.values())
    for row in table.rows:
        row["message"] = row["message_b"] or (row["message_a"] and f"was: {row['message_a']}")
    return {"changes": table, "counts": {name: counts[name] for name in CHANGES if name in counts}}


def _ledger(page: Page, pair: diff.Pair, configs: list[str]) -> Context:
    try:
        book = ledger.explain(page.db, pair.a, pair.b, configs)
    except ParityError:  # a side is CUDA itself, or has none beside it: there are changes, but no gaps
        return {"ledger": None}
    if not (book.opening_total and book.closing_total):
        return {"ledger": None}
    given, cause = _parameters(page, pair), page.get("cause")
    context = {
        "ledger": book,
        "steps": charts.waterfall(book.opening, [entry.count for entry in book.entries]),
        "ledger_source": page.source(saved("ledger_tests", **given)),
        "cause_tests": None,
    }
    if entries := [entry for entry in book.entries if entry.cause == cause]:
        source = page.source(saved("ledger_tests", **given, cause=cause))
        tests = [_before_and_after(test) for entry in entries for test in entry.tests]
        columns = "test, config, status_a: Before, status_b: After, cuda_status_a: CUDA before, cuda_status_b: CUDA after, message"
        context["cause_tests"] = page.table_of("cause_tests", tests, columns, source, size=15)
        for by in ledger.GROUPINGS:
            groups = [
                {"label": label or sections.NONE, "gaps": count}
                for entry in entries
                for label, count in entry.grouped(by)
            ]
            context[f"by_{by}"] = page.table_of(
                f"by_{by}", groups, f"label: {by.capitalize()}, gaps", source, size=8
            ).drawing("gaps")
    return context


def _before_and_after(test: Row) -> Row:
    """On the commit that has the gap, CUDA passed."""
    gap, other = (test["status"], PASSED), (test["other_status"], test["other_cuda_status"])
    statuses = (*other, *gap) if test["count"] > 0 else (*gap, *other)
    return test | dict(zip(("status_a", "cuda_status_a", "status_b", "cuda_status_b"), statuses, strict=True))
