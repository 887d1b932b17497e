"""The home page, and the list of commits."""

from __future__ import annotations

from parity.queries import commits
from parity.queries.commits import Side
from parity.queries.connection import Row, main_branch, repository
from parity.web import charts, sections
from parity.web.baselines import baseline
from parity.web.page import Context, Page, query, saved
from parity.web.sites import linked

_SPANS = ("30", "100", "300", "1000")
_TREND = """
    select c.sha, c.committed_at, l.lane, l.agree_pct, l.agree_min_pct, l.agree_max_pct, l.gaps, l.complete, l.sound
    from (select sha, committed_at, position from commits where branch = :branch order by position desc limit :commits) c
    cross join lanes l on l.sha = c.sha
    where l.lane != 'cuda' and l.vendor != 'other'
    order by c.position, l.lane
"""
_COMMITS = """
    select
        sha,
        coalesce('PR ' || pr, branch, kind) as place,
        coalesce(committed_at, ingested_at) as committed_at,
        title,
        (
            select group_concat(lane || iif(agree_pct is null, '', printf(' %.2f%%', agree_pct)) || iif(complete, '', '*'), ', ')
            from lanes l where l.sha = c.sha and (l.lane != 'cuda' or not l.complete)
        ) as lanes,
        complete
    from commits c
    where {}
"""
# One step for each branch, where `distinct` would visit every commit.
_BRANCHES = """
    with recursive branches (name) as (
        select min(branch) from commits
        union all
        select (select min(branch) from commits where branch > name) from branches where name is not null
    )
    select name from branches where name is not null
"""


def home(page: Page) -> Context:
    commit, span = page.commit(), page.number("commits", 100, most=5_000)
    sha, branch = commit["sha"], commit["branch"] or main_branch(page.db)
    trend = query("agree_trend", _TREND, branch=branch, commits=span)
    history = page.rows(trend)
    lanes = commits.compared_lanes(page.db, sha)
    lane = page.lane(sha, lanes or commits.lanes_of(page.db, sha))
    before = baseline(page.db, sha, [lane]) if lane else None
    context: Context = {
        "repository": repository(page.db),
        "commit": commit,
        "branch": branch,
        "newer": _newer(page, commit),
        "cards": _cards(page, sha, history),
        "trend": charts.trend(history),
        "trend_source": page.source(trend),
        "spans": page.choices("commits", _SPANS, str(span)) if len(history) > 30 or page.get("commits") else [],
        "configs": sections.configs(page, sha),
        "losses": sections.losses(page, [Side(sha)]),
        "lane": lane,
        "lanes": page.choices("lane", lanes, lane, sha=page.get("sha") or linked(sha)),
        "before": before,
        "new_gaps": None,
        "failures": sections.failures(page, sha, lane, before, size=6) if lane and not commit["pruned"] else None,
    }
    if (
        before
        and not commit["pruned"]
        and sections.is_compared(page, sha, lane)
        and sections.is_compared(page, before, lane)
    ):
        new_gaps = saved("new_gaps", sha_a=before, lane_a=lane, sha_b=sha, lane_b=lane)
        context["new_gaps"] = page.table(new_gaps, "test, status, cause, message", size=6)
    return context


def stored_commits(page: Page) -> Context:
    branch = page.get("branch", main_branch(page.db))
    columns = "sha: Commit, committed_at: Time (UTC), title, lanes: AGREE, complete"
    history = query("history", _COMMITS.format("branch = :branch order by position desc"), branch=branch)
    outside = "branch is null order by coalesce(committed_at, ingested_at) desc"
    branches = [name for (name,) in page.db.execute(_BRANCHES)]
    return {
        "branch": branch,
        "branches": page.choices("branch", branches, branch),
        "history": page.table(history, columns, size=50, count=False),
        "others": page.table(query("others", _COMMITS.format(outside)), f"place: Kind, {columns}", count=False),
    }


def _newer(page: Page, commit: Row) -> Row | None:
    """The branch's tip, when it is not the commit shown."""
    sql = "select sha from commits where branch = :branch and position > :position order by position desc limit 1"
    tip = page.db.execute(sql, commit).fetchone()
    return commits.commit(page.db, tip[0]) if tip else None


def _cards(page: Page, sha: str, history: list[Row]) -> list[Row]:
    """Not every lane runs on every commit, so one that did not is shown as it last was."""
    cards = sections.cards(page, sha)
    last_sound = {row["lane"]: row["sha"] for row in history if row["sound"]}
    for lane in sorted(last_sound.keys() - {card["lane"] for card in cards}):
        cards += [card | {"elsewhere": True} for card in sections.cards(page, last_sound[lane], lane)]
    return cards
