-- What is each lane's headline?
-- One row per commit and lane. The percentages pool `default`, `distributed` and `inductor`. With UNKNOWN tests, the
-- true AGREE % lies between `agree_min_pct` and `agree_max_pct`. `passed` leaves out the tests that are UNKNOWN on CUDA.
select
    l.sha,
    l.lane,
    cast(100 - l.disagree_pct as real) as agree_pct,
    cast(100 - l.disagree_max_pct as real) as agree_min_pct,
    cast(100 - l.disagree_min_pct as real) as agree_max_pct,
    l.disagree_pct,
    l.gaps,
    l.cuda_total,
    l.unknown,
    l.tests,
    l.failed,
    l.flaky,
    l.passed,
    l.cuda_passed,
    cast(100.0 * l.passed / l.cuda_passed as real) as passed_pct_of_cuda,
    l.complete,
    l.sound,
    l.vendor
from _lanes l
