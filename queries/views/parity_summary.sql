-- How far is each config of a lane from CUDA?
-- One row per commit, lane and config.
--
-- skipped_gaps: The gaps that are SKIPPED.
-- missed_gaps: The gaps that are MISSED.
-- complete: 0 when either side lost evidence.
-- cuda_family: The family of CUDA's jobs.
-- sound: 1 when no more than named files were lost, on either side.
-- passed: Its passes.
-- excluded: Tests of excluded files and classes, which count nowhere else.
-- unchecked: The MISSED gaps that no log could confirm.
-- actionable_gaps: `gaps`, less those whose state is `wont_fix`. Null when the commit was pruned before those last changed.
-- only_baseline: Tests that only a baseline of another commit has. They are no gaps, and not in `cuda_total`.
select
    s.sha,
    s.lane,
    s.config,
    m.cuda_total,
    cast(m.skipped_gaps + m.missed_gaps as integer) as gaps,
    m.skipped_gaps,
    m.missed_gaps,
    m.unknown,
    m.failed,
    cast({{ disagree_pct('m.skipped_gaps + m.missed_gaps', 'm.cuda_total', 'm.ran') }} as real) as disagree_pct,
    m.complete,
    s.family,
    cuda.family as cuda_family,
    m.passed,
    m.cuda_passed,
    m.excluded,
    cast(s.unchecked * m.missed_gaps as integer) as unchecked,
    cast({{ is_sound('s.id') }} and {{ is_sound('s.cuda_id') }} as integer) as sound,
    cast(m.skipped_gaps + m.missed_gaps - s.wont_fix as integer) as actionable_gaps,
    s.only_baseline
from _sides s
cross join _summaries m on m.side_id = s.id
cross join _sides cuda on cuda.id = s.cuda_id
