"""A checkout's files as of one commit. Nothing here runs them, or changes the checkout."""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from subprocess import DEVNULL, PIPE

from parity.core.errors import ParityError
from parity.core.words import short

_SHA = re.compile(r"[0-9a-f]{7,64}")
_FILE_MODES = ("100644", "100755")  # not a link or a submodule
_LINK_MODE = "120000"
_NOT_SOURCE = ("third_party", "build", "node_modules", "__pycache__", "site-packages")
# A repository's own settings can name programs for git to run.
_GIT = ("git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false")


class GitError(ParityError):
    """git is not installed, or refused."""


class Checkout:
    """The files that a folder holds now."""

    sha: str | None = None

    def __init__(self, folder: Path, why: str = "") -> None:
        self.folder = folder
        self.why = why  # the commit itself could not be read

    @cached_property
    def paths(self) -> frozenset[str]:
        return frozenset(path for path, entry in self._walk() if entry.is_file())

    def links(self) -> dict[str, str]:
        """Returns where each symbolic link that is not among `paths` points."""
        return {path: str(link.readlink()) for path, link in self._walk() if link.is_symlink() and not link.is_file()}

    def _walk(self) -> Iterator[tuple[str, Path]]:
        for top, folders, names in os.walk(self.folder):
            folders[:] = [name for name in folders if not name.startswith(".") and name not in _NOT_SOURCE]
            for entry in (Path(top, name) for name in folders + names):
                yield entry.relative_to(self.folder).as_posix(), entry

    @cached_property
    def folders(self) -> frozenset[str]:
        parents = {path.rpartition("/")[0] for path in self.paths if path.endswith(".py")}
        return frozenset(str(each) for parent in parents for each in PurePosixPath(parent, "_").parents)

    def read(self, path: str) -> bytes:
        return (self.folder / path).read_bytes()

    def blob(self, path: str) -> str:
        """Returns git's id of a file's content."""
        content = self.read(path)
        return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()

    def is_executable(self, path: str) -> bool:
        return os.access(self.folder / path, os.X_OK)


class _Commit(Checkout):
    """The files of a commit, whatever is checked out."""

    def __init__(self, folder: Path, sha: str, reader: subprocess.Popen[bytes]) -> None:
        super().__init__(folder)
        self.sha, self._reader = sha, reader
        self._entries: dict[str, tuple[str, str]] = {}
        for entry in os.fsdecode(git(folder, "ls-tree", "-rz", sha)).split("\0")[:-1]:
            about, _, path = entry.partition("\t")
            mode, _, blob = about.split()
            if mode in (*_FILE_MODES, _LINK_MODE) and {"..", ""}.isdisjoint(path.split("/")):
                self._entries[path] = mode, blob

    @cached_property
    def paths(self) -> frozenset[str]:
        return frozenset(path for path, (mode, _) in self._entries.items() if mode in _FILE_MODES)

    def links(self) -> dict[str, str]:
        return {path: os.fsdecode(self.read(path)) for path in self._entries.keys() - self.paths}

    def read(self, path: str) -> bytes:
        assert self._reader.stdin and self._reader.stdout
        self._reader.stdin.write(f"{self.blob(path)}\n".encode())
        self._reader.stdin.flush()
        header = self._reader.stdout.readline().split()
        if len(header) != 3:
            raise GitError(f"git cannot read {path} in {self.folder}. Run there: git fetch origin {self.sha}")
        return self._reader.stdout.read(int(header[2]) + 1)[:-1]

    def blob(self, path: str) -> str:
        return self._entries[path][1]

    def is_executable(self, path: str) -> bool:
        return self._entries[path][0] == "100755"


def need_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise ParityError(f"{folder} is not a folder. Give --source the top folder of a PyTorch checkout.")


@contextmanager
def opened(folder: Path, sha: str) -> Iterator[Checkout]:
    """Yields the commit's files if the folder's repository has it, else the folder's own."""
    need_folder(folder)
    try:
        top = Path(os.fsdecode(git(folder, "rev-parse", "--show-cdup").strip()))
    except GitError as error:
        unreadable = (folder / ".git").exists()
        top, why = Path(), str(error) if unreadable else f"{folder} is no git checkout"
    else:
        why = _why_absent(folder, sha)
    if why:
        yield Checkout(folder, why)
        return
    command = [*_GIT, "cat-file", "--batch"]
    with subprocess.Popen(command, cwd=folder, env=_environment(), stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as reader:
        yield _Commit(folder / top, sha, reader)


def git(folder: Path, *arguments: str, input: bytes = b"") -> bytes:
    try:
        done = subprocess.run([*_GIT, *arguments], cwd=folder, env=_environment(), input=input, capture_output=True)
    except FileNotFoundError:
        raise GitError("git is not installed") from None
    if done.returncode:
        first_line = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(f"git {arguments[0]} failed in {folder}: {first_line}")
    return done.stdout


def _why_absent(folder: Path, sha: str) -> str:
    if not _SHA.fullmatch(sha):
        return f"{sha} is a label and no SHA"
    with suppress(GitError):
        if git(folder, "cat-file", "-t", sha).strip() == b"commit":
            return ""
    return f"{folder} lacks the commit {short(sha)} (git fetch would bring it)"


def _environment() -> dict[str, str]:
    """Returns the environment without git's variables, which inside a hook would point at another repository."""
    return {
        name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    }
