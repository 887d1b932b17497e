"""Pick the line of a log that says why a file or a job failed. Lines are only kept as they pass, and searched on a failure."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator

from parity.core.identity import dotted

THE_JOB = ""  # stands where a file's name would
ERROR_MARK = "##[error]"
_KEPT_LINES = 600

# These say that something failed, and not why.
_GENERIC = re.compile(
    r"(?:Error: |\[OSDC\] )*(?:.*(?:with exit|exited with|non-zero exit) code:? \d|Executing the custom container"
    r"|Final attempt failed|The operation was canceled|$)"
)
# PyTorch's jobs carry on after the step that fetches target determination's results has failed.
_HARMLESS = re.compile(r"\btd_results\b")
_CAUSE = re.compile(
    r"(?:E +|\[rank\d+\]: ?)?(?:[\w.]*(?:Error|Exception): \S| *what\(\): |Memory access fault|(?:fatal|error|ERROR|FATAL): )"
    r"|\S+:\d+(?::\d+)?: (?:fatal )?error: |\S+: error while loading|\S+ +FAIL: |.*\bHSA_STATUS_ERROR"
)
# Traced commands, and what run_test.py, the shell and the runner print after any failure.
_NOISE = re.compile(
    r"\++ |##\[|\[command\]|(?:real|user|sys)\s+\d+m|\W*$|(?:RuntimeError: )?\S.* \d+/\d+ failed!"
    r"|Got exit code|No stepcurrent|FINISHED PRINTING|Finished \S+ |Executing \[|Emitt?ing |Uploading |Writing \d+ doc"
    r"|Done! Finish|Tip: You can|If running on CI|Parsing testcases|Failed to (?:parse and )?upload|SCRIBE_|Retrying "
    r"|\[runner-container-hooks\]|Test results will be|FAILED CONSISTENTLY|The following tests failed|Stopping at first"
    r"|Running test batch| +raise |.*See above for error"
)
_EXIT_TRAP = re.compile(r"\++ (?:sccache_epilogue|cleanup_workspace)$|##\[group\]Sccache Compilation Log")
_STEP = "##[group]Run "
_FILE_BEGINS = re.compile(
    r"(?:(?:##\[group\])?PRINTING (?:BEGINNING OF )?LOG FILE of|Running) ([\w./-]+)(?:, [^/]+)? \d+/\d+"
)
_FILE_ENDS = re.compile(r"FINISHED PRINTING LOG FILE of ([\w./-]+)")
_WENT_WELL = re.compile(r"\b(?:PASSED|SKIPPED|XFAIL)\b|\d+/\d+ was successful")


class LastWords:
    def __init__(self) -> None:
        self.recent: deque[str] = deque(maxlen=_KEPT_LINES)
        self.found: dict[str, str] = {}  # by file, or THE_JOB
        self._rank = (False, False)

    def file_failed(self, file: str, any_line: bool) -> None:
        """Notes the error that the file printed last. `any_line`: failing that, whatever it printed last."""
        if file not in self.found and (words := _pick(self._lines_of(file), any_line)):
            self.found[file] = words

    def step_failed(self, line: str, ran_tests: bool) -> None:
        """Notes the first error, as later ones follow from it. One that the job outlived to run tests gives way."""
        words: str | None = line.removeprefix(ERROR_MARK).strip()
        if _GENERIC.match(words or ""):
            words = _pick(self._lines_of_step(), any_line=True) or words
        rank = (ran_tests, not _HARMLESS.search(words or ""))
        if words and (THE_JOB not in self.found or rank > self._rank):
            self.found[THE_JOB], self._rank = words, rank

    def _lines_of(self, file: str) -> list[str]:
        """Returns what the file printed since a test last went well, last line first."""
        lines: list[str] = []
        for line in reversed(self.recent):
            begins = _FILE_BEGINS.match(line)
            if (named := begins or _FILE_ENDS.match(line)) and dotted(named[1]) != file:
                return [] if begins else lines
            if begins or _WENT_WELL.search(line):
                break
            lines.append(line)
        return lines

    def _lines_of_step(self) -> Iterator[str]:
        """Yields the step's output, last line first, less the echo of its script and the clean-up on exit."""
        lines: list[str] = []
        for line in reversed(self.recent):
            if line.startswith(_STEP):
                if "##[endgroup]" in lines:
                    del lines[len(lines) - 1 - lines[::-1].index("##[endgroup]") :]
                break
            if _EXIT_TRAP.match(line):
                lines.clear()
            elif _WENT_WELL.search(line) or _FILE_BEGINS.match(line):
                break
            else:
                lines.append(line)
        # What came long before the end is an error that the step outlived.
        yield from [line for line in lines if not _NOISE.match(line)][:30]


def error_in(traceback: str) -> str | None:
    """Returns the last line that names an error."""
    return _pick(reversed(traceback.splitlines()), any_line=False)


def _pick(lines: Iterable[str], any_line: bool) -> str | None:
    said = [line for line in lines if not _NOISE.match(line)]
    causes = [line for line in said if _CAUSE.match(line) and not _GENERIC.match(line)]
    return next((line.strip() for line in causes or (said if any_line else ())), None)
