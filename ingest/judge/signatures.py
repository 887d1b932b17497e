"""A failure's signature: a short id for its cause. This is the only definition.

Triage files hold these ids, so a change here must not move one. docs/failures.md says how a better rule keeps them.
"""

from __future__ import annotations

import hashlib
import re
from functools import lru_cache
from typing import NamedTuple

from parity.ingest.judge.tracebacks import CAUSED, Raised, innermost

_LONGEST_TEXT = 300
_ENOUGH_WORDS = 3  # to name a cause without the exception's type

_DTYPE = (
    r"(?:torch\.|c10::|at::|tl\.)?(?:b?float\d+(?:_e\d\w*)?|u?int\d+|complex\d+|[bf]p?(?:16|32|64))"
    r"|torch\.(?:bool|half|float|double|long|int)|(?:c10::|at::)?(?:(?:Complex)?(?:Half|Float|Double)|BFloat16|Float8_\w+)"
    r"|Long|Int|Short|Char|Byte|Bool|float|double"
)
# Numbers that are names: of a signal, an exit status or an error.
_CODE = (
    r"(?i:(?:signal|errno|exit ?code|exit status|error code|status|error)(?: but got)?[ :=]{1,2}-?\d{1,4}(?![\w.]\w))"
)
_NUMBER = r"(?<![\w.])[-+]?(?:\d++(?:[.,x]\d++)*+(?:e[-+]?\d+)?(?:[KMG]i?B|[mun]?s|min|[jfLU])?|nan|inf)(?!\w)"
_SOURCE_OR_LIBRARY = re.compile(r"[\w+-]+\.(?:so|cpp|cc|cu|cuh|hip|h|hpp|dat|co|json)\b")


def _path(found: re.Match[str]) -> str:
    """Returns the file's name where it tells causes apart, as a missing library's does."""
    kept = _SOURCE_OR_LIBRARY.match(found[0].rpartition("/")[2])
    return kept[0] if kept and not re.search(r"tmp|temp/|cache", found[0]) else "<path>"


_PATH = re.compile(
    r"(?<![\w./~+@-])(?:\w+:/|[A-Z]:|~|\.\.?)?(?:/[\w.+@=~-]++)++/?|(?<![\w./+-])(?:[\w.+-]++/)++[\w+-]++\.\w++"
)
_MASKS = [
    (re.compile(pattern), mask)
    for pattern, mask in (
        (r"(?<=out of memory)\. .*", ""),  # an account of the memory follows
        (r"\\n\\n(?:To execute this test|Caused by sample input).*", "'"),  # a KeyError quotes what is added to it
        (r"\. Did you mean: .*", ""),
        (r"(?<=['\"] not found in )['\"].*", "<text>"),
        (r"(?<=two devices, )\S+ and [\w:]+", "<device> and <device>"),
        (r"(?<=at dim=)(\d++); expected size .*", r"\1"),  # one clause for each wrong dimension
        (r"(?<=transpose_mat[12] )[ntc]\b", "<n>"),
        (r"(?<=MIOpen Error: )[\w.-]++:(?=\S)", "<host>:"),
        (r":(?:sramecc|xnack)[+-]", ""),
        (r"(?<=\.so)(?:\.\d++)++", ""),
        (r"(?<=SIG)([A-Z]+) \(exit code -?\d+\)", r"\1"),
        (r"SIGIOT\b", "SIGABRT"),
        (r"^timed out(?: after \d+ minutes)? \(exit code 124\)", "timed out"),
        (r"\b(?:CUDA|HIP)(?= error| out of memory| driver)", "GPU"),
        (r"\b(?:__main__\.)?(?=\w*?Test)\w++(?:\.|::)test\w*+", "<test>"),
        (r"\b0x[0-9a-fA-F]++|\b[0-9A-F]{4,}+(?::[0-9A-F]{4,}+){2,}|\(nil\)", "<hex>"),
        (r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b", "<hex>"),
        (
            r"(?<![^\W_])(?<!\d\.)(?:(?=[a-f]*+\d)(?=\d*+[a-f])[0-9a-f]{7,}+|(?=[a-z]*+\d)[a-z0-9]{24,}+)(?![^\W_])",
            "<hex>",
        ),
        (r"\btmp(?!\d+\b)\w{6,}+", "<path>"),
        (r"\btriton_(?:poi|red|per|tem|for|spl)_\w++", "<kernel>"),
        (r"\b(?:cuda|hip|xpu|cpu|mps):\d++|(?<=device[= ])'?(?:cuda|xpu|cpu)\b'?|\bgfx[0-9a-f]{3,4}\b", "<device>"),
        (r"\b(?:[a-z][a-z0-9]*+-)++[a-z]*+\d[a-z0-9-]*+(?![\w'])", "<host>"),
        (r"\b(buf|arg|op|primals_|tangents_|tmp|rank|node|worker|gpu|[su])\d++(?:_\d++)?\b", r"\1<n>"),
        (rf"(?<!attribute ')(?<!name ')\b(?:{_DTYPE})\b", "<dtype>"),
        (r"\btensor\(\[.*", "<tensor>"),
    )
]
_NUMBERS = re.compile(rf"(\b{_CODE})|{_NUMBER}")
_SEVERAL = re.compile(r"(?:\b[su])?<n>(?:(?:, ?| x | )[su]?<n>)*+")  # s0 and u0 are symbolic sizes
_SHAPE = re.compile(r"\[(?:<n>)?\]|\(<n>,?\)|(?<= )\(\)")
_UNIT = re.compile(r"<n> ?(?:[KMGT]i?B|bytes?|[mun]?s|(?:milli)?seconds?|minutes?)\b")
# Words that any assertion might say.
_VAGUE = re.compile(
    r"(?:assert )?(?:(?:<\w+>|True|False|None|tensor|is|not|true|false|unexpectedly|greater|less|than|or|equal|to"
    r"|found|in|within|places|delta|difference|\w+(?= not raised)|raised)\b|<\w+>|[^\w])*+$"
    r"|Scalars are not equal|Booleans mismatch|(?:Lists|Tuples|Sequences) differ"
)


class Signature(NamedTuple):
    id: str
    text: str  # what the id is the hash of


def signed(message: str | None, detail: str | None = None) -> tuple[Signature, str]:
    """Returns the signature of a failure with this message and traceback, and its innermost exception's line."""
    raised = _cause(message or "", detail or "")
    text = _masked(raised.words)
    if _is_terse(text):
        # Wrappers and releases of PyTorch change an exception's type, so it counts only where the words say little.
        text = ": ".join(filter(None, (raised.type, text))) or "no message"
    if raised.place and _is_vague(_masked(raised.words)):
        text = f"{text} at {_masked(raised.place)}"
    return Signature(hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10], text), raised.line or text


def _cause(message: str, detail: str) -> Raised:
    said = innermost(message)
    words = _masked(said.words) if said else ""
    if detail and (CAUSED in detail or _is_terse(words) or _is_vague(words)):
        traced = innermost(detail)
        # Text that is no traceback, such as a program's output, does not overrule the message.
        if traced and (traced.type or traced.place or not said):
            return traced if traced.words or not said or CAUSED in detail else said._replace(place=traced.place)
    first = message.strip().partition("\n")[0][:_LONGEST_TEXT]
    return said or Raised(first, "", first)


def _is_terse(text: str) -> bool:
    return len(text.split()) < _ENOUGH_WORDS


def _is_vague(text: str) -> bool:
    return bool(_VAGUE.match(text))


@lru_cache(maxsize=1024)
def _masked(words: str) -> str:
    words = _PATH.sub(_path, " ".join(words.split())) if "/" in words else " ".join(words.split())
    for pattern, mask in _MASKS:
        words = pattern.sub(mask, words)
    words = _NUMBERS.sub(lambda found: found[1] or "<n>", words)
    words = _SHAPE.sub("<shape>", _SEVERAL.sub("<n>", _UNIT.sub("<n>", words)))
    return words[:_LONGEST_TEXT].rstrip(" .,")
