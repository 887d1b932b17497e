"""Who last changed a line, and in which commit and pull request."""

from __future__ import annotations

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

from parity.source.checkout import Checkout, GitError, git

_WORTH_ONE_WALK = 8  # files
# 9f2c...e1 12 14 1, then "author A. Name" and "author-time 1700000000" among the lines that follow
_BLAMED = re.compile(r"(?m)^([0-9a-f]{40,64}) \d+ (\d+).*\nauthor (.*)\n.*\nauthor-time (-?\d{1,11})$")
# Pull Request resolved: https://github.com/pytorch/pytorch/pull/12345
_RESOLVED = re.compile(r"(?m)^Pull[ -]Request[ -]resolved: \S+/pull/(\d{1,9})\b", re.IGNORECASE)
# Skip a test on ROCm (#12345)
_SQUASHED = re.compile(r"\(#(\d{1,9})\)\s*$")


class Authorship(NamedTuple):
    commit_sha: str | None = None
    author: str | None = None
    authored_at: str | None = None
    pr: int | None = None


class _Change(NamedTuple):
    sha: str
    is_merge: bool


def authors_of(
    checkout: Checkout, lines: Mapping[str, Collection[int]], step: Callable[[int, int], None]
) -> dict[tuple[str, int], Authorship]:
    """Returns the authors by path and line, less what git cannot tell, such as a line older than a shallow clone."""
    if not lines:
        return {}
    try:
        shallow = checkout.folder / os.fsdecode(git(checkout.folder, "rev-parse", "--git-path", "shallow").strip())
    except GitError:
        return {}
    cut_off = shallow.read_text().split() if shallow.is_file() else []
    found: dict[tuple[str, int], Authorship] = {}
    step(0, len(lines))
    changes = _changes(checkout, lines) if checkout.sha and len(lines) >= _WORTH_ONE_WALK else {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(lambda path: _blame(checkout, path, lines[path], changes.get(path, [])), lines)
        for done, blamed in enumerate(results, 1):
            found |= {place: who for place, who in blamed.items() if who.commit_sha not in cut_off}
            step(done, len(lines))
    prs = _pull_requests(checkout, sorted({who.commit_sha for who in found.values() if who.commit_sha}))
    return {place: who._replace(pr=prs.get(who.commit_sha or "")) for place, who in found.items()}


def _changes(checkout: Checkout, paths: Collection[str]) -> dict[str, list[_Change]]:
    """Returns the commits that changed each file, newest first. One walk of the history spares git blame one for each file."""
    options = ("--first-parent", "-m", "--no-renames", "--no-show-signature", "--name-only", "-z", "--format=%x01%H %P")
    folders = {path.rpartition("/")[0] or path for path in paths}  # git would try each path on each file of each commit
    output = git(checkout.folder, "log", *options, str(checkout.sha), "--", *folders)
    found = defaultdict(list)
    for entry in os.fsdecode(b"\0" + output).split("\0\1")[1:]:
        header, _, names = entry.partition("\0")
        sha, *parents = header.split()
        for path in names.removeprefix("\n").split("\0"):
            found[path].append(_Change(sha, len(parents) > 1))
    return found


def _blame(
    checkout: Checkout, path: str, lines: Collection[int], changes: Sequence[_Change]
) -> dict[tuple[str, int], Authorship]:
    options = ["--line-porcelain", "-w", "--no-textconv", "--no-ignore-revs-file", *(f"-L{line},+1" for line in lines)]
    start = changes[0].sha if changes else checkout.sha
    try:
        with tempfile.NamedTemporaryFile("w") as shortcuts:
            # A merge and the oldest change keep their real parents, so that branches and renames are followed.
            shortcuts.writelines(f"{new.sha} {old.sha}\n" for new, old in pairwise(changes) if not new.is_merge)
            shortcuts.flush()
            output = git(checkout.folder, "blame", *options, "-S", shortcuts.name, *filter(None, [start]), "--", path)
    except GitError:  # a file that is not committed
        return {}
    return {
        (path, int(line)): Authorship(sha, author, f"{datetime.fromtimestamp(int(time), UTC):%Y-%m-%dT%H:%M:%SZ}")
        for sha, line, author, time in _BLAMED.findall(output.decode(errors="replace"))
        if sha.strip("0")
    }


def _pull_requests(checkout: Checkout, shas: list[str]) -> dict[str, int]:
    found = {}
    options = ("--no-walk", "--no-show-signature", "-z", "--format=%H%B")
    for start in range(0, len(shas), 500):
        output = git(checkout.folder, "log", *options, *shas[start : start + 500])
        for entry in output.decode(errors="replace").split("\0")[:-1]:
            sha, message = entry[: len(shas[0])], entry[len(shas[0]) :]
            if numbers := _RESOLVED.findall(message) or _SQUASHED.findall(message.partition("\n")[0]):
                found[sha] = int(numbers[-1])
    return found
