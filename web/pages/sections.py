"""What several pages show of a commit."""

from __future__ import annotations

from parity.core.words import CUDA, HEADLINE_CONFIGS, MISSED, SKIPPED
from parity.queries.connection import Row
from parity.questions import moves, notices
from parity.questions.scope import commits, missing_lanes
from parity.questions.scope.commits import Side
from parity.questions.scope.scopes import Scope
from parity.render.wording import percent_text
from parity.web.page import Context, Link, Page, Table, saved, view


def cards(page: Page, sha: str, lane: str | None = None) -> list[Row]:
    """Return each lane's headline, with the move that `parity report` gives. CUDA has one only when it is alone.

    Among all of a commit's lanes, one that lacks its build has a card that says so.
    """
    found = sorted(page.rows(view("lanes", sha=sha, lane=lane)), key=lambda card: card["lane"])
    aside = [] if lane else [each for each in commits.lanes_aside(page.db, sha) if each != page.lane]
    found = [card for card in found if card["lane"] not in aside]
    shown = [card for card in found if card["lane"] != CUDA] or found
    by_lane = {card["lane"]: card | {"move": moves.move(page.db, sha, card["lane"])} for card in shown}
    for card in by_lane.values():
        sql = "select count(*) from failures where sha = :sha and lane = :lane and test_name is null"
        (card["unnamed"],) = page.db.execute(sql, card).fetchone()
    for name, why in ({} if lane else missing_lanes.unbuilt(page.db, sha)).items():
        by_lane.setdefault(name, {"sha": sha, "lane": name, "tests": 0})["unbuilt"] = why
    return [{"unbuilt": None, "move": None, "complete": None, "unnamed": 0} | card for card in by_lane.values()]


def is_compared(page: Page, sha: str, lane: str | None) -> bool:
    """Return whether CUDA has verdicts to set beside the lane's. If not, its gaps are unknown, not none."""
    return any(row["cuda_total"] for row in page.rows(view("parity_summary", sha=sha, lane=lane or "")))


def note_every_lane(page: Page, sha: str) -> None:
    """Add the notices of a page that shows all of a commit's lanes."""
    usual = commits.usual_lanes(page.db, sha)
    sides = [Side(sha, lane) for lane in commits.lanes_of(page.db, sha) if lane in (*usual, page.lane)]
    if page.lane is None or page.lane in usual:
        page.notices += notices.personal_runs(page.db, sha)
    page.notices += notices.of_commit(page.db, sha) + notices.of_sides(page.db, sides, with_cuda=True)


def configs(page: Page, sha: str) -> Table:
    columns = (
        "lane, config, tests, agree: AGREE, gaps, actionable_gaps: Actionable, skipped_gaps: Skipped, "
        "missed_gaps: Missed, unknown, failed, flaky, complete"
    )
    table = page.table(saved("configs_of_a_commit", sha=sha), columns, "configs", size=100)
    if all(row["actionable_gaps"] == row["gaps"] for row in table.rows):
        table.columns.remove(("actionable_gaps", "Actionable"))
    for row in table.rows:
        row["agree"] = None
        if row["cuda_total"]:
            figures = moves.figures_in(page.db, Side(sha, row["lane"]), [row["config"]])
            row["agree"] = percent_text(figures.agree_pct, figures.agree_range, figures.sound)

    def to(name: str, count: str, **more: str) -> Link:
        return lambda row: page.link(name, lane=row["lane"], config=row["config"], **more) if row[count] else None

    return table.linking(
        gaps=to("gaps", "gaps"),
        skipped_gaps=to("gaps", "skipped_gaps", status=SKIPPED),
        missed_gaps=to("gaps", "missed_gaps", status=MISSED),
        unknown=to("absent", "unknown"),
        failed=lambda row: page.link("commit", lane=row["lane"]) + "#failures" if row["failed"] else None,
    )


def failures(page: Page, sha: str, lane: str, before: str | None, size: int) -> Table:
    on_cuda = "cuda_status: On CUDA, " * is_compared(page, sha, lane)
    columns = f"test, status, {'status_before: Before, ' if before else ''}{on_cuda}message, job_id: Job"
    return page.table(saved("failures_of_a_commit", sha=sha, lane=lane, before=before), columns, "failures", size)


def controls(page: Page, scope: Scope, with_cuda: bool = False) -> Context:
    """Return what the macro `heading` needs, on a page about one commit, lane and config."""
    stored = sorted(commits.configs_of(page.db, Side(scope.sha, page.lane)))
    outside = [config for config in stored if config not in HEADLINE_CONFIGS]
    return {
        "lanes": page.lane_choices(with_cuda, config=None),
        "configs": page.choices("config", stored, next(iter(scope.configs), None), every="all"),
        "outside_headline": outside if scope.against_cuda and not scope.configs else [],
    }


def parameters(scope: Scope) -> dict[str, str]:
    """Return the parameters of a saved query about the scope."""
    return {"sha": scope.sha, "lane": scope.lanes[0], "config": ",".join(scope.configs)}
