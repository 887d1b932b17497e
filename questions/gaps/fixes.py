"""What should we fix first? Groups of gaps, ranked for each lane, and the sites that make them."""

from __future__ import annotations

import sqlite3
from collections import Counter, defaultdict
from enum import StrEnum

from parity.core.errors import NotFound
from parity.queries.connection import Row
from parity.questions.answers import Answer
from parity.questions.gaps import matching
from parity.questions.gaps.filters import Filter
from parity.questions.gaps.gaps import sites_of, without_site
from parity.questions.scope import commits
from parity.questions.scope.scopes import Scope

_FIXES = (
    "sha lane label tests agree_points gpu_minutes files example grouped_by text url author pr masked_message cause"
    " wont_fix"
)
_SITES = "sha site path line tests lanes kind text commit author authored_at pr issue_url owners url example"
_ANY = "select lane from ({}) order by lane limit 1"


class Fix(StrEnum):
    """What the gaps of a ranked group share."""

    SITE = "site"
    MESSAGE = "message"
    TEMPLATE = "template"
    OPERATOR = "operator"
    DTYPE = "dtype"
    REASON = "reason"
    FILE = "file"


def fixes(db: sqlite3.Connection, scope: Scope, only: Filter, by: str | None = None) -> Answer:
    """Return the groups of the gaps that match, largest first: by site where sites are stored, else by message."""
    by = by and str(by).lower()
    if by and by not in list(Fix):
        raise NotFound(f"gaps cannot be ranked by {by}. Choose one of: {', '.join(Fix)}.")
    groups = matching.select(db, scope, only, "fix_first", by=by or "")
    found: list[Row] = [{"sha": scope.sha} | group for group in groups]
    # A gap with no operator, dtype or reason matches, and yet is in no such group.
    notices = matching.notices_of(db, scope, only, bool(found or matching.select(db, scope, only, sql=_ANY)))
    by_site = by == Fix.SITE or any(group["grouped_by"] == Fix.SITE for group in found)
    if by_site and (unsited := sum(group["tests"] for group in found if group["grouped_by"] != Fix.SITE)):
        notices.append(without_site(unsited, sum(group["tests"] for group in found)))
    return Answer(found, _FIXES.split(), notices, commits.commit(db, scope.sha))


def sites(db: sqlite3.Connection, scope: Scope, only: Filter) -> Answer:
    """Return the ranking by site with its lanes together, a row for each site. The summary has the gaps with no site."""
    groups, stored = fixes(db, scope, only, Fix.SITE), sites_of(db, scope.sha)
    by_site, unsited = defaultdict(list), []
    for group in groups:
        if group["grouped_by"] == Fix.SITE:
            by_site[group["label"]].append(group)
        else:
            unsited.append(
                {"lane": group["lane"], "tests": group["tests"], "message": group["label"], "example": group["example"]}
            )
    # A test that is a gap on two lanes is one test.
    sql = "select site, config, test_file, test_class, test_name from ({}) where site is not null"
    tests = Counter(site for site, *_ in {tuple(gap.values()) for gap in matching.select(db, scope, only, sql=sql)})
    found: list[Row] = [
        stored[site]
        | {
            "commit": stored[site]["commit_sha"],
            "tests": tests[site],
            "lanes": ", ".join(group["lane"] for group in own),
            "example": min(group["example"] for group in own),
        }
        for site, own in by_site.items()
    ]
    found.sort(key=lambda site: (-site["tests"], site["path"], site["line"]))
    summary = {
        "sha": scope.sha,
        "lanes": scope.lanes,
        "gaps": sum(group["tests"] for group in groups),
        "gaps_without_site": sum(group["tests"] for group in unsited),
        "without_site": unsited,
    }
    return Answer(found, _SITES.split(), groups.notices, groups.commit, summary)
