"""One HTTP request, and trying it again. A download is retried whole: urllib3's retries miss cut bodies and GitHub's 403s."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import urlsplit

import requests
import stamina
import urllib3
from requests.adapters import HTTPAdapter
from requests.exceptions import InvalidSchema, InvalidURL, MissingSchema

from parity.core.errors import ParityError
from parity.core.words import VERSION

T = TypeVar("T")

CONNECTIONS = 16  # to storage, at once. With fewer, two parsers wait for the network.
ATTEMPTS = 5
_TIMEOUT = (10, 60)  # to connect, and between bytes
_SHORT_LIMIT = 120  # seconds of rate limit worth waiting out
_LONG_LIMIT = 3900  # and for a patient client: an hour, with room for a clock that is off
_UNSTATED_LIMIT = 60  # GitHub's advice when it names no time: wait this long, and longer each time
_LARGEST_DOWNLOAD = 16 << 30

stamina.instrumentation.set_on_retry_hooks([])  # its default logs every retry to stderr


class ServiceError(ParityError):
    """A request failed."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Transient(ServiceError):
    """A failure that another try may mend."""


class RateLimited(ParityError):
    """A limit that is too long to wait out."""


class Garbled(Exception):
    """An answer whose body is not what it should be. Worth another try."""


class Allowance(NamedTuple):
    """What the latest answer said of the hourly limit."""

    left: int
    hourly: int  # 0 if it did not say
    resets_at: int  # likewise


class _Throttled(Transient):
    def __init__(self, service: str, status: int, seconds: float, ends_the_ingest: bool) -> None:
        super().__init__(f"{service} keeps answering with a rate limit. Try again in some minutes.", status)
        self.seconds, self.ends_the_ingest = seconds, ends_the_ingest


def retried(action: Callable[[], T], attempts: int = ATTEMPTS) -> T:
    """Returns the action's result, trying again after a passing failure. Waiting out a rate limit uses up none of the attempts."""
    tries_left = {Transient: attempts, _Throttled: ATTEMPTS}

    def backoff(error: BaseException) -> bool | float:
        if not isinstance(error, Transient):
            return False
        tries_left[type(error)] -= 1
        if not tries_left[type(error)]:
            return False
        return error.seconds if isinstance(error, _Throttled) and error.seconds else True

    retry = stamina.retry(on=backoff, attempts=None, timeout=None, wait_initial=0.25, wait_max=4, wait_jitter=0.1)
    try:
        return retry(action)()
    except _Throttled as error:
        if error.ends_the_ingest:
            raise RateLimited(str(error)) from None
        raise


class _Session(requests.Session):
    """Reads no credentials from .netrc. Turning `trust_env` off would lose the proxy and the CA bundle too."""

    def __init__(self) -> None:
        super().__init__()
        self.auth = lambda request: request

    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        if self.should_strip_auth(response.request.url, prepared_request.url):  # type: ignore[no-untyped-call]
            prepared_request.headers.pop("Authorization", None)


class Client:
    def __init__(self, service: str, advice: str, tell: Callable[[str], None], essential: bool = False) -> None:
        """A lasting rate limit ends the ingest if the service is `essential`. Otherwise it costs one file."""
        self._service, self._advice, self._tell, self._essential = service, advice, tell, essential
        self._session = _Session()
        self._session.headers.update({"User-Agent": f"parity/{VERSION}", "Accept-Encoding": "gzip"})
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(pool_maxsize=CONNECTIONS))
        self._failures: Counter[str] = Counter()  # in a row, by host
        self._unstated_limits = 0  # in a row
        self._limited_until = 0.0
        self._stopped = threading.Event()
        self.patient = False  # whether to wait for the hourly limit to reset
        self.allowance: Allowance | None = None
        self.calls = 0  # that count against the allowance
        self._waits = 0.0  # seconds, to the end of the latest

    @property
    def waited(self) -> float:
        """Returns the seconds spent so far under rate limits."""
        return self._waits - max(0, self._limited_until - time.monotonic())

    def stop(self) -> None:
        """Make other threads give up soon."""
        self._stopped.set()

    def get(self, url: str, read: Callable[[requests.Response], T]) -> T:
        return retried(lambda: self.get_once(url, read))

    def get_once(
        self,
        url: str,
        read: Callable[[requests.Response], T],
        headers: Mapping[str, str] | None = None,
        follow: bool = True,
    ) -> T:
        """Returns what `read` makes of the answer. It gets every answer but a 5xx or a rate limit."""
        if self._stopped.is_set():
            raise ServiceError("the request was interrupted")
        if (seconds := self._limited_until - time.monotonic()) > 0:  # another thread met a limit
            raise _Throttled(self._service, 429, seconds, self._essential)
        host, status = urlsplit(url).netloc.rpartition("@")[2], None
        try:
            with self._session.get(
                url, headers=headers, timeout=_TIMEOUT, stream=True, allow_redirects=follow
            ) as reply:
                self._count(reply)
                self._refuse_rate_limit(reply, has_token="Authorization" in (headers or {}))
                if reply.status_code < 500:
                    result = read(reply)
                    self._failures[host] = self._unstated_limits = 0
                    return result
                status, cause = reply.status_code, f"HTTP {reply.status_code}"
        except (InvalidURL, MissingSchema, InvalidSchema):
            raise ParityError(f"the address of {self._service} is not a URL. {self._advice}") from None
        except Garbled as error:
            cause = str(error)
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            cause = _cause_of(error)  # not its text, which can hold a signed URL
        self._failures[host] += 1
        is_down = self._failures[host] > CONNECTIONS * ATTEMPTS  # so the files that follow do not each wait for it
        failure = ServiceError if is_down else Transient
        raise failure(f"{self._service} at {host} failed: {cause}. {self._advice}", status)

    def save(self, reply: requests.Response, path: Path) -> None:
        """The body as it was sent. A gzipped log stays so, for a parser process to inflate."""
        size = 0
        with path.open("wb") as file:
            for data in reply.raw.stream(1 << 20, decode_content=False):
                if self._stopped.is_set() or (size := size + len(data)) > _LARGEST_DOWNLOAD:
                    raise ServiceError("the download is larger than the limit of 16 GiB, or was interrupted")
                file.write(data)

    def _count(self, reply: requests.Response) -> None:
        self.calls += reply.status_code != 304
        stated = [reply.headers.get(f"X-RateLimit-{name}", "") for name in ("Remaining", "Limit", "Reset")]
        if stated[0].isdecimal():
            self.allowance = Allowance(*(int(number) if number.isdecimal() else 0 for number in stated))

    def _refuse_rate_limit(self, reply: requests.Response, has_token: bool) -> None:
        if (seconds := self._seconds_to_wait(reply)) is None:
            return
        if seconds > _SHORT_LIMIT:
            until = datetime.fromtimestamp(time.time() + min(seconds, 86400), UTC)
            more = "" if has_token else ", or set GITHUB_TOKEN for 5,000 requests an hour"
            spent = f"the rate limit of {self._service} is spent until {until:%H:%M} UTC"
            if not self.patient or seconds > _LONG_LIMIT:
                raise RateLimited(f"{spent}. Run this again then{more}.")
            self._tell(f"{spent}. Waiting to go on then. You can stop with Ctrl-C, which loses nothing{more}.")
        elif seconds > 5:
            self._tell(f"waiting {seconds:.0f} s for a rate limit of {self._service}")
        self._waits = self.waited + seconds
        self._limited_until = time.monotonic() + seconds
        raise _Throttled(self._service, reply.status_code, seconds, self._essential)

    def _seconds_to_wait(self, reply: requests.Response) -> float | None:
        """Returns how long a rate limit lasts, or None if this answer is not one."""
        if reply.status_code not in (403, 429):
            return None
        after, reset = reply.headers.get("Retry-After", ""), reply.headers.get("X-RateLimit-Reset", "")
        if after.isdecimal():
            return float(after)
        if reply.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
            return max(0, int(reset) - time.time()) + 1
        if "rate limit" in reply.text.lower():  # GitHub marks some secondary limits in no other way
            self._unstated_limits += 1
            return _UNSTATED_LIMIT * self._unstated_limits
        return 0 if reply.status_code == 429 else None


def _cause_of(error: Exception) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "its TLS certificate was not accepted"
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
        return "no answer in time"
    return "cannot connect" if isinstance(error, requests.ConnectionError) else "the answer was cut short"
