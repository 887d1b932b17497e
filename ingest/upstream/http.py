"""One patient HTTP client. A download is retried whole: urllib3's retries miss cut bodies and GitHub's 403s."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from parity import __version__
from parity.errors import ParityError

T = TypeVar("T")

CONNECTIONS = 8  # to storage, at once
_ATTEMPTS = 5
_FIRST_WAIT = 0.25
_TIMEOUT = (10, 60)  # to connect, and between bytes
_SHORT_LIMIT = 120  # seconds of rate limit worth waiting out
_LARGEST_DOWNLOAD = 16 << 30
_TRANSIENT = (requests.RequestException, urllib3.exceptions.HTTPError)


class ServiceError(ParityError):
    """A request failed, and trying again did not help."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class RateLimited(ParityError):
    """A limit that is too long to wait out."""


class Garbled(Exception):
    """A 200 whose body is not what it should be. Worth another try."""


class Client:
    def __init__(self, service: str, advice: str, tell: Callable[[str], None]) -> None:
        self._service, self._advice, self._tell = service, advice, tell
        self._session = requests.Session()
        self._session.auth = lambda request: request  # never pick up credentials from .netrc
        self._session.headers.update({"User-Agent": f"parity/{__version__}", "Accept-Encoding": "gzip"})
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(pool_maxsize=CONNECTIONS))
        self._failures: dict[str, int] = {}  # requests in a row that failed for good, by host
        self._stopped = threading.Event()
        self.requests = 0

    def stop(self) -> None:
        """Make other threads give up soon."""
        self._stopped.set()

    def get(
        self,
        url: str,
        read: Callable[[requests.Response], T],
        headers: Mapping[str, str] | None = None,
        attempts: int = _ATTEMPTS,
        follow: bool = True,
    ) -> T:
        """`read` gets every answer but a 5xx or a rate limit."""
        host = urlsplit(url).netloc.rpartition("@")[2]
        if self._failures.get(host, 0) >= CONNECTIONS:
            attempts = 1  # the host is down: do not make every file wait for it
        status, cause = None, "interrupted"
        errors = limits = 0  # counted apart: waiting out a limit uses up no attempt
        while not self._stopped.is_set():
            wait, limit = _FIRST_WAIT * 2 ** min(errors + limits, _ATTEMPTS - 1), None
            try:
                self.requests += 1
                with self._session.get(
                    url, headers=headers, timeout=_TIMEOUT, stream=True, allow_redirects=follow
                ) as reply:
                    status, cause = reply.status_code, f"HTTP {reply.status_code}"
                    if (limit := self._limit(reply, limits, headers)) is not None:
                        wait, cause = max(wait, limit), "rate limit"
                    elif status < 500:
                        result = read(reply)
                        self._failures[host] = 0
                        return result
            except (
                requests.exceptions.InvalidURL,
                requests.exceptions.MissingSchema,
                requests.exceptions.InvalidSchema,
            ):
                raise ParityError(f"the address of {self._service} is not a URL. {self._advice}") from None
            except Garbled as error:
                status, cause = None, str(error)
            except _TRANSIENT as error:
                status, cause = None, _cause_of(error)  # not its text, which can hold a signed URL
            errors, limits = errors + (limit is None), limits + (limit is not None)
            if errors == attempts or limits == _ATTEMPTS:
                break
            if wait > 5:
                self._tell(f"waiting {wait:.0f} s for a rate limit of {self._service}")
            self._stopped.wait(wait)
        self._failures[host] = self._failures.get(host, 0) + 1
        if cause == "rate limit" and (status == 403 or not follow):  # storage's 429 costs one file, the API's all
            raise RateLimited(f"{self._service} keeps answering with a rate limit. Try again in some minutes.")
        raise ServiceError(f"{self._service} at {host} failed: {cause}. {self._advice}", status)

    def save(self, reply: requests.Response, path: Path) -> None:
        """The body as it was sent. A gzipped log stays so, for a parser process to inflate."""
        size = 0
        with path.open("wb") as file:
            for data in reply.raw.stream(1 << 20, decode_content=False):
                if self._stopped.is_set() or (size := size + len(data)) > _LARGEST_DOWNLOAD:
                    raise ServiceError("the download is larger than the limit of 16 GiB, or was interrupted")
                file.write(data)

    def _limit(self, reply: requests.Response, attempt: int, sent: Mapping[str, str] | None) -> float | None:
        """The seconds to wait, if this answer is a rate limit."""
        if reply.status_code not in (403, 429):
            return None
        after, reset = reply.headers.get("Retry-After", ""), reply.headers.get("X-RateLimit-Reset", "")
        if after.isdecimal():
            wait = float(after)
        elif reply.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
            wait = max(0, int(reset) - time.time()) + 1
        elif "rate limit" in reply.text.lower():
            wait = 60 * (attempt + 1)  # GitHub's advice when it names no time
        else:
            return 0 if reply.status_code == 429 else None
        if wait <= _SHORT_LIMIT:
            return wait
        until = datetime.fromtimestamp(time.time() + min(wait, 86400), UTC)
        more = "" if "Authorization" in (sent or {}) else ", or set GITHUB_TOKEN for 5,000 requests an hour"
        raise RateLimited(
            f"the rate limit of {self._service} is spent until {until:%H:%M} UTC. Run this again then{more}."
        )


def _cause_of(error: Exception) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "its TLS certificate was not accepted"
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
        return "no answer in time"
    return "cannot connect" if isinstance(error, requests.ConnectionError) else "the answer was cut short"
