"""PyTorch's two public buckets, read without credentials."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode
from xml.parsers.expat import ExpatError

import requests
import xmltodict

from parity.core.words import DEFAULT_REPO
from parity.ingest.parse.job_names import artifact_job_id
from parity.ingest.upstream.http import Client, Garbled, ServiceError
from parity.ingest.upstream.records import S3, Artifact

NOT_THERE = "not there"


class Buckets:
    def __init__(self, repo: str, storage: Client) -> None:
        self._repo, self._storage = repo, storage
        self.artifacts_url = _base("PARITY_ARTIFACTS_URL", "gha-artifacts")
        self.logs_url = _base("PARITY_LOGS_URL", "ossci-raw-job-status")

    def artifacts(self, run_id: int) -> list[Artifact] | None:
        """Returns a run's files, or None when the bucket cannot be listed."""
        query = {"list-type": "2", "prefix": f"{self._repo}/{run_id}/"}
        found = []
        while True:
            try:
                page = self._storage.get(f"{self.artifacts_url}/?{urlencode(query)}", _listing)
            except ServiceError:
                page = None
            if page is None:
                return None
            for entry in page.get("Contents", ()):
                name = entry["Key"].rpartition("/")[2]
                size = int(entry.get("Size") or 0)
                found.append(Artifact(run_id, S3, entry["Key"], name, artifact_job_id(name), size, entry.get("ETag")))
            if page.get("IsTruncated") != "true":
                return found
            if not (token := page.get("NextContinuationToken")) or token == query.get("continuation-token"):
                return None
            query["continuation-token"] = token

    def likely_artifact(self, run_id: int, attempt: int, job_id: int, stem: str) -> Artifact:
        """Returns where a job would have put a zip. `stem` is its name up to the job's id."""
        name = f"{stem}_{job_id}.zip"
        return Artifact(run_id, S3, f"{self._repo}/{run_id}/{attempt}/artifact/{name}", name, job_id)

    def download_artifact(self, key: str, path: Path) -> str | None:
        """Returns why it could not be had, if so."""
        return self._download(f"{self.artifacts_url}/{quote(key)}", path)

    def download_log(self, job_id: int, path: Path) -> str | None:
        folder = "log" if self._repo == DEFAULT_REPO else f"log/{self._repo}"
        return self._download(f"{self.logs_url}/{folder}/{job_id}", path)

    def _download(self, url: str, path: Path) -> str | None:
        def save(reply: requests.Response) -> str | None:
            if reply.status_code != 200:  # a missing key is a 403 to those who may not list
                return NOT_THERE if reply.status_code in (403, 404) else _error_code(reply)
            self._storage.save(reply, path)
            return None

        try:
            return self._storage.get(url, save)
        except ServiceError as error:
            return f"HTTP {error.status}" if error.status else "it could not be downloaded"


def _base(variable: str, bucket: str) -> str:
    return (os.environ.get(variable) or f"https://{bucket}.s3.amazonaws.com").rstrip("/")


def _listing(reply: requests.Response) -> dict[str, Any] | None:
    if reply.status_code != 200:
        return None
    try:
        listing: dict[str, Any] = xmltodict.parse(reply.content, force_list=("Contents",))["ListBucketResult"] or {}
    except (ExpatError, KeyError, ValueError):
        raise Garbled("its listing is not S3's XML") from None
    return listing


def _error_code(reply: requests.Response) -> str:
    try:
        return f"HTTP {reply.status_code} {xmltodict.parse(reply.content)['Error']['Code']}"
    except (ExpatError, KeyError, TypeError, ValueError):
        return f"HTTP {reply.status_code}"
