-- How did each config of a commit fare, on every lane?
-- One row per lane and config, CUDA's last, less the personal runs beside the team's.
-- The gap counts are null where there is nothing to compare with CUDA.
--
-- tests: Its verdicts.
-- skipped_gaps: The gaps that are SKIPPED.
-- missed_gaps: The gaps that are MISSED.
-- actionable_gaps: The gaps whose state is not `wont_fix`.
-- agree_pct: Null where more than named files were lost, since lost tests raise it.
-- complete: 0 when the lane or CUDA lost evidence.
select
    c.lane,
    c.config,
    c.tests,
    s.cuda_total,
    s.gaps,
    s.skipped_gaps,
    s.missed_gaps,
    s.actionable_gaps,
    s.unknown,
    c.failed,
    c.flaky,
    iif(s.sound, {{ agree_pct('s.disagree_pct') }}, null) as agree_pct,
    coalesce(
        (select complete from parity_summary p where p.sha = :sha and p.lane = c.lane and p.config = c.config), c.complete
    ) as complete,
    c.family
from configs c
left join parity_summary s on s.sha = :sha and s.lane = c.lane and s.config = c.config and s.cuda_total
where c.sha = :sha and not {{ is_aside('c') }}
order by c.lane = 'cuda', c.lane, c.config
