"""torch's dtypes, as source and generated test names spell them."""

from __future__ import annotations

import re

from parity.source.python.values import Opaque, Value

# float32, bfloat16, uint8, quint4x2, float8_e4m3fn, float4_e2m1fn_x2, bits1x8, bool
DTYPE = r"(?:b?float\d+(?:_e\dm\d[a-z]*(?:_x2)?)?|q?u?int\d+(?:x\d)?|b?complex\d+|bits\d+(?:x\d)?|bool)"
_DTYPE = re.compile(rf"torch\.({DTYPE})")
ALIASES = {
    "torch.half": "torch.float16",
    "torch.float": "torch.float32",
    "torch.double": "torch.float64",
    "torch.chalf": "torch.complex32",
    "torch.cfloat": "torch.complex64",
    "torch.cdouble": "torch.complex128",
    "torch.short": "torch.int16",
    "torch.int": "torch.int32",
    "torch.long": "torch.int64",
}


def dtype_name(value: Value) -> str | None:
    match = _DTYPE.fullmatch(value.name) if isinstance(value, Opaque) else None
    return match[1] if match else None


def dtype_named(name: str) -> Opaque:
    return Opaque(f"torch.{name}")
