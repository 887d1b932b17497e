"""Find and store the sites of all a commit's gaps."""

from __future__ import annotations

import gc
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.identity import source_path
from parity.core.progress import Progress
from parity.core.words import plural
from parity.ingest.database import writing
from parity.queries.connection import repository
from parity.source import storing
from parity.source.authors import authors_of
from parity.source.checkout import Checkout, opened
from parity.source.python.modules import Library
from parity.source.pytorch.locating import Gap
from parity.source.pytorch.sites import Site
from parity.source.searches import Search, search_all


class Blame(NamedTuple):
    sites: dict[tuple[str, Gap], Site | None]  # by test file and gap
    warnings: list[str]


def blame(db: sqlite3.Connection, sha: str, checkout: Checkout, progress: Progress) -> Blame:
    gaps, repo, library = storing.gaps_by_file(db, sha), repository(db), Library(checkout)
    last = {test_file: found for test_file in gaps if (found := storing.last_search(db, test_file, repo))}
    searches: dict[str, Search] = {}
    for test_file, found in search_all(library, {name: own.values() for name, own in gaps.items()}, last, repo):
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
    authors = storing.known_authors(db, distinct)
    lines = defaultdict(set)
    for site in distinct:
        if site[:2] not in authors:
            lines[site.path].add(site.line)
    authors |= authors_of(checkout, lines, partial(progress.step, "git blame"))
    storing.store_sites(db, sha, bool(checkout.sha), sites, authors, changed)

    warnings = [f"{checkout.why}, so its files were read as they are now. Lines may differ."] if checkout.why else []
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
            if storing.is_blamed(db, sha):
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
