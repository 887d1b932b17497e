"""Find the innermost exception in a failure's text, through whatever wraps it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from parity.ingest.parse.text import ANSI

_LONGEST_LINE = 2000  # what follows is never read, so no pattern's time grows with the text
_MOST_WRAPPERS = 12  # on one line

# [rank1]: , [rank1]:E0102 09:48:18.1 7 common_distributed.py:741] , and an exception group's bar
_MARGIN = re.compile(r"^(?:\[rank\d+\]: ?)?(?:[EW]\d{4} [\d:.]+ [^\]\n]{1,200}\] ?| {1,8}\|(?: |$))?", re.MULTILINE)
_PYTEST_MARK = re.compile(r"^E(?= |$)", re.MULTILINE)
_PROCESS = re.compile(r"(?:Process|Thread) \d+ exited with (?:error code -?\d+ and )?exception:")
CAUSED = "The above exception was the direct cause of the following exception:"
_HANDLING = "During handling of the above exception, another exception occurred:"
_TRAILER = re.compile(r"To execute this test, run|This message can be suppressed|Set TORCH(?:_LOGS|DYNAMO_VERBOSE)=")
_FILLER = re.compile(
    r"(?:\+ Exception Group |Original )?Traceback\b|\[Previous line repeated|\[\.\.\. cut|[-+_ ^~.]++(?:\d+ -+)?$"
)
_FRAME = re.compile(r'File "(?P<path>[^"]*+)", line \d+(?:, in (?P<function>.+))?')
_PYTEST_FRAME = re.compile(r"(?P<path>\S+\.py):\d+:(?: in (?P<function>\S+)| \w*)?$")
_HARNESS = re.compile(r"/(?:unittest|_pytest|torch/testing)/(?:_internal/common_\w+|\w+)\.py|contextlib\.py")
_TYPE = re.compile(
    r"(?P<type>(?:[\w<>]++\.)++_?[A-Z]\w*+|(?:[A-Z]\w*)?(?:Error|Exception|Warning|Failed|Failure|Interrupt|Exit)"
    r"|Unsupported|StopIteration|OutOfResources|TimeoutExpired)(?::\s*|$|\((?=['\")]))"
)
_WRAPPING_TYPE = re.compile(
    r"BackendCompilerFailed|InductorError|LoweringException|SubprocException|InternalTorchDynamoError"
    r"|ProcessRaisedException|RemoteTraceback|ExceptionGroup"
)
_WRAPPER = re.compile(
    r"""(?:
        failed\ on\ (?:setup|teardown)\ with\ "
      | failed\ consistently:
      | (?:collection|test\ setup|test\ teardown)\ failure$
      | backend=\S+\ raised:
      | An\ exception\ occurred\ in\ a\ subprocess:
      | Caused\ by\ (?:sample|reference|error)\ input\b.*
      | (?:--\ )?Process\ \d+\ terminated\ with\ the\ following\ error:
      | Process(?:es)?\ [\d ]+\ exited\ with\ error\ code\ 10\b.*
      | (?:Exception\ in\ worker\ process|Caught\ exception|On\ WorkerInfo\(.*\)|Name=\S+):
      | Caught\ \w+\ in\ (?:DataLoader\ worker|replica|pin\ memory).*
      | Dynamo\ failed\ to\ run\ FX\ node\ with\ fake\ tensors:.*?:\ got\b
      | Failed\ running\ call_\w+\ .*:$
      | No\ valid\ triton\ configs\.(?=\ \w+:)
      | .*\(\d+\ sub-exceptions?\)$
      | \"\"\"$
    )\s*""",
    re.VERBOSE,
)
# These quote source code before they name the exception.
_QUOTING = re.compile(r"The following operation failed in the TorchScript interpreter")
# What the other ranks say when one dies, or hangs.
_BYSTANDER = re.compile(r"Connection (?:closed|reset) by peer|remote process exited|Broken pipe")
_WAITED = re.compile(r"[Tt]imed out|timeout")
_BUILD = re.compile(r"(?:C\+\+|CUDA|HIP) compile error|Error building extension|Error compiling objects")
_COMPILER_SAYS = re.compile(r"\berror: .+|undefined reference to .+|cannot find -l.+")
_CHILD_ENDED = re.compile(r"exitcode *: |traceback *: Signal")
_IN_KERNEL = re.compile(r"at \d+:\d+:")


class Raised(NamedTuple):
    line: str  # as written, less its wrappers
    type: str  # without its module; empty if the text names none
    words: str
    place: str = ""  # the file and the statement that raised it


def innermost(text: str) -> Raised | None:
    """Returns the exception that began it all. None if the text holds only wrappers."""
    text = _MARGIN.sub("", ANSI.sub("", text))
    _, *processes = _PROCESS.split(text)
    found = [raised for own in processes or [text] if (raised := _of_chain(own))]
    # Whichever rank comes first, the same one speaks.
    return min(found, key=_precedence, default=None)


def _precedence(raised: Raised) -> tuple[bool, bool, str]:
    words = raised.words
    return bool(_BYSTANDER.search(words)), bool(_WAITED.search(words)), "".join(filter(str.isalpha, words))


def _of_chain(text: str) -> Raised | None:
    # An exception that was being handled, such as a cache's KeyError, is a cause only if a mere wrapper follows it.
    for chain in reversed(text.split(_HANDLING)):
        for link in chain.split(CAUSED):
            if raised := _of_traceback(link):
                return raised
    return None


def _of_traceback(text: str) -> Raised | None:
    place, quoting = "", False
    if mark := _PYTEST_MARK.search(text):
        place, text = _pytest_place(text[: mark.start()]), _PYTEST_MARK.sub("", text[mark.start() :])
    lines = _lines(text)
    frame: re.Match[str] | None = None
    depth: int | None = None
    for indent, line in lines:
        if _FILLER.match(line):
            continue
        if found := _FRAME.match(line):
            frame, depth = None if _HARNESS.search(found["path"]) else found, indent
            place = _place(frame, "") if frame else place
        elif depth is not None and indent > depth:
            place, frame = _place(frame, line) if frame else place, None
        elif _QUOTING.search(line):
            quoting = True
        elif not quoting or _TYPE.match(line):
            depth = None
            if raised := _unwrapped(line):
                return _completed(raised, (line for _, line in lines))._replace(place=place)
    return None


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Yields each line's indent and words, up to the advice that PyTorch appends."""
    for line in text.splitlines():
        if words := line.lstrip():
            if _TRAILER.match(words):
                return
            yield len(line) - len(words), words[:_LONGEST_LINE].rstrip()


def _unwrapped(line: str) -> Raised | None:
    written, kind, wrapped = line, "", False
    for _ in range(_MOST_WRAPPERS):
        if found := _WRAPPER.match(line):
            line = line[found.end() :]
            written = line = line.removesuffix('"') if found[0].endswith('with "') else line
            kind, wrapped = "", True
        elif found := _TYPE.match(line):
            written, kind, line = line, found["type"].rpartition(".")[2], line[found.end() :]
            if found[0].endswith("("):  # a repr
                line = line.removesuffix(")")[1:-1].partition("\\n")[0]
            wrapped = bool(_WRAPPING_TYPE.search(kind))
        else:
            break
    return None if wrapped and not line else Raised(written, kind, line)


def _completed(raised: Raised, rest: Iterator[str]) -> Raised:
    """Returns the exception with the later line that says what went wrong, where its first does not."""
    words, more = raised.words, ""
    if _BUILD.match(words):
        said = next(filter(None, map(_COMPILER_SAYS.search, rest)), None)
        more = said[0] if said else ""
        words = words.partition(" '")[0] if more else words  # less the extension's name
    elif _IN_KERNEL.match(words):
        before = ""
        for line in rest:
            if line == "^":
                more = next(rest, before)
                return _unwrapped(more) or raised
            before = line
    elif words.startswith(("NCCL error", "RCCL error")):
        more = next((next(rest, "") for line in islice(rest, 4) if line == "Last error:"), "")
    elif raised.type == "ChildFailedError":
        # torchrun's table ends with the rank that failed first: its signal, else its exit code.
        rows = [line.partition(" (pid")[0] for line in rest if _CHILD_ENDED.match(line)]
        more = " ".join(rows[-1].replace(":", " ").split()) if rows else ""
    elif not words or words.endswith(":"):
        more = next(rest, "")
        more = "" if _WRAPPER.match(more) or _PYTEST_FRAME.match(more) or _FILLER.match(more) else more
    return raised._replace(line=f"{raised.line} {more}", words=f"{words} {more}".strip()) if more else raised


def _pytest_place(text: str) -> str:
    """Returns the place from what pytest prints above an exception."""
    place, frame = "", None
    for _, line in _lines(text):
        if line.startswith("> "):
            place = line[1:].strip()
        elif found := _PYTEST_FRAME.match(line):
            frame = found if found["function"] and not _HARNESS.search(found["path"]) else None
        elif frame:
            place, frame = _place(frame, line), None
    return place


def _place(frame: re.Match[str], statement: str) -> str:
    file = frame["path"].replace("\\", "/").rpartition("/")[2]
    whole = statement and not statement.endswith("(")
    return f"{file}: {statement if whole else frame['function'] or ''}"
