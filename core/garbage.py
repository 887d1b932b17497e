"""When Python looks for cycles."""

import gc


def collect_rarely() -> None:
    """Loading and parsing make millions of objects and few cycles. What exists already is never looked at again."""
    gc.freeze()
    gc.set_threshold(200_000, 5, 100)
