-- Which configs does each lane have, and from which family?
-- One row per commit, lane and config, CUDA's too.
--
-- tests: Its verdicts.
-- flaky: Tests that failed and then passed.
-- four_gpu: 1 when `distributed_4gpu` ran.
-- has_logs: 1 when every job that counts has a log.
-- complete: 0 when this lane lost evidence that it should have.
-- sound: 1 when this lane lost no more than named files.
-- tie: Set when nothing but its name chose the family.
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
    tie,
    cast({{ is_sound('s.id') }} as integer) as sound
from _sides s
