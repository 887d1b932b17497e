"""GitHub's REST API. Requests go one at a time, as GitHub advises, and the token goes to its origin alone."""

from __future__ import annotations

import json
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urljoin, urlsplit

import requests

from parity.core.errors import ParityError
from parity.core.words import POSITIONS_PER_SECOND
from parity.ingest.parse.job_names import artifact_job_id
from parity.ingest.upstream.http import ATTEMPTS, Client, Garbled, ServiceError, Transient, retried
from parity.ingest.upstream.records import GITHUB, Artifact, Commit, Job, Page, PullRequest, WorkflowRun

Json = dict[str, Any]
_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 5
_JOB_PAGES = (50, 25, 10)  # pages of 100 jobs time out with a 502
_UNRELATED = (404, 422)  # two commits with no ancestor in common, or one that is gone
_LONGEST_MESSAGE = 300
_SEARCH_CAP = 1000  # runs that a filtered list can give
_BEFORE_ANY_RUN = "2018-01-01T00:00:00Z"
# ciflow/trunk/170123
_CIFLOW = re.compile(r"ciflow/.+/(\d{1,9})")


class Answer(NamedTuple):
    status: int
    body: Any
    headers: Mapping[str, str]
    next_url: str | None


class GitHub:
    def __init__(self, repo: str, storage: Client, tell: Callable[[str], None]) -> None:
        self.repo = repo
        self.url = (os.environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")
        self.client = Client(
            "GitHub's API", "Check the network and GITHUB_API_URL, then try again.", tell, essential=True
        )
        self._storage = storage
        self._token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
        self._one_at_a_time = threading.Lock()
        if not re.fullmatch(r"[!-~]*", self._token):
            raise ParityError("GITHUB_TOKEN holds spaces or other characters that no token has. Set it again.")

    @property
    def has_token(self) -> bool:
        return bool(self._token)

    def repository(self) -> Answer:
        return self._need(self._at(""), f"the repository {self.repo}. Check --repo.")

    def resolve(self, ref: str) -> str:
        url = self._at(f"/commits/{quote(ref, safe='/')}")
        answer = self._get(url, {"Accept": "application/vnd.github.sha"}, as_json=False)
        if answer.status in (404, 409, 422):
            raise ParityError(f"{self.repo} has no commit or branch {ref}. Check it, or give more of the SHA.")
        found = re.search(r"[0-9a-f]{40}", self._checked(answer).body)
        if not found:
            raise ParityError("the answer from GITHUB_API_URL is not GitHub's. Check that variable.")
        return found[0]

    def commit(self, sha: str) -> Commit:
        """Returns a commit, from the list form, which has no diffs and shows how many ancestors landed in the same second."""
        line = self._need(self._at("/commits", sha=sha, per_page=50), f"the commit {sha}.").body
        own = next((commit for commit in line if commit["sha"] == sha), None)
        own = own or self._need(self._at(f"/commits/{sha}"), f"the commit {sha}.").body
        when = own["commit"]["committer"]["date"]
        same_second = len(list(takewhile(lambda commit: commit["commit"]["committer"]["date"] == when, line)))
        position = int(datetime.fromisoformat(when).timestamp()) * POSITIONS_PER_SECOND + same_second
        parent = own["parents"][0]["sha"] if own["parents"] else None
        return Commit(sha, parent, when, position, own["commit"]["message"].partition("\n")[0])

    def is_on(self, branch: str, sha: str) -> bool:
        answer = self._get(self._at(f"/compare/{quote(branch)}...{sha}", per_page=1))
        return answer.status not in _UNRELATED and self._checked(answer).body["status"] in ("behind", "identical")

    def pull_request(self, number: int, main_branch: str) -> PullRequest:
        pull = self._need(self._at(f"/pulls/{number}"), f"PR {number} in {self.repo}. Check the number.").body
        head, base = pull["head"]["sha"], pull["base"]
        # ghstack gives each PR a base branch of its own, gh/USER/N/base, on which no tests run.
        stacked = base["ref"].startswith("gh/")
        answer = self._get(self._at(f"/compare/{quote(main_branch) if stacked else base['sha']}...{head}", per_page=1))
        if answer.status in _UNRELATED and not stacked:
            return PullRequest(number, head, base["sha"])
        return PullRequest(number, head, self._checked(answer).body["merge_base_commit"]["sha"])

    def runs(self, workflow: str | None = None, **filters: str) -> Iterator[WorkflowRun]:
        """Yields the runs, newest first. A workflow that does not exist has none."""
        for answer in self._pages(self._runs_url(workflow, **filters)):
            yield from map(_run, answer.body["workflow_runs"])

    def run(self, run_id: int) -> tuple[WorkflowRun, str]:
        """Returns one run, and its title."""
        what = f"run {run_id} of {self.repo}. Check the address, and that the token may read that repository."
        run = self._need(self._at(f"/actions/runs/{run_id}"), what).body
        return _run(run), run.get("display_title") or run.get("name") or ""

    def runs_of(self, sha: str) -> list[WorkflowRun]:
        """Returns a commit's runs, newest first. Bots can start so many that the cap would hide the oldest, which is the push."""
        found: dict[int, WorkflowRun] = {}
        older: dict[str, str] = {}
        while True:
            runs, had = list(self.runs(head_sha=sha, **older)), len(found)
            found |= {run.id: run for run in runs}
            if len(runs) < _SEARCH_CAP or len(found) == had:
                return list(found.values())
            older = {"created": f"{_BEFORE_ANY_RUN}..{min(run.created_at for run in runs)}"}

    def runs_between(
        self, start: datetime, end: datetime, workflow: str | None, **filters: str
    ) -> Iterator[WorkflowRun]:
        created = f"{start:%Y-%m-%dT%H:%M:%SZ}..{end:%Y-%m-%dT%H:%M:%SZ}"
        for answer in self._pages(self._runs_url(workflow, created=created, **filters)):
            if answer.body["total_count"] >= _SEARCH_CAP and end - start > timedelta(minutes=1):
                middle = start + (end - start) / 2
                yield from self.runs_between(middle, end, workflow, **filters)
                yield from self.runs_between(start, middle, workflow, **filters)
                return
            yield from map(_run, answer.body["workflow_runs"])

    def jobs(self, run_id: int, known: Mapping[str, Page]) -> tuple[list[Job], dict[str, Page]]:
        """Returns the jobs of every attempt, less those on `known` pages that have not changed, and the new pages."""
        for size in _JOB_PAGES:
            try:
                url = self._at(f"/actions/runs/{run_id}/jobs", filter="all", per_page=size)
                jobs, pages = self._changed(url, "jobs", known, attempts=ATTEMPTS if size == _JOB_PAGES[-1] else 2)
                break
            except ServiceError as error:
                if size == _JOB_PAGES[-1] or (error.status or 500) < 500:
                    raise
        return [_job(job, run_id) for job in jobs], pages

    def artifacts(self, run_id: int, known: Mapping[str, Page]) -> tuple[list[Artifact], dict[str, Page]]:
        found, pages = self._changed(self._at(f"/actions/runs/{run_id}/artifacts", per_page=100), "artifacts", known)
        return [_artifact(artifact, run_id) for artifact in found], pages

    def uploads(self, run_id: int) -> dict[Artifact, str | None]:
        """Returns a run's artifacts, with the time at which each was made."""
        found, _ = self._changed(self._at(f"/actions/runs/{run_id}/artifacts", per_page=100), "artifacts", {})
        return {_artifact(artifact, run_id): artifact.get("created_at") for artifact in found}

    def download_artifact(self, artifact_id: str, path: Path) -> str | None:
        """Returns why it could not be had, if so."""
        return self._download(self._at(f"/actions/artifacts/{artifact_id}/zip"), path)

    def download_log(self, job_id: int, path: Path) -> str | None:
        return self._download(self._at(f"/actions/jobs/{job_id}/logs"), path)

    def _download(self, url: str, path: Path) -> str | None:
        def save(reply: requests.Response) -> str | None:
            if reply.status_code == 403:  # a signed address lasts a minute, and the next try asks for a new one
                raise Transient("the signed address was refused", reply.status_code)
            if reply.status_code != 200:
                return f"its storage gave HTTP {reply.status_code}"
            self._storage.save(reply, path)
            if path.stat().st_size < 1024 and b"<Code>ServerBusy</Code>" in path.read_bytes():
                raise Garbled("it is busy")
            return None

        def once() -> str | None:
            answer = self._get_once(url, as_json=False)
            if answer.status in _REDIRECTS:
                return self._storage.get_once(answer.body, save)
            return {404: "not there", 410: "expired"}.get(answer.status) or self._refusal(answer)

        try:
            return retried(once)
        except ServiceError as error:
            return f"HTTP {error.status}" if error.status else "it could not be downloaded"

    def _changed(
        self, url: str | None, key: str, known: Mapping[str, Page], attempts: int = ATTEMPTS
    ) -> tuple[list[Json], dict[str, Page]]:
        rows, pages = [], {}
        while url:
            address = url.removeprefix(self.url)
            page = known.get(address)
            answer = self._get(url, {"If-None-Match": page.etag} if page else {}, attempts=attempts)
            if page and answer.status == 304:
                url = page.next_url and urljoin(f"{self.url}/", page.next_url.removeprefix("/"))
            elif answer.status in (404, 410):  # the run was deleted
                break
            else:
                rows += self._checked(answer).body[key]
                url = answer.next_url
                if etag := answer.headers.get("ETag"):
                    pages[address] = Page(etag, url and url.removeprefix(self.url))
        return rows, pages

    def _runs_url(self, workflow: str | None, **filters: str) -> str:
        return self._at(f"/actions/workflows/{workflow}/runs" if workflow else "/actions/runs", per_page=100, **filters)

    def _pages(self, url: str | None) -> Iterator[Answer]:
        while url and (answer := self._get(url)).status != 404:
            yield self._checked(answer)
            url = answer.next_url

    def _at(self, path: str, **query: object) -> str:
        return f"{self.url}/repos/{self.repo}{path}" + (f"?{urlencode(query)}" if query else "")

    def _need(self, url: str, what: str) -> Answer:
        if (answer := self._get(url)).status == 404:
            raise ServiceError(f"GitHub cannot find {what}", answer.status)
        return self._checked(answer)

    def _checked(self, answer: Answer) -> Answer:
        if answer.status != 200:
            advice = "Check that GITHUB_TOKEN may read its Actions." if self._token else "Set GITHUB_TOKEN."
            raise ServiceError(
                f"GitHub refused a request for {self.repo} ({self._refusal(answer)}). {advice}", answer.status
            )
        return answer

    def _refusal(self, answer: Answer) -> str:
        """Returns why GitHub refused, in its own words, which alone tell SSO or an allow list from a missing scope."""
        try:
            message = " ".join(json.loads(answer.body)["message"].split())
        except (ValueError, KeyError, TypeError, AttributeError):
            return f"HTTP {answer.status}"
        message = message.replace(self._token, "[token]") if self._token else message
        return f"HTTP {answer.status}: {message[:_LONGEST_MESSAGE]}"

    def _get(
        self, url: str, extra: Mapping[str, str] | None = None, as_json: bool = True, attempts: int = ATTEMPTS
    ) -> Answer:
        return retried(lambda: self._get_once(url, extra, as_json), attempts)

    def _get_once(self, url: str, extra: Mapping[str, str] | None = None, as_json: bool = True) -> Answer:
        """Follows redirects within the API. For one that leaves it, the body is the address."""
        for _ in range(_MOST_REDIRECTS):
            headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28", **(extra or {})}
            if self._token and self._is_ours(url):
                headers["Authorization"] = f"Bearer {self._token}"
            with self._one_at_a_time:
                answer = self.client.get_once(url, lambda reply: _answer(reply, as_json), headers, follow=False)
            if answer.status == 401 and self._token:
                raise ParityError(
                    f"GitHub rejected the token in GITHUB_TOKEN or GH_TOKEN ({self._refusal(answer)}). Replace it, or unset it."
                )
            if answer.status not in _REDIRECTS or not self._is_ours(answer.body):
                break
            url = answer.body
        return answer

    def _is_ours(self, url: str) -> bool:
        return urlsplit(url)[:2] == urlsplit(self.url)[:2]


def _answer(reply: requests.Response, as_json: bool) -> Answer:
    body: Any = reply.text
    if reply.status_code in _REDIRECTS:
        body = urljoin(reply.url, reply.headers.get("Location", ""))
    elif as_json and reply.status_code == 200:
        try:
            body = reply.json()
        except ValueError:
            raise Garbled("its answer is not JSON") from None
    return Answer(reply.status_code, body, reply.headers, reply.links.get("next", {}).get("url"))


def _run(run: Json) -> WorkflowRun:
    tag = _CIFLOW.fullmatch(run["head_branch"] or "")
    pulls = run.get("pull_requests") if run["event"] == "pull_request" else None
    return WorkflowRun(
        run["id"],
        run["head_sha"],
        PurePosixPath((run.get("path") or "").partition("@")[0]).stem or run.get("name") or "",
        run["event"],
        run["head_branch"],
        run.get("run_attempt") or 1,
        run["status"],
        run["conclusion"],
        run["created_at"],
        run.get("updated_at"),
        int(tag[1]) if tag else pulls[0]["number"] if pulls else None,
    )


def _job(job: Json, run_id: int) -> Job:
    label = next(iter(job.get("labels") or ()), None)
    state = (job["status"], job["conclusion"], job.get("started_at"), job.get("completed_at"))
    return Job(
        job["id"], run_id, job.get("run_attempt") or 1, job["name"], label, *state, job.get("runner_name") or None
    )


def _artifact(artifact: Json, run_id: int) -> Artifact:
    name, facts = artifact["name"], (artifact["size_in_bytes"], artifact.get("digest"), artifact["expired"])
    return Artifact(run_id, GITHUB, str(artifact["id"]), name, artifact_job_id(name), *facts)
