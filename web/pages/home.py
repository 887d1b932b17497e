"""The home page, and the list of commits."""

from __future__ import annotations

from markupsafe import Markup

from parity.core.words import CUDA
from parity.queries.connection import Row, repository
from parity.questions import listings as listing
from parity.questions.failures.newest import red_beside
from parity.questions.history import NO_BRANCH
from parity.questions.moves import trend
from parity.questions.scope import commits, missing_lanes, neighbours, scopes
from parity.questions.scope.neighbours import baseline
from parity.render.failures import totals_text
from parity.render.wording import lane_text
from parity.web import cells
from parity.web.charts import chart_of
from parity.web.page import Context, Page, Table, saved
from parity.web.pages import failures, sections

_SPANS = ("30", "100", "300", "1000")


def home(page: Page) -> Context:
    commit, lane = page.overview()
    span = page.number("commits", 100, most=5_000)
    sha, branch = commit["sha"], commit["branch"] or commits.default_branch(page.db)
    sections.note_every_lane(page, sha)
    over_time = saved("agree_trend", branch=branch, last=span)
    history = trend(page.db, branch, span)
    before = baseline(page.db, sha, [lane]) if lane else None
    red = red_beside(page.db, page.commit_name, sha, [lane] if lane and page.get("lane") else [])
    context: Context = {
        "repository": repository(page.db),
        "branch": branch,
        "cards": _cards(page, sha),
        "trend": chart_of(history, lane),
        "trend_source": over_time.source(page.mount),
        "spans": page.choices("commits", _SPANS, str(span)) if len(history) > 30 or page.get("commits") else [],
        "configs": sections.configs(page, sha),
        "lanes": page.lane_choices(),
        "before": before and commits.commit(page.db, before),
        "new_gaps": None,
        "red": red,
        "red_totals": red and totals_text(red),
        "failures": red and failures.signatures(page, red, None, size=6),
    }
    is_whole = lane and before and not commit["pruned"]
    if is_whole and all(sections.is_compared(page, each, lane) for each in (before, sha) if each):
        new_gaps = saved("new_gaps", sha_a=before, lane_a=lane, sha_b=sha, lane_b=lane)
        context["new_gaps"] = page.table(new_gaps, "test, status, cause, message", size=6)
    return context


def stored_commits(page: Page) -> Context:
    branches, branch = neighbours.branches(page.db), page.get("branch", commits.default_branch(page.db))
    page.lane = page.get("lane") or None  # for the links to keep
    return {
        "branch": branch,
        "branches": page.choices("branch", branches, branch),
        "history": _commits(page, "history", branch, "", size=50) if branches or page.get("branch") else None,
        "others": _commits(page, "others", NO_BRANCH, "place: Kind, ", size=25),
    }


def _cards(page: Page, sha: str) -> list[Row]:
    """Return a card for each lane. One that did not run on this commit is shown as it last was."""
    own, unbuilt = commits.usual_lanes(page.db, sha), missing_lanes.unbuilt(page.db, sha)
    elsewhere = [
        card | {"commit": commits.commit(page.db, newest), "unbuilt": unbuilt.get(lane)}
        for lane, newest in scopes.known_lanes(page.db).items()
        if lane not in (*own, CUDA)
        for card in sections.cards(page, newest, lane)
    ]
    shown = {card["lane"] for card in elsewhere}
    return [card for card in sections.cards(page, sha) if card["lane"] not in shown] + elsewhere


def _commits(page: Page, key: str, branch: str, more_columns: str, size: int) -> Table:
    """Return a table of commits, with a column for each lane's AGREE %."""
    columns = f"sha: Commit, {more_columns}committed_at: Time (UTC), title, evidence"
    answer = listing.stored_commits(page.db, branch, page.rows_needed(key, size))
    source = saved("commits_of_a_branch", branch=None if branch == NO_BRANCH else branch)
    table = page.table_of(key, answer, columns, source, size, count=False)
    names = [lane for lane in commits.stored_lanes(page.db) if lane != CUDA]
    table.columns += [(f"{lane} agree", lane) for lane in names]
    for row in table.rows:
        row["place"] = f"PR {row['pr']}" if row["pr"] else row["kind"]
        row["committed_at"] = row["committed_at"] or row["ingested_at"]
        if row["evidence"] not in ("complete", "pruned"):
            row["evidence"] = Markup("<b>{}</b>").format(row["evidence"])
        row |= {f"{lane} agree": None for lane in names}
        for lane in row["lanes"]:
            row[f"{lane['lane']} agree"] = cells.link(page.mount.commit(row["sha"], lane["lane"]), lane_text(lane))
    return table
