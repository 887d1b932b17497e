"""Read the lines that a CI job or a script prints around its tests: how it ended, and what it ran on."""

from __future__ import annotations

import re

from parity.core.identity import dotted
from parity.core.kinds import Kind
from parity.ingest.parse.incidents import Incidents
from parity.ingest.parse.line_rules import LineRules
from parity.ingest.parse.sessions import SessionReader

_rules: LineRules[JobReader] = LineRules()


class JobReader:
    def __init__(self, incidents: Incidents, sessions: SessionReader) -> None:
        self.exit_code: int | None = None  # of a step that failed
        self.docker_image: str | None = None
        self.toolkit: str | None = None
        self._incidents, self._sessions = incidents, sessions

    def read(self, line: str) -> None:
        _rules.apply(self, line)

    @_rules.on(r"##\[error\].*(?:has timed out after|exceeded the maximum execution time of) (?P<limit>[\w ]+)")
    def _job_timed_out(self, match: re.Match[str]) -> None:
        self._incidents.add(Kind.JOB_TIMEOUT, f"timed out after {match['limit']}")

    @_rules.on(r"##\[error\].*(?:operation was canceled|received a shutdown signal|Step cancelled|lost communication)")
    def _cancelled(self, _: re.Match[str]) -> None:
        self._incidents.add(Kind.CANCELLED, "was cancelled")

    # As GitHub, GitLab, Jenkins, make and a torchrun suite say it
    @_rules.on(
        r"(?:(?:##\[error\]|Error: ).*(?:with exit|exited with) code |ERROR: (?:Job failed:|script returned) exit code "
        r"|make(?:\[\d+\])?: \*\*\* .* Error |FAILED: \S+ did not pass .*final rc=)(?P<code>[1-9]\d{0,9})\b(?!.*ignored)"
    )
    def _step_failed(self, match: re.Match[str]) -> None:
        self.exit_code = int(match["code"])

    @_rules.on(r"(?P<what>TIMEOUT|RETRY): (?P<file>\S+) (?P<how>(?:exceeded|attempt) .*)")
    def _torchrun_attempt(self, match: re.Match[str]) -> None:
        kind, file = Kind.RETRY if match["what"] == "RETRY" else Kind.ATTEMPT_TIMEOUT, dotted(match["file"])
        if kind == Kind.RETRY:
            self._sessions.forget_unfinished()
        self._incidents.add(kind, match["how"], file, again=True)

    @_rules.on(r" *(?:DOCKER_IMAGE[:=] ?|docker-image: |\S*docker pull )(?P<image>[\w.-]+[/:][\w./:@-]+)$")
    def _image(self, match: re.Match[str]) -> None:
        self.docker_image = self.docker_image or match["image"]

    @_rules.on(
        r" *(?:- Build settings: .*?|- |\+* ?(?:export )?)"
        r"(?P<toolkit>ROCM|ROCm|CUDA)(?:_VERSION[=:] ?| [Vv]ersion: | Runtime )(?P<version>\d+\.[\d.]*\d)"
    )
    def _toolkit(self, match: re.Match[str]) -> None:
        name = "CUDA" if match["toolkit"] == "CUDA" else "ROCm"
        self.toolkit = self.toolkit or f"{name} {match['version']}"
