"""What a trial shows, and so what its pull request may claim."""

from __future__ import annotations

from parity.source.patch.trials import Machine


def has_rocm_gpu(machine: Machine) -> bool:
    """Returns whether torch found a GPU. A ROCm build alone is not enough."""
    return bool(machine.rocm_version) and "(gfx" in machine.hardware
