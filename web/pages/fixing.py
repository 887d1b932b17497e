"""The pages about closing gaps: what to fix first, and what can be unskipped today."""

from __future__ import annotations

from parity.queries.connection import Row
from parity.questions.gaps import unskip as candidates
from parity.questions.gaps.filters import NONE, State
from parity.questions.gaps.fixes import Fix, fixes
from parity.web import cells
from parity.web.downloads import Rows
from parity.web.page import Context, Page
from parity.web.pages import filtering, gap_cells, gaps, sections
from parity.web.tables import saved


def fix_first(page: Page) -> Context:
    scope, only, asked = page.scope(), filtering.filter_of(page, gaps.FILTERS), page.get("by").lower()
    answer = fixes(page.db, scope, only, asked)
    page.notices += answer.notices
    by = asked or (Fix.SITE if any(row["grouped_by"] == Fix.SITE for row in answer) else Fix.MESSAGE)

    def its_gaps(group: Row) -> str:
        return page.link("gaps", config=",".join(scope.configs) or None, **only.given() | _filters(group, by))

    columns = (
        f"label: {by.capitalize()}, tests: Gaps, agree_points: AGREE points, gpu_minutes: GPU minutes, files, example"
    )
    source = saved("fix_first", **filtering.pinned_parameters(page, scope, only), by=asked)
    table = page.table_of("fix_first", answer, columns, source, 30)
    for row in table.rows:
        row["its_gaps"] = its_gaps(row)
        if row["grouped_by"] == Fix.SITE:
            row["label"] = gap_cells.site(row["label"], row)
        else:
            row["label"] = cells.link(row["its_gaps"], row["label"] or NONE) + cells.small("no site" * (by == Fix.SITE))
    return sections.controls(page, scope) | {
        "by": by,
        "filters": list(only.given()),
        "states": list(State),
        "groupings": page.choices("by", Fix, by),
        "groups": table.drawing("tests").linking(tests=lambda row: row["its_gaps"]),
    }


def unskip(page: Page) -> Context:
    scope = page.scope()
    answer = candidates.unskip(page.db, scope, page.get("file"))
    page.notices += answer.notices
    columns = "test, is_gap: Gap, why: Skipped because, evidence: Passes on, fails_on, command: Try it"
    table = page.table_of("unskip_candidates", answer, columns, page.own_download())
    for row in table.rows:
        site = row["site"] and cells.outside(row["site_url"], row["site"])
        row["why"] = cells.excerpt(row["message"] or "") + cells.small(site)
    return sections.controls(page, scope) | {"candidates": table}


def unskip_download(page: Page) -> Rows:
    answer = candidates.unskip(page.db, page.scope(), page.get("file"))
    page.notices += answer.notices
    return Rows("unskip_candidates", answer.columns, answer)


def _filters(group: Row, by: str) -> dict[str, str]:
    """Return the filters of the gaps page that select exactly this group."""
    if group["grouped_by"] != Fix.MESSAGE:
        return {group["grouped_by"]: group["label"] or NONE}
    filters = {"masked_message": group["masked_message"] or NONE} | ({"site": NONE} if by == Fix.SITE else {})
    return filters if group["masked_message"] else filters | {"cause": group["cause"] or NONE}
