"""What several pages show of a commit."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from parity.queries.commits import Side
from parity.queries.connection import Row, rows
from parity.reports.losses import losses_of, sentences
from parity.web.baselines import baseline
from parity.web.page import Page, Table, query
from parity.web.sites import linked
from parity.words import CUDA

_CONFIGS = """
    select
        c.lane, c.config, c.tests, s.cuda_total, s.gaps, s.skipped_gaps, s.missed_gaps, s.unknown, c.failed, c.flaky,
        100 - s.disagree_pct as agree_pct, coalesce(s.complete, c.complete) as complete, c.family
    from configs c
    left join parity_summary s on s.sha = :sha and s.lane = c.lane and s.config = c.config
    where c.sha = :sha
    order by c.lane = 'cuda', c.lane, c.config
"""
_FAILURES = """
    select
        a.lane, a.config, a.test_file, a.test_class, a.test_name, a.status, a.cuda_status,
        (
            select h.status from test_history h
            where (h.test_file, h.test_class, h.test_name) = (a.test_file, a.test_class, a.test_name)
                and h.sha = :before and h.lane = a.lane and h.config = a.config
        ) as status_before,
        a.also_failing_in, a.message, a.job_id
    from alerts a
    where a.sha = :sha and a.lane = :lane and not a.flaky
    order by coalesce(status_before, '') in ('FAILED', 'ERROR'), a.config, a.test_file, a.test_class, a.test_name
"""


def cards(page: Page, sha: str, lane: str | None = None) -> list[Row]:
    """Each lane's headline. Its move is given only between two sound commits, where lost evidence cannot be the cause."""
    sql = "select * from lanes where sha = :sha and coalesce(lane = :lane, 1) order by lane"
    found = rows(page.db, sql, sha=sha, lane=lane)
    shown = [card for card in found if card["lane"] != CUDA] or found
    for card in shown:
        before = baseline(page.db, sha, [card["lane"]]) if card["sound"] and card["agree_pct"] is not None else None
        earlier = rows(page.db, sql, sha=before, lane=card["lane"])
        known = earlier and earlier[0]["sound"] and earlier[0]["agree_pct"] is not None
        card |= {"before": before, "move": card["agree_pct"] - earlier[0]["agree_pct"] if known else None}
    return shown


def is_compared(page: Page, sha: str, lane: str | None) -> bool:
    """Whether CUDA has verdicts to set beside the lane's. If not, its gaps are unknown, not none."""
    sql = "select 1 from parity_summary where sha = ? and lane = ? and cuda_total"
    return bool(page.db.execute(sql, (sha, lane)).fetchone())


def configs(page: Page, sha: str) -> Table:
    compared = "agree_pct: AGREE, gaps, skipped_gaps: Skipped, missed_gaps: Missed, unknown, "
    has_cuda = page.db.execute("select 1 from parity_summary where sha = ?", (sha,)).fetchone()
    columns = f"lane, config, tests, {compared if has_cuda else ''}failed, flaky, complete"
    table = page.table(query("configs", _CONFIGS, sha=sha), columns, size=100)
    for row in table.rows:
        if not row["cuda_total"]:  # with nothing to compare, 0 gaps would be a claim
            row |= dict.fromkeys(("gaps", "skipped_gaps", "missed_gaps"))

    def to(name: str, row: Row, count: str, **more: str) -> str | None:
        return (
            page.site.page(name, sha=linked(sha), lane=row["lane"], config=row["config"], **more)
            if row[count]
            else None
        )

    return table.linking(
        gaps=lambda row: to("gaps", row, "gaps"),
        skipped_gaps=lambda row: to("gaps", row, "skipped_gaps", status="SKIPPED"),
        missed_gaps=lambda row: to("gaps", row, "missed_gaps", status="MISSED"),
        unknown=lambda row: to("absent", row, "unknown"),
        failed=lambda row: (
            page.site.page("commit", sha=linked(sha), lane=row["lane"]) + "#failures" if row["failed"] else None
        ),
    )


def failures(page: Page, sha: str, lane: str | None, before: str | None, size: int) -> Table:
    """Those that did not fail before come first."""
    on_cuda = "cuda_status: On CUDA, " * is_compared(page, sha, lane)
    columns = f"test, status, {'status_before: Before, ' if before else ''}{on_cuda}message, job_id: Job"
    return page.table(query("failures", _FAILURES, sha=sha, lane=lane, before=before), columns, size)


def losses(page: Page, sides: Iterable[Side], configs: Sequence[str] = (), with_cuda: bool = True) -> list[str]:
    return sentences(loss for side in sides for loss in losses_of(page.db, side, configs, with_cuda))
