"""Which lane a test job belongs to, and whether its build is a special one."""

from __future__ import annotations

import re
from typing import NamedTuple

from parity.core.words import CUDA
from parity.ingest.rules import Rules

AMD, NVIDIA, OTHER = "amd", "nvidia", "other"
UNNAMED_AMD_LANE = "rocm"  # for a job whose name does not say which hardware it ran on

# mi350, mi300x, gfx90a, navi31, rx7900
_AMD_HARDWARE = re.compile(r"mi\d{2,}[a-z]?|gfx\d\w+|navi\d+|rx\d{3,}[a-z]*")
# linux.rocm.gpu.w7900.1, where hardware of any name stands
_AFTER_ROCM_GPU = re.compile(r"\brocm gpu ([a-z]\w*)")
# linux.g5.4xlarge.nvidia.gpu, mt-l-x86aavx2-11-41-l4, lf-l-x86iavx512-45-172-t4-4, linux.aws.a100, linux.dgx.b200
_NVIDIA_HARDWARE = re.compile(r"nvidia|dgx|gpu|t4|l4|l40s?|a10g?|[avhb][1-9]00|g[bh][1-9]00")
# linux.2xlarge, linux.24xl.spr-metal, mt-l-x86iamx-8-64, ubuntu-latest
_CPU_RUNNER = re.compile(r"large|\dxl?\b|-\d+-\d+$|ubuntu|cpu")
_WITHOUT_GPU = ("nogpu", "force_on_cpu")


class Lane(NamedTuple):
    name: str
    vendor: str


def lane_of(family: str, runner: str, config: str, rules: Rules) -> Lane:
    in_family, in_runner = _words(family), _words(runner)
    everywhere = in_family + in_runner
    for lane, words in (("windows", ("win", "windows")), ("macos", ("macos",)), ("xpu", ("xpu",))):
        if any(word in everywhere for word in words):
            return Lane(lane, OTHER)
    if config.startswith(_WITHOUT_GPU):
        return Lane("cpu", OTHER)
    rocm_build = any(word.startswith("rocm") for word in in_family)
    if "rocm" in in_runner or any(map(_AMD_HARDWARE.fullmatch, in_runner)):
        return Lane(_amd_lane(everywhere, rules), AMD)
    if not rocm_build and any(map(_NVIDIA_HARDWARE.fullmatch, in_runner)):
        return Lane(CUDA, NVIDIA)
    # A runner that nobody has named yet is taken to suit its build.
    if not _CPU_RUNNER.search(runner):
        if rocm_build:
            return Lane(_amd_lane(everywhere, rules), AMD)
        if any(word.startswith("cuda") for word in in_family):
            return Lane(CUDA, NVIDIA)
    return Lane("cpu", OTHER)


def lane_named(name: str, rules: Rules) -> str:
    """Returns the lane that a user means: `--lane gfx950` is mi350."""
    return rules.aliases.get(name.lower(), name.lower())


def aliased_lane(name: str, runner: str, rules: Rules) -> str | None:
    """Returns the lane that the aliases give a job of another repository. In its name only hardware counts, not `nightly`."""
    known = {lane: lane for lane in rules.aliases.values()} | rules.aliases
    words = [*filter(_AMD_HARDWARE.fullmatch, _words(f"{name} {runner}")), *_words(runner)]
    return next((known[each] for word in words for each in (word, word.removesuffix("x")) if each in known), None)


def special_build(family: str, rules: Rules) -> str | None:
    words = f"-{'-'.join(_words(family))}-"
    return next((build for build in rules.special_builds if f"-{'-'.join(_words(build))}-" in words), None)


def _amd_lane(words: list[str], rules: Rules) -> str:
    named = [word for word in words if word in rules.aliases and not _AMD_HARDWARE.fullmatch(word)]
    unheard_of = _AFTER_ROCM_GPU.findall(" ".join(words))
    word = [*named, *filter(_AMD_HARDWARE.fullmatch, words), *unheard_of, UNNAMED_AMD_LANE][0]
    known = {*rules.aliases, *rules.aliases.values()}
    if word not in known and word.removesuffix("x") in known:  # MI300X is an MI300
        word = word.removesuffix("x")
    return rules.aliases.get(word, word)


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())
