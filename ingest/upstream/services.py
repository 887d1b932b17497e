"""GitHub and S3 for one repository."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

from parity.core.errors import ParityError
from parity.core.words import DEFAULT_REPO
from parity.ingest.upstream.github import GitHub
from parity.ingest.upstream.http import Client, ServiceError
from parity.ingest.upstream.s3 import Buckets


class Services:
    def __init__(self, repo: str, tell: Callable[[str], None], main_branch: str | None = None) -> None:
        if not re.fullmatch(r"[\w-][\w.-]*/[\w.-]*\w[\w.-]*", repo):
            raise ParityError(f"--repo {repo} is not a repository. Give it as owner/name.")
        repo = DEFAULT_REPO if repo.lower() == DEFAULT_REPO else repo  # GitHub ignores case, and S3 does not
        self.repo, self.tell, self._main_branch = repo, tell, main_branch
        self.storage = Client("storage", "Check PARITY_ARTIFACTS_URL and PARITY_LOGS_URL.", tell)
        self.github = GitHub(repo, self.storage, tell)
        self.buckets = Buckets(repo, self.storage)

    @cached_property
    def main_branch(self) -> str:
        with understood():
            return self._main_branch or str(self.github.repository().body["default_branch"])

    def stop(self) -> None:
        self.storage.stop()
        self.github.client.stop()


@contextmanager
def understood() -> Iterator[None]:
    """Turns a missing or mistyped field in the API's answer into a ServiceError."""
    try:
        yield
    except (KeyError, TypeError, IndexError, ValueError) as error:
        raise ServiceError(f"GitHub's answer is not in the form expected ({error!r}). Run: parity doctor") from None
