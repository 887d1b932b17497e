-- How far is each config of a lane from CUDA?
-- One row per commit, lane and config. `unknown` and `complete` cover both sides. `unchecked` counts the MISSED gaps
-- that no log could confirm.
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
    cast(100.0 * (m.skipped_gaps + m.missed_gaps) / m.cuda_total as real) as disagree_pct,
    m.complete,
    s.family,
    cuda.family as cuda_family,
    m.passed,
    m.cuda_passed,
    m.excluded,
    cast(s.unchecked * m.missed_gaps as integer) as unchecked
from _sides s
cross join _summaries m on m.side_id = s.id
cross join _sides cuda on cuda.id = s.cuda_id
