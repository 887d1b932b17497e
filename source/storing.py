"""Keep sites, searches and trial runs in the database."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

from parity.queries import catalog
from parity.queries.database import now, transaction
from parity.source.authors import Authorship
from parity.source.patch.scratch import Machine
from parity.source.patch.trials import Record, Test
from parity.source.pytorch.absences import NO_CLASS, NO_LOG, NO_TEST
from parity.source.pytorch.locating import Gap
from parity.source.pytorch.sites import Site
from parity.source.searches import Search

_SITE = ("path", "line", "kind", "text", "issue_url", "owners", "blob", *Authorship._fields)
_SKIP = ("test_file", *Gap._fields)


def gaps_by_file(db: sqlite3.Connection, sha: str) -> dict[str, dict[Gap, Gap]]:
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


def is_blamed(db: sqlite3.Connection, sha: str) -> bool:
    """Returns whether each of the commit's gaps has been looked for, in the commit's own source."""
    sql = """
        select not exists (
            select 1 from gaps g where sha = :sha and not exists (select 1 from _blamed_gaps b where {{ blamed('b', 'g') }})
        ) and coalesce((select at_commit from _blames where sha = :sha), 1)
    """
    return bool(db.execute(catalog.render(sql), {"sha": sha}).fetchone()[0])


def last_search(db: sqlite3.Connection, test_file: str, repo: str) -> Search | None:
    row = db.execute("select search from _searches where test_file = ?", (test_file,)).fetchone()
    return Search.from_json(row[0], repo) if row else None


def known_authors(db: sqlite3.Connection, sites: Iterable[Site]) -> dict[tuple[str, int], Authorship]:
    """Returns the authors already stored for these lines, in files of the same content."""
    sql = f"select {', '.join(Authorship._fields)} from _sites where (path, blob, line) = (?, ?, ?) and commit_sha not null"
    rows = ((site, db.execute(sql, (site.path, site.blob, site.line)).fetchone()) for site in sites)
    return {(site.path, site.line): Authorship(*row) for site, row in rows if row}


def store_sites(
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
            site: _id_of(db, "_sites", _SITE, (*site[:7], *authors.get(site[:2], Authorship())))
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


def store_trial(db: sqlite3.Connection, sha: str, site: Site, machine: Machine, records: Mapping[Test, Record]) -> None:
    with transaction(db):
        sql = "insert into _trials (sha, path, line, ran_at, hardware, rocm_version, torch_version) values (?, ?, ?, ?, ?, ?, ?)"
        trial_id = db.execute(sql, (sha, site.path, site.line, now(), *machine)).lastrowid
        sql = """
            insert into _trial_tests (trial_id, config, test_file, test_class, test_name, outcome, passes, runs, message)
            values (?, ?, ?, ?, ?, ?, ?, ?, ?)
        """
        db.executemany(sql, [(trial_id, *test, *record) for test, record in records.items()])


def _id_of(db: sqlite3.Connection, table: str, columns: tuple[str, ...], values: tuple[object, ...]) -> int:
    same = " and ".join(f"{column} is ?" for column in columns)
    if row := db.execute(f"select id from {table} where {same}", values).fetchone():
        return int(row[0])
    sql = f"insert into {table} ({', '.join(columns)}) values ({', '.join('?' * len(columns))})"
    return db.execute(sql, values).lastrowid or 0
