"""The pages about time: slow files, and shards against their limit."""

from __future__ import annotations

from parity.core.errors import ParityError
from parity.core.words import CUDA
from parity.planning import LIMIT_MINUTES, MAX_SHARDS, shard_plans, stored_times
from parity.planning.shards import shards as shards_of
from parity.questions.answers import Answer
from parity.questions.scope import commits, scopes
from parity.questions.scope.neighbours import timing_base
from parity.questions.scope.scopes import Scope
from parity.questions.slow import slow as slow_files
from parity.questions.slow import slowest as slowest_files
from parity.render.document import csv_of
from parity.web import charts
from parity.web.downloads import Rows
from parity.web.mounts import linked
from parity.web.page import Context, Page, Table, saved_of, view


def slow(page: Page) -> Context:
    scope = page.scope(against_cuda=False)
    asked = (scope.name, scope.lanes, scope.configs)
    columns = "test_file: File, config, seconds: Took, share_pct: Share, results, cuda_seconds: On CUDA"
    source = saved_of(scope, "slowest_files")
    slowest = slowest_files(page.db, scope)
    context: Context = {
        "slowest": page.table_of("slowest", slowest, columns, source, 15).drawing("seconds"),
        "slowed": None,
        "against_cuda": None,
    }
    if since := page.get("before") or timing_base(page.db, scope.sha, scope.lanes):
        answer = slow_files(page.db, scopes.choose(page.db, scopes.SINCE, *asked, base=since))
        page.pinned["before"] = linked(before := answer.summary["before"])
        context |= {
            "before": commits.commit(page.db, before),
            "slowed": _slower(page, scope, answer, "slowed", "before"),
        }
    if page.lane != CUDA and page.is_compared(scope.sha):
        answer = slow_files(page.db, scopes.choose(page.db, scopes.GAPS, *asked))
        context["against_cuda"] = _slower(page, scope, answer, "against_cuda", "on CUDA")
    return page.controls(scope, with_cuda=True) | context


def _slower(page: Page, scope: Scope, answer: Answer, key: str, base: str) -> Table:
    columns = (
        f"test_file: File, config, extra_seconds: Extra, ratio, seconds: Took, base_seconds: Took {base}, "
        f"results, base_results: Results {base}"
    )
    source = saved_of(scope, "slow_files", before=answer.summary["before"])
    return page.table_of(key, answer, columns, source, size=15).drawing("extra_seconds")


def shards(page: Page) -> Context:
    # Its config is a job's own, which is not among a scope's.
    scope = scopes.choose(page.db, scopes.ONE_LANE, page.commit_name, page.one_lane())
    sha, (lane,) = scope.sha, scope.lanes
    page.show(sha, lane)
    limit, overhead = page.number("limit", LIMIT_MINUTES), page.number("overhead", 0, least=0)
    count = page.number("count", 1, most=MAX_SHARDS) if page.get("count") else None
    asked = shard_plans.Questions(60 * limit, 60 * overhead, count, nearby_counts=True)
    plan = shards_of(page.db, scope, asked, page.get("config"))
    page.notices += plan.notices
    answer, config = plan.summary, plan.summary["config"]
    page.pinned["config"] = config
    configs = [source.config for source in stored_times.sources_of(page.db, sha, [lane])]
    times = [
        *(shard["wall_seconds"] or shard["test_seconds"] or 0 for shard in answer["shards"]),
        *(shard["seconds"] + asked.overhead_seconds for shard in answer["plan"]),
    ]
    given = {"sha": sha, "lane": lane, "config": config, "counted": 1}
    file_times = view("reports", **given)
    columns = "count: Shards, wall_seconds: Slowest, headroom_seconds: Headroom, machine_hours"
    return {
        "lanes": page.lane_choices(with_cuda=True, config=None, count=None),
        "configs": page.choices("config", configs, config, count=None),
        "limit": limit,
        "overhead": overhead,
        "answer": answer,
        "scale": charts.axis(0, max(limit, max(times) / 60), least_step=1),
        "jobs": view("jobs", **given).source(page.mount),
        "plan": page.own_download(table="plan"),
        "heaviest": page.table_of(
            "heaviest", answer["heaviest_files"], "test_file: File, seconds: Test time, share_pct: Share", file_times
        ).drawing("seconds"),
        "counts": page.table_of("counts", answer["counts"], columns, page.own_download(table="counts")).linking(
            count=lambda row: page.url(count=row["count"])
        ),
    }


def shard_plan(page: Page) -> Rows:
    """Returns what the shards page offers for download: every unit of its plan, or the cost of each count."""
    answer = shards(page)["answer"]
    match table := page.get("table", "plan"):
        case "plan":
            return "shard_plan", csv_of(shard_plans.planned_units(answer), shard_plans.UNIT_COLUMNS)
        case "counts":
            return "shard_counts", csv_of(answer["counts"], list(answer["counts"][0]))
    raise ParityError(f"table is {table}. Choose one of: plan, counts.")
