"""Find and store the sites of all a commit's gaps."""

from __future__ import annotations

import gc
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.identity import source_path
from parity.core.progress import Progress
from parity.core.words import plural
from parity.ingest.database import writing
from parity.queries import catalog
from parity.queries.connection import repository
from parity.queries.database import now, transaction
from parity.source.authors import Authorship, authors_of
from parity.source.checkout import Checkout, opened
from parity.source.pytorch.absences import NO_CLASS, NO_LOG, NO_TEST
from parity.source.pytorch.sites import Gap, Site
from parity.source.searches import Search, search_all

_SITE = ("path", "line", "kind", "text", "issue_url", "owners", "blob", *Authorship._fields, "condition")
_SKIP = ("test_file", *Gap._fields)


class Blame(NamedTuple):
    sites: dict[tuple[str, Gap], Site | None]  # by test file and gap
    warnings: list[str]


def blame(db: sqlite3.Connection, sha: str, checkout: Checkout, progress: Progress) -> Blame:
    """Finds and stores the sites of the commit's gaps, with their authors. Returns the sites, and warnings."""
    gaps, repo = _gaps_by_file(db, sha), repository(db)
    last = {test_file: found for test_file in gaps if (found := _last_search(db, test_file, repo))}
    searches: dict[str, Search] = {}
    for test_file, found in search_all(checkout, {name: own.values() for name, own in gaps.items()}, last, repo):
        searches[test_file] = found
        progress.step("reading test files", len(searches), len(gaps))
    changed = {test_file: found for test_file, found in searches.items() if found != last.get(test_file)}
    sites = {(test_file, gap): searches[test_file].sites[own[gap]] for test_file, own in gaps.items() for gap in own}
    absent = [test_file for test_file, found in searches.items() if not found.has_file]
    if absent and len(absent) == len(gaps) and not any(sites.values()) and not checkout.sha:
        raise ParityError(
            f"{checkout.folder} has no test file with a gap, such as test/{source_path(absent[0])}. "
            "Give --source the top folder of a PyTorch checkout."
        )
    distinct = set(filter(None, sites.values()))
    authors = _known_authors(db, distinct)
    lines = defaultdict(set)
    for site in distinct:
        if site[:2] not in authors:
            lines[site.path].add(site.line)
    authors |= authors_of(checkout, lines, partial(progress.step, "git blame"))
    warnings = [f"{checkout.why}, so its files were read as they are now. Lines may differ."] if checkout.why else []
    if not checkout.sha and db.execute("select 1 from _blames where sha = ? and at_commit", (sha,)).fetchone():
        warnings.append("the stored sites came from the commit's own source, so they are kept.")
    else:
        _store_sites(db, sha, bool(checkout.sha), sites, authors, changed)
    problems = {path: problem for found in searches.values() for path, problem in found.problems.items()}
    warnings += [f"{path} does not parse ({problem}), so no site in it is known." for path, problem in problems.items()]
    if absent:
        warnings.append(f"the checkout has no Python file for {plural(len(absent), 'test file')}, such as {absent[0]}.")
    if checkout.sha and (nameless := {site[:2] for site in distinct} - set(authors)):
        warnings.append(
            f"git cannot tell who wrote {plural(len(nameless), 'site')}. In a shallow clone, run: git fetch --unshallow"
        )
    return Blame(sites, warnings)


def keep_current(database: Path, folder: Path, shas: Sequence[str], progress: Progress) -> list[str]:
    """Blames the commits that need it and that the checkout has. Returns warnings."""
    warnings, lacking = [], []
    with writing(database) as db:
        for sha in shas:
            if _is_blamed(db, sha):
                continue
            with opened(folder, sha) as checkout:
                if checkout.sha:
                    warnings += blame(db, sha, checkout, progress).warnings
                    gc.collect()  # its syntax trees, which a search seldom stops to collect
                else:
                    lacking.append(checkout.why)
    if lacking:
        warnings.append(f"{plural(len(lacking), 'commit')} got no sites: {lacking[-1]}. The next sync tries again.")
    return list(dict.fromkeys(warnings))


def _gaps_by_file(db: sqlite3.Connection, sha: str) -> dict[str, dict[Gap, Gap]]:
    """Returns the gaps of all the commit's lanes: each as it is stored, and as it is to be looked for."""

    @cache
    def ran(lane: str, test_file: str, test_class: str | None) -> bool:
        sql = "select 1 from verdicts where (sha, lane, test_file) = (?1, ?2, ?3) and (?4 is null or test_class = ?4) limit 1"
        return bool(db.execute(sql, (sha, lane, test_file, test_class)).fetchone())

    found: dict[str, dict[Gap, Gap]] = defaultdict(dict)
    sql = "select lane, test_file, test_class, test_name, coalesce(message, ''), coalesce(cause, '') from gaps where sha = ?"
    for lane, test_file, *facts in db.execute(sql, (sha,)).fetchall():
        found[test_file].setdefault(gap := Gap(*facts), gap)
        if gap.cause == NO_LOG and ran(lane, test_file, None):  # which does not say how much is absent
            found[test_file][gap] = gap._replace(cause=NO_TEST if ran(lane, test_file, gap.test_class) else NO_CLASS)
    return dict(sorted(found.items()))


def _is_blamed(db: sqlite3.Connection, sha: str) -> bool:
    """Returns whether each of the commit's gaps has been looked for, in the commit's own source."""
    sql = """
        select not exists (
            select 1 from gaps g where sha = :sha and not exists (select 1 from _blamed_gaps b where {{ blamed('b', 'g') }})
        ) and coalesce((select at_commit from _blames where sha = :sha), 1)
    """
    return bool(db.execute(catalog.render(sql), {"sha": sha}).fetchone()[0])


def _last_search(db: sqlite3.Connection, test_file: str, repo: str) -> Search | None:
    row = db.execute("select search from _searches where test_file = ?", (test_file,)).fetchone()
    return Search.from_json(row[0], repo) if row else None


def _known_authors(db: sqlite3.Connection, sites: Iterable[Site]) -> dict[tuple[str, int], Authorship]:
    """Returns the authors already stored for these lines, in files of the same content."""
    sql = f"select {', '.join(Authorship._fields)} from _sites where (path, blob, line) = (?, ?, ?) and commit_sha not null"
    rows = ((site, db.execute(sql, (site.path, site.blob, site.line)).fetchone()) for site in sites)
    return {(site.path, site.line): Authorship(*row) for site, row in rows if row}


def _store_sites(
    db: sqlite3.Connection,
    sha: str,
    at_commit: bool,
    sites: Mapping[tuple[str, Gap], Site | None],
    authors: Mapping[tuple[str, int], Authorship],
    searches: Mapping[str, Search],
) -> None:
    """Stores the sites of a commit, in place of any that it had."""
    with transaction(db):
        db.execute("delete from _skip_sites where blame_id = (select id from _blames where sha = ?)", (sha,))
        sql = "insert or replace into _blames (sha, at_commit, blamed_at) values (?, ?, ?)"
        blame_id = db.execute(sql, (sha, at_commit, now())).lastrowid
        ids = {
            site: _id_of(db, "_sites", _SITE, (*site[:7], *authors.get(site[:2], Authorship()), site.condition))
            for site in dict.fromkeys(sites.values())
            if site
        }
        rows = [
            (blame_id, _id_of(db, "_skips", _SKIP, (test_file, *gap)), ids[site] if site else None)
            for (test_file, gap), site in sites.items()
        ]
        db.executemany("insert into _skip_sites values (?, ?, ?)", rows)
        kept = [(test_file, search.to_json()) for test_file, search in searches.items()]
        db.executemany("insert or replace into _searches values (?, ?)", kept)


def _id_of(db: sqlite3.Connection, table: str, columns: tuple[str, ...], values: tuple[object, ...]) -> int:
    same = " and ".join(f"{column} is ?" for column in columns)
    if row := db.execute(f"select id from {table} where {same}", values).fetchone():
        return int(row[0])
    sql = f"insert into {table} ({', '.join(columns)}) values ({', '.join('?' * len(columns))})"
    return db.execute(sql, values).lastrowid or 0
