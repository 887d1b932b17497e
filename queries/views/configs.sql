-- Which configs does each lane have, and from which family?
-- One row per commit, lane and config, CUDA's too. `four_gpu` says whether `distributed_4gpu` ran. `tie` is set when
-- only its name chose the family.
select
    sha,
    lane,
    config,
    family,
    tests,
    failed,
    flaky,
    four_gpu,
    cast(not unchecked as integer) as has_logs,
    cast(not exists (select 1 from _losses where side_id = s.id and expected) as integer) as complete,
    tie
from _sides s
