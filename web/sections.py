"""What several pages show of a commit."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from parity.errors import ParityError
from parity.queries import commits
from parity.queries.commits import Side
from parity.queries.connection import Row, rows
from parity.reports.losses import losses_of, sentences
from parity.web.baselines import baseline
from parity.web.page import Choice, Page, Table, query
from parity.web.sites import linked
from parity.words import CUDA, HEADLINE_CONFIGS, short

NONE = "(none)"  # a group with no label, and the filter that selects it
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


class UnanswerableError(ParityError):
    """The address is right, but what is stored cannot answer it. An empty table would look like good news."""


def cards(page: Page, sha: str, lane: str | None = None) -> list[Row]:
    """Each lane's headline, and how far it moved: given only between sound commits that ran the whole suite."""
    sql = "select * from lanes where sha = :sha and coalesce(lane = :lane, 1) order by lane"
    found = rows(page.db, sql, sha=sha, lane=lane)
    shown = [card for card in found if card["lane"] != CUDA] or found
    in_history = commits.commit(page.db, sha)["position"]
    for card in shown:
        before = baseline(page.db, sha, [card["lane"]]) if in_history and card["sound"] else None
        card["move"] = None
        for earlier in rows(page.db, sql, sha=before, lane=card["lane"]):
            if earlier["sound"] and None not in (earlier["agree_pct"], card["agree_pct"]):
                move, is_exact = card["agree_pct"] - earlier["agree_pct"], not (card["unknown"] or earlier["unknown"])
                card |= {"before": before, "move": move, "move_is_exact": is_exact}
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


def need_details(page: Page, sha: str) -> None:
    if commits.commit(page.db, sha)["pruned"]:
        raise UnanswerableError(
            f"{short(sha)} was pruned, so only its summary is left. Choose another, or ingest it again."
        )


class Scope(NamedTuple):
    """The commit, lane and config that a page is about, with the links that change them."""

    commit: Row
    lane: str
    config: str  # '' for all
    lanes: list[Choice]
    configs: list[Choice]
    losses: list[str]
    outside_headline: list[str]  # configs whose gaps are shown, and that AGREE % leaves out

    @property
    def sha(self) -> str:
        return str(self.commit["sha"])

    @property
    def parameters(self) -> dict[str, str]:
        return {"sha": self.sha, "lane": self.lane, "config": self.config}


def scope(page: Page, against_cuda: bool = True) -> Scope:
    commit, config = page.commit(), page.get("config")
    sha = commit["sha"]
    need_details(page, sha)
    sql = f"select lane, config from {'parity_summary' if against_cuda else 'configs'} where sha = ? and "
    stored = page.db.execute(sql + ("cuda_total" if against_cuda else "tests"), (sha,)).fetchall()
    lanes = [lane for lane in commits.lanes_of(page.db, sha) if any(row[0] == lane for row in stored)]
    lane = page.lane(sha, [lane for lane in lanes if lane != CUDA] or lanes)
    if lane not in lanes or lane is None:
        lack = (
            "no results that can be compared with CUDA's, so its gaps are not known" if against_cuda else "no results"
        )
        raise UnanswerableError(
            f"{Side(sha, lane)} has {lack}. Choose another commit or lane, or ingest or import both the lane and cuda."
        )
    configs = [row[1] for row in stored if row[0] == lane]
    if config and config not in configs:
        raise ParityError(
            f"{Side(sha, lane)} has no results for the config {config}. Choose one of: {', '.join(configs)}."
        )
    return Scope(
        commit,
        lane,
        config,
        page.choices("lane", lanes, lane, sha=linked(sha), config=None),
        page.choices("config", configs, config, every="all"),
        losses(page, [Side(sha, lane)], [config] if config else [], with_cuda=against_cuda),
        [each for each in configs if each not in HEADLINE_CONFIGS] if against_cuda and not config else [],
    )


def recent_lanes(page: Page, commit: Row, span: int) -> list[str]:
    """Of a commit and those before it. CUDA last."""
    sql = """
        select distinct lane from lanes
        where sha = :sha or sha in (
            select sha from commits where branch = :branch and position <= :position order by position desc limit :span
        )
        order by lane = 'cuda', lane
    """
    return [lane for (lane,) in page.db.execute(sql, commit | {"span": span})]
