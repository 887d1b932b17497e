"""Search one test file for the sites of its gaps, unless nothing that the last search read has changed."""

from __future__ import annotations

import gc
import json
import zlib
from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import decode_source
from pathlib import Path

from parity.core.garbage import collect_rarely
from parity.ingest.workers import workers
from parity.source.checkout import Checkout
from parity.source.patch.editing import Unliftable
from parity.source.patch.lifting import Lifter
from parity.source.python.modules import LARGEST_FILE, WHOLE_FILE, Library
from parity.source.python.outlines import UNREADABLE, outline_of
from parity.source.pytorch.sites import Gap, Locator, Site, issue_in, path_of, site_at
from parity.source.pytorch.skips import Place

_WORTH_PROCESSES = 20  # files
_PARSED_AHEAD = 4  # files


@dataclass(frozen=True)
class Search:
    sites: dict[Gap, Site | None]
    has_file: bool
    problems: dict[str, str]  # why each file that it needed does not parse
    version: str
    paths_sought: dict[str, bool]
    blobs: dict[str, str]  # of the files that it read
    digests: dict[str, tuple[list[str], int]]  # the names that it read, where they are all that matters of a file
    outline: str  # of the test file, packed, for when only a helper changes

    def to_json(self) -> str:
        distinct = {site: place for place, site in enumerate(dict.fromkeys(self.sites.values()))}
        gaps = [(gap, distinct[site]) for gap, site in self.sites.items()]
        return json.dumps(vars(self) | {"sites": list(distinct), "gaps": gaps})

    @classmethod
    def from_json(cls, text: str, repo: str) -> Search | None:
        """Returns the stored search, or None for one that other code made."""
        fields = json.loads(text)
        if fields["version"] != _version(repo):
            return None
        sites = [site and Site(*site) for site in fields["sites"]]
        gaps = {Gap(*gap): sites[place] for gap, place in fields.pop("gaps")}
        return cls(**fields | {"sites": gaps})


def search_all(
    checkout: Checkout, gaps: Mapping[str, Collection[Gap]], last: Mapping[str, Search], repo: str
) -> Iterator[tuple[str, Search]]:
    """Yields each test file with its search. `last` is the searches of earlier commits."""
    collect_rarely()
    library, stale = Library(checkout), []
    for test_file, own in gaps.items():
        before = last.get(test_file)
        if before and all(gap in before.sites for gap in own) and (renewed := _renewed(library, before)):
            yield test_file, renewed
        else:
            stale.append(test_file)
    paths = {test_file: path_of(library, test_file) or "" for test_file in stale}
    known = {
        test_file: last[test_file].outline
        for test_file, path in paths.items()
        if test_file in last and path and last[test_file].blobs.get(path) == checkout.blob(path)
    }
    judged = {site._replace(condition=""): site for search in last.values() for site in search.sites.values() if site}
    with closing(_outlines(library, [path for test_file, path in paths.items() if test_file not in known])) as made:
        for test_file, path in paths.items():
            outline = known[test_file] if test_file in known else next(made)
            library.outlines[path] = zlib.decompress(b64decode(outline)).decode(errors="surrogatepass")
            yield test_file, _search(library, test_file, gaps[test_file], judged, outline, repo)


def _outlines(library: Library, paths: Sequence[str]) -> Generator[str, None, None]:
    """Yields each file's outline. Parsing is most of the work, so other processes do it while this one searches."""
    contents = (library.checkout.read(path) if path else b"" for path in paths)
    if len(paths) < _WORTH_PROCESSES:
        yield from map(_packed_outline, contents)
        return
    with workers() as running:
        waiting: deque[Future[str]] = deque()
        for content in contents:
            waiting.append(running.pool.submit(_packed_outline, content))
            if len(waiting) > _PARSED_AHEAD:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _packed_outline(content: bytes) -> str:
    try:
        outline = outline_of(decode_source(content)) if len(content) <= LARGEST_FILE else ""
    except UNREADABLE:  # which the search will report
        outline = ""
    return b64encode(zlib.compress(outline.encode(errors="surrogatepass"))).decode()


def _search(
    library: Library, test_file: str, gaps: Collection[Gap], judged: dict[Site, Site], outline: str, repo: str
) -> Search:
    """Returns a new search. `judged` gives each site met so far with its condition, and gains the new ones."""
    library.begin_search()
    # The last search's evaluators hold cycles. A syntax tree holds none, so the collector need never go through it.
    gc.collect()
    if path := path_of(library, test_file):
        library.module(path)
    gc.freeze()
    locator = Locator(library, test_file)
    places = {gap: locator.site(gap) for gap in sorted(gaps)}
    blobs = {path: library.checkout.blob(path) for path in library.names_read}
    with_sites = {place.module.path for place in places.values() if place}
    digests = {
        path: (sorted(names), module.digest(names))
        for path, names in library.names_read.items()
        if WHOLE_FILE not in names and path not in with_sites and (module := library.module(path))
    }
    problems = {path: library.problems[path] for path in blobs if path in library.problems}
    described: dict[Place | None, Site] = {}
    for gap, place in places.items():
        if place and place not in described:
            site = site_at(place, blobs[place.module.path], repo)
            site = site._replace(issue_url=site.issue_url or issue_in(gap.message, repo))
            if site not in judged:
                judged[site] = site._replace(condition=_condition(Lifter(library, place.module), site))
            described[place] = judged[site]
    library.release_tests()
    sites = {gap: described.get(place) for gap, place in places.items()}
    return Search(sites, bool(locator.path), problems, _version(repo), library.paths_sought, blobs, digests, outline)


def _condition(lifter: Lifter, site: Site) -> str:
    """Returns what the site's condition reads."""
    try:
        reads = lifter.reads([site])
    except Unliftable:
        return "unknown"
    return "version" if reads.version else "architecture" if reads.architecture else "rocm"


def _renewed(library: Library, last: Search) -> Search | None:
    """Returns the last search, if it still holds."""
    library.begin_search()
    if any(library.has(path) != found for path, found in last.paths_sought.items()):
        return None
    blobs = {path: library.checkout.blob(path) for path in last.blobs}
    changed = [path for path in blobs if blobs[path] != last.blobs[path]]
    if not all(path in last.digests for path in changed):
        return None
    for path in changed:
        (names, digest), module = last.digests[path], library.module(path)
        if not module or module.digest(names) != digest:
            return None
    return replace(last, blobs=blobs)


@cache
def _version(repo: str) -> str:
    """Returns a mark that changes with this package's code."""
    files = sorted(path for path in Path(__file__).parent.rglob("*") if path.suffix in (".py", ".txt"))
    return f"{repo} {zlib.crc32(b''.join(path.read_bytes() for path in files))}"
