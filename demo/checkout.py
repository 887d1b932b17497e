"""A small synthetic checkout with the skips of the demo's story, so that `blame` and `unskip --patch` can be tried."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from parity.core.errors import ParityError
from parity.core.progress import Progress
from parity.ingest.database import writing
from parity.queries.connection import Row, rows
from parity.source import blaming
from parity.source.checkout import git, opened

_MARK = "SYNTHETIC"  # a file by which the folder is known to be ours
# A line that ends in "  @5" is there from the story's commit 5 on, and one that ends in "  @5-10" until commit 10.
_WHEN = re.compile(r"(.*)  @(\d+)(?:-(\d+))?")


def checkout_of(database: Path) -> Path:
    return database.with_name(f"{database.stem}-checkout")


def blame_demo(database: Path, line: Sequence[str], progress: Progress) -> Path:
    """Writes the checkout beside the database, and stores the sites of every commit. `line` is the branch's SHAs."""
    folder = checkout_of(database)
    if folder.exists() and not (folder / _MARK).is_file():
        raise ParityError(f"{folder} is not the demo's checkout, so it is left alone. Give the demo another --db.")
    shutil.rmtree(folder, ignore_errors=True)
    for path, text in _files(len(line) - 1).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    with writing(database) as db:
        commits = rows(db, "select * from commits order by pr is not null, position")
        with suppress(ParityError):  # without git, the files of the last commit stand in
            _write_history(folder, commits)
        for commit in commits:
            with opened(folder, commit["sha"]) as checkout:
                if checkout.sha or commit["sha"] == line[-1]:
                    blaming.blame(db, commit["sha"], checkout, progress)
    return folder


def _files(number: int) -> dict[str, str]:
    """Returns the checkout's files as of one of the story's commits, which count from 0."""
    files = {_MARK: "`parity demo` made this folder, and may replace it. None of it is PyTorch's.\n"}
    for part in Path(__file__).with_name("checkout.txt").read_text(encoding="utf-8").split("=== ")[1:]:
        path, *lines = part.rstrip().split("\n")
        timed = ((line, _WHEN.fullmatch(line)) for line in lines)
        files[path] = "".join(
            f"{when[1] if when else line}\n"
            for line, when in timed
            if not when or int(when[2]) <= number <= int(when[3] or number)
        )
    return files


def _write_history(folder: Path, commits: Sequence[Row]) -> None:
    """The story's SHAs are made up, so git is told that each stands for a real commit."""
    stream = []
    for number, commit in enumerate(commits):
        time = int(datetime.fromisoformat(commit["committed_at"]).timestamp())
        message = f"{commit['title']} (#{commit['pr'] or 901 + number})"
        stream += [f"commit refs/heads/{commit['branch'] or 'pr'}", f"mark :{number + 1}"]
        stream += [f"committer Synthetic Author <demo@example.invalid> {time} +0000", _data(message)]
        if number > 0:
            stream.append(f"from :{number}")
        stream += [f"M 100644 inline {path}\n{_data(text)}" for path, text in _files(number).items()]
        stream += [f"reset refs/replace/{commit['sha']}", f"from :{number + 1}"]
    git(folder, "init", "--quiet")
    git(folder, "fast-import", "--quiet", input="\n".join([*stream, ""]).encode())
    git(folder, "symbolic-ref", "HEAD", f"refs/heads/{commits[0]['branch']}")
    git(folder, "reset", "--quiet")


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}"
