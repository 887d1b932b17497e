"""A listing that reads only its first rows gives those of the whole listing, and the same totals."""

import pytest

import parity as package


@pytest.mark.parametrize(
    ("method", "filters"),
    [("gaps", {}), ("gaps", {"status": "skipped"}), ("untested", {}), ("untested", {"text": "a"})],
)
def test_a_limit_keeps_each_lanes_first_rows_and_counts_all(demo, method, filters):
    ask = getattr(package.connect(demo.db, warn=False), method)
    whole = ask(**filters)
    assert max(whole.totals.values()) > 7
    for limit in (1, 7, 10**30):
        cut = ask(limit=limit, **filters)
        assert cut == [row for lane in whole.totals for row in [each for each in whole if each["lane"] == lane][:limit]]
        assert (cut.totals, cut.notices) == (whole.totals, whole.notices)
    with pytest.raises(package.ParityError, match="limit is 0"):
        ask(limit=0)
