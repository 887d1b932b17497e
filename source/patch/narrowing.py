"""What a site's failing cases share and its passing ones lack, so that the skip can shrink to them."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from parity.ingest.judge.gap_labels import GENERATED_NAME

_MOST_TRAITS = 3  # more would only spell out the failing case's name


class Trait(NamedTuple):
    kind: str  # dtype, operator or parameter
    value: str


def traits_of(name: str, function: str, arguments: Sequence[str], parameters: Mapping[str, str]) -> frozenset[Trait]:
    """Returns what sets a case apart from its function's others. `parameters` are those of pytest's own parametrize."""
    found = {
        Trait("dtype", value.removeprefix("torch.")) if key == "dtype" else Trait("parameter", f"{key}={value}")
        for key, value in parameters.items()
    }
    plain = name.partition("[")[0]
    if plain.startswith(f"{function}_") and (match := GENERATED_NAME.fullmatch(plain.removeprefix(function))):
        if match[3]:
            found.add(Trait("dtype", match[3].lstrip("_")))
        # PyTorch's parametrize adds _bias_True for the argument `bias`, and @ops adds the operator's name alone.
        keys = "|".join(map(re.escape, sorted(arguments, key=len, reverse=True)))
        first, *named = re.split(f"_({keys})_", match[1]) if keys else [match[1]]
        if first:
            found.add(Trait("operator" if "op" in arguments else "parameter", first.removeprefix("_")))
        found.update(Trait("parameter", f"{key}={value}") for key, value in zip(named[::2], named[1::2], strict=True))
    return frozenset(found)


def shared(failed: Collection[frozenset[Trait]], passed: Collection[frozenset[Trait]]) -> tuple[Trait, ...]:
    """Returns the fewest traits that every failed case has, and no passed case has all of. It is empty if there are none."""
    if not failed or not passed:
        return ()
    common = sorted(frozenset.intersection(*failed))
    choices = (each for size in range(1, _MOST_TRAITS + 1) for each in combinations(common, size))
    return next((each for each in choices if not any(traits.issuperset(each) for traits in passed)), ())
