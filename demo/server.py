"""Serve a world on loopback, as GitHub's API, its blob store and the two S3 buckets would."""

from __future__ import annotations

import gzip
import json
import re
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import xmltodict

from parity.demo import payloads
from parity.demo.payloads import Json, stamp
from parity.demo.world import Commit, Job, Run, World

TOKEN = "synthetic-token"
API, ARTIFACTS, LOGS, BLOBS = "api", "artifacts", "logs", "blobs"


class Request(NamedTuple):
    service: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]


class Reply(NamedTuple):
    status: int
    body: bytes = b""
    headers: tuple[tuple[str, str], ...] = ()
    cut_short: bool = False


def as_json(value: object, status: int = 200, **headers: str) -> Reply:
    named = [(name.replace("_", "-"), text) for name, text in headers.items()]
    return Reply(status, json.dumps(value).encode(), (("Content-Type", "application/json"), *named))


def s3_error(status: int, code: str) -> Reply:
    return Reply(status, xmltodict.unparse({"Error": {"Code": code}}).encode())


_NOT_FOUND = as_json({"message": "Not Found"}, 404)


class Fake:
    """`meddle` may replace any reply. Each service has a port of its own, so that a leaked token shows."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.requests: list[Request] = []
        self.meddle: Callable[[Request, Reply], Reply] = lambda request, reply: reply
        self.keys_per_page = 1000
        self._servers = {service: self._serve(service) for service in (API, ARTIFACTS, LOGS, BLOBS)}

    def __enter__(self) -> Fake:
        return self

    def __exit__(self, *_: object) -> None:
        for server in self._servers.values():
            server.shutdown()
            server.server_close()

    def url(self, service: str) -> str:
        return f"http://127.0.0.1:{self._servers[service].server_port}"

    @property
    def environment(self) -> dict[str, str]:
        urls = {"GITHUB_API_URL": API, "PARITY_ARTIFACTS_URL": ARTIFACTS, "PARITY_LOGS_URL": LOGS}
        direct = dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1")
        return {name: self.url(service) for name, service in urls.items()} | direct | {"GITHUB_TOKEN": TOKEN}

    def _serve(self, service: str) -> ThreadingHTTPServer:
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self) -> None:
                url, headers = urlsplit(self.path), {name.lower(): value for name, value in self.headers.items()}
                reply = answer(Request(service, unquote(url.path), dict(parse_qsl(url.query)), headers))
                self.send_response_only(reply.status)
                for header in (*reply.headers, ("Content-Length", str(len(reply.body)))):
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(reply.body[:-1] if reply.cut_short else reply.body)
                self.close_connection = reply.cut_short

            def handle(self) -> None:
                with suppress(ConnectionError):
                    super().handle()

        class Server(ThreadingHTTPServer):
            request_queue_size = 64

        server = Server(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return server

    def _answer(self, request: Request) -> Reply:
        self.requests.append(request)
        reply = {API: self._api, ARTIFACTS: self._bucket, LOGS: self._log, BLOBS: self._blob}[request.service](request)
        if request.service == API and reply.status == 200:
            etag = _etag(reply.body)
            unchanged = request.headers.get("if-none-match") == etag
            limit = (("X-RateLimit-Limit", "5000"), ("X-RateLimit-Remaining", "4999"), ("X-RateLimit-Reset", "0"))
            reply = Reply(304) if unchanged else reply._replace(headers=(*reply.headers, *limit, ("ETag", etag)))
        return self.meddle(request, reply)

    def _api(self, request: Request) -> Reply:
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if token not in ("", TOKEN):
            return as_json({"message": "Bad credentials"}, 401)
        routes: dict[str, Callable[..., Reply]] = {
            "": lambda _: as_json(payloads.repository(self.world.repo)),
            "/commits": self._commits,
            "/commits/(.+)": self._one_commit,
            r"/compare/(.+)\.\.\.(.+)": self._compare,
            r"/pulls/(\d+)": self._pull,
            "/actions(?:/workflows/(.+).yml)?/runs": self._runs,
            r"/actions/runs/(\d+)": self._one_run,
            r"/actions/runs/(\d+)/(jobs|artifacts)": self._of_run,
            r"/actions/(artifacts|jobs)/(\d+)/(?:zip|logs)": self._download,
        }
        repos = "|".join(map(re.escape, {self.world.repo, *(run.repo for run in self.world.runs if run.repo)}))
        for pattern, route in routes.items():
            if match := re.fullmatch(f"/(?:repos/(?:{repos})|repositories/1){pattern}", request.path):
                return route(request, *match.groups())
        return _NOT_FOUND

    def _find(self, ref: str) -> Commit | None:
        named = [commit for commit in self.world.commits if len(ref) > 3 and commit.sha.startswith(ref)]
        return self.world.tip(ref) or (named[0] if len(named) == 1 else None)

    def _commits(self, request: Request) -> Reply:
        return self._page(request, None, list(_ancestry(self._find(request.query.get("sha", "main")))), payloads.commit)

    def _one_commit(self, request: Request, ref: str) -> Reply:
        if not (commit := self._find(ref)):
            return as_json({"message": f"No commit found for SHA: {ref}"}, 422)
        bare = request.headers["accept"].endswith(".sha")
        return Reply(200, commit.sha.encode()) if bare else as_json(payloads.commit(commit))

    def _compare(self, _: Request, base: str, head: str) -> Reply:
        ours, theirs = ([commit.sha for commit in _ancestry(self._find(ref))] for ref in (base, head))
        if not (fork := self._find(next((sha for sha in theirs if sha in ours), ""))):
            return _NOT_FOUND
        status = ("identical", "ahead", "behind", "diverged")[(fork.sha != theirs[0]) + 2 * (fork.sha != ours[0])]
        return as_json({"status": status, "merge_base_commit": payloads.commit(fork)})

    def _pull(self, _: Request, number: str) -> Reply:
        head = self.world.heads.get(int(number))
        if not (head and head.parent and (tip := self.world.tip(head.parent.branch or "main"))):
            return _NOT_FOUND
        return as_json({"number": int(number), "head": {"sha": head.sha}, "base": {"ref": tip.branch, "sha": tip.sha}})

    def _runs(self, request: Request, workflow: str | None) -> Reply:
        start, _, end = request.query.get("created", "..9").partition("..")
        status = request.query.get("status")

        def matches(run: Run) -> bool:
            facts = {"head_sha": run.commit.sha, "event": run.event, "branch": run.branch}
            agrees = all(request.query.get(name, fact) == fact for name, fact in facts.items())
            ended = status is None or (run.conclusion is not None and status in (run.conclusion, "completed"))
            asked = not run.repo and workflow in (None, run.workflow)
            return agrees and ended and asked and start <= stamp(run.created) <= end

        runs = sorted(filter(matches, self.world.runs), key=lambda run: run.created, reverse=True)
        return self._page(request, "workflow_runs", runs, lambda run: payloads.run(run, self.world.repo), most=1000)

    def _one_run(self, request: Request, _: str) -> Reply:
        for run in self.world.runs:
            if request.path == f"/repos/{(repo := run.repo or self.world.repo)}/actions/runs/{run.id}":
                return as_json(payloads.run(run, repo))
        return _NOT_FOUND

    def _of_run(self, request: Request, run_id: str, what: str) -> Reply:
        if not (run := next((run for run in self.world.runs if run.id == int(run_id)), None)):
            return _NOT_FOUND
        if what == "artifacts":
            files = [(*file, job.started) for job in run.jobs for file in _github_files(job)]
            return self._page(request, what, files, lambda file: payloads.artifact(*file))
        jobs = [job for job in run.jobs if request.query.get("filter") == "all" or job.attempt == run.attempt]
        return self._page(request, what, jobs, payloads.job)

    def _page(
        self, request: Request, key: str | None, found: list[Any], write: Callable[..., Json], most: int = 10**9
    ) -> Reply:
        size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        rows = list(map(write, found[:most][size * (page - 1) : size * page]))
        path = request.path.replace(f"repos/{self.world.repo}", "repositories/1")
        following = f"{self.url(API)}{path}?{urlencode({**request.query, 'page': page + 1})}"
        link = f'<{following}>; rel="next"' if size * page < min(most, len(found)) else ""
        return as_json({"total_count": len(found), key: rows} if key else rows, Link=link)

    def _download(self, request: Request, kind: str, number: str) -> Reply:
        if "authorization" not in request.headers:
            return as_json({"message": "A token is needed"}, 403)
        location = ("Location", f"{self.url(BLOBS)}/{kind}/{number}?sig=secret")
        return Reply(302, b"", (location,)) if self._content(kind, int(number)) else _NOT_FOUND

    def _blob(self, request: Request) -> Reply:
        if "authorization" in request.headers:
            return s3_error(403, "AuthenticationFailed")
        _, kind, number = request.path.split("/")
        return Reply(200, self._content(kind, int(number)))

    def _content(self, kind: str, number: int) -> bytes:
        if kind == "jobs":
            return (((job := self._job(number)) and job.log_on_github) or "").encode()
        files = _github_files(job) if (job := self._job(number // 2)) else ()
        return next((content for own, _, content, expired in files if own == number and not expired), b"")

    def _job(self, number: int) -> Job | None:
        return next((job for run in reversed(self.world.runs) for job in run.jobs if job.id == number), None)

    def _log(self, request: Request) -> Reply:
        if not (job := self._job(int(request.path.rpartition("/")[2]))) or job.log_on_s3 is None:
            return s3_error(403, "AccessDenied")
        return Reply(200, gzip.compress(job.log_on_s3.encode(), 1), (("Content-Encoding", "gzip"),))

    def _bucket(self, request: Request) -> Reply:
        prefix = request.query.get("prefix", request.path[1:])
        stored = {
            f"{self.world.repo}/{run.id}/{job.attempt}/artifact/test-reports-{job.suffix}": job.on_s3
            for run in self.world.runs
            if f"/{run.id}/" in prefix
            for job in run.jobs
            if job.on_s3 is not None
        }
        if request.path != "/":
            return Reply(200, stored[prefix]) if prefix in stored else s3_error(404, "NoSuchKey")
        keys = sorted(key for key in stored if key > request.query.get("continuation-token", ""))
        page, more = keys[: self.keys_per_page], len(keys) > self.keys_per_page
        listing = {
            "@xmlns": "http://s3.amazonaws.com/doc/2006-03-01/",
            "IsTruncated": str(more).lower(),
            "NextContinuationToken": page[-1:] if more else [],
            "Contents": [{"Key": key, "ETag": _etag(stored[key]), "Size": len(stored[key])} for key in page],
        }
        return Reply(200, xmltodict.unparse({"ListBucketResult": listing}).encode())


def _ancestry(commit: Commit | None) -> Iterator[Commit]:
    while commit:
        yield commit
        commit = commit.parent


def _github_files(job: Job) -> Iterator[tuple[int, str, bytes, bool]]:
    for place, (kind, content) in enumerate((("test-reports", job.on_github), ("logs", job.logs_artifact))):
        if content is not None:
            name = job.artifact or f"{kind}-runattempt{job.attempt}-{job.suffix}"
            yield 2 * job.id + place, name, content, job.expired


def _etag(content: bytes) -> str:
    return f'"{zlib.crc32(content):08x}"'
