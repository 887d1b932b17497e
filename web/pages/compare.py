"""The compare page: why the number of gaps moved, then every change."""

from __future__ import annotations

from collections.abc import Callable

from parity.core.errors import ParityError
from parity.core.identity import TEST, node_id
from parity.core.words import CHANGES, CUDA, PASSED
from parity.queries.connection import Row
from parity.questions import diff, ledger
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits, neighbours, scopes
from parity.render.changes import change_words
from parity.web import cells, charts
from parity.web.mounts import linked
from parity.web.page import Choice, Context, Page, saved, view
from parity.web.pages import gap_cells

_SHOWN = 50  # changes at a time


def compare(page: Page) -> Context:
    _tidy_arguments(page)
    scope = scopes.choose(page.db, scopes.ONE_LANE, page.commit_name, page.one_lane())
    (lane,) = scope.lanes
    page.show(scope.sha, lane)
    after = f"{page.commit_name}@{lane}"
    before, warning = neighbours.diff_base(page.db, scope.sha, lane, page.get("a"), page.get("lane_a"))
    page.warn(warning)
    branches = (commits.default_branch(page.db), None)
    recent = [row for each in branches for row in page.rows(saved("commits_of_a_branch", branch=each), limit=30)]
    context: Context = {"lanes": commits.stored_lanes(page.db), "recent": recent, "pair": None, "ledger": None}
    if not before:
        return context
    both = scopes.choose(page.db, scopes.DIFF, after, [], page.listed("config"), before)
    answer = diff.compare(page.db, both, top=_SHOWN)
    compared = answer.details
    (pair,) = compared.pairs
    for side in (pair.a, pair.b):
        commits.need_details(page.db, side.sha)
    page.show(pair.b.sha, pair.b.lane)  # `latest` on two lanes is the newest commit that has both
    page.pinned |= {"a": linked(pair.a.sha), "lane_a": pair.a.lane if pair.a.lane != pair.b.lane else None}
    page.notices += answer.notices
    config = pair.configs[0] if page.get("config") else None
    # These count the tests that are UNKNOWN beside Before, which only this page lists.
    context["own_unknowns"] = [each for each in answer.notices if each.kind == NoticeKind.UNKNOWN_TESTS]
    context |= _ledger(page, pair, config) | _changes(page, pair, config)
    every_config = sorted(commits.configs_of(page.db, pair.a) & commits.configs_of(page.db, pair.b))
    return context | {
        "pair": pair,
        "before": compared.before,
        "steps_to": [_step(page, compared, step) for step in (neighbours.older, neighbours.newer)],
        "configs": page.choices("config", every_config, config, every="all", cause=None),
    }


def _step(page: Page, compared: diff.Diff, neighbour: Callable[..., str | None]) -> str | None:
    """Returns the address for After's neighbour. Before stays only while it is the earlier one, and else moves along."""
    if not (sha := neighbour(page.db, compared.after, page.lane)):
        return None
    before, (pair,) = compared.before, compared.pairs
    stays = pair.a.sha != pair.b.sha and (before["position"] or 0) < commits.commit(page.db, sha)["position"]
    return page.url(b=linked(sha), a=linked(pair.a.sha) if stays and page.get("a") else None)


def _tidy_arguments(page: Page) -> None:
    """Leaves the commits in `a` and `b`, After's lane in `lane`, and Before's, if it differs, in `lane_a`."""
    page.commit_key = "b"
    (a, _, lane_a), (b, _, lane_b) = (page.get(key).partition("@") for key in ("a", "b"))
    if pr := page.get("pr"):
        b = f"#{pr.removeprefix('#')}"
    lane_a = lane_a or page.get("lane_a") or (page.get("lane") if lane_b else "")
    tidy = {"a": a, "b": b or page.get("sha"), "lane": lane_b or page.get("lane"), "lane_a": lane_a}
    page.arguments = {key: value for key, value in (page.arguments | tidy).items() if key not in ("pr", "sha")}
    if lane_a and not page.get("lane") and not neighbours.has_one_lane(page.db, page.commit_name):
        page.arguments["lane"] = lane_a


def _changes(page: Page, pair: diff.Pair, config: str | None) -> Context:
    change = page.get("change").lower()
    if change and change not in CHANGES:
        raise ParityError(f"{change} is not a kind of change. Choose one of: {', '.join(CHANGES)}.")
    source = view("lane_diff", **pair.parameters, config=config, change=change or None)
    before, after = ("Before", "After") if pair.a.lane == pair.b.lane else (pair.a.lane, pair.b.lane)
    columns = "test, config, change, status_a, status_b, message"
    rows = (row for row in pair.changes if change in ("", row["change"]))
    table = page.table_of("changes", rows, columns, source, size=_SHOWN)
    diff.fill_in(page.db, pair, table.rows)
    table.columns |= {"status_a": str(before), "status_b": str(after)}
    for row in table.rows:
        row["change"] = cells.change(row["change"], change_words(row["change"], pair))
        row["message"] = row["message_b"] or (row["message_a"] and f"{before}: {row['message_a']}")
        if row["old_test_name"]:
            old = node_id({key: row[f"old_{key}"] for key in TEST[1:]})
            row["message"] = ". ".join(filter(None, (f"Was {old}", row["message"])))
    counts = pair.counts
    labels = {str(name): f"{change_words(name, pair)} {counts[name]:,}" for name in CHANGES if counts[name]}
    kinds = [
        Choice(label, page.url(change=name or None) + "#changes", name == change)
        for name, label in ({"": "all"} | labels).items()
    ]
    return {"changes": table, "kinds": kinds}


def _ledger(page: Page, pair: diff.Pair, config: str | None) -> Context:
    """Returns the ledger, or nothing when a side is CUDA or has no CUDA results beside it: there are changes, but no gaps."""
    if CUDA in (pair.a.lane, pair.b.lane):
        return {}
    try:
        moved = ledger.explain(page.db, pair.a, pair.b, [config] if config else [])
    except ParityError as error:
        page.notices.append(Notice(NoticeKind.NOTE, f"The gaps are not compared: {error}"))
        return {}
    # The ledger rests on CUDA's evidence too. The diff has already counted a side's UNKNOWN tests in its own way.
    counted = {(each.kind, each.sha, each.lane) for each in page.notices if each.kind == NoticeKind.UNKNOWN_TESTS}
    page.notices += [each for each in moved.notices if (each.kind, each.sha, each.lane) not in counted]
    given = pair.parameters | {"config": ",".join(moved.configs)}
    cause = page.get("cause") and ledger.cause_named(page.get("cause"))
    context = {
        "ledger": moved,
        "steps": charts.waterfall(moved.before.gaps, [entry["count"] for entry in moved.answer()]),
        "ledger_source": saved("ledger_tests", **given).source(page.mount),
        "cause_tests": None,
    }
    if entries := [entry for entry in moved.entries if entry.cause == cause]:
        source = saved("ledger_tests", **given, cause=cause)
        tests = [_before_and_after(test) for entry in entries for test in entry.tests]
        columns = "test, config, status_a: Before, status_b: After, cuda_status_a: CUDA before, cuda_status_b: CUDA after, message"
        context["cause_tests"] = page.table_of("cause_tests", tests, columns, source, size=15)
        for by in ledger.GROUPINGS:
            counts = (each for entry in entries for each in entry.grouped(by))
            context[f"by_{by}"] = gap_cells.counted(page, by, counts, source, size=8)
    return context


def _before_and_after(test: Row) -> Row:
    """Returns the test with its four statuses. On the commit that has the gap, CUDA passed."""
    gap, other = (test["status"], PASSED), (test["other_status"], test["other_cuda_status"])
    statuses = (*other, *gap) if test["count"] > 0 else (*gap, *other)
    return test | dict(zip(("status_a", "cuda_status_a", "status_b", "cuda_status_b"), statuses, strict=True))
