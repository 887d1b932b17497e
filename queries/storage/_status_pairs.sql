-- What two statuses mean together: as before and after, and as a lane beside CUDA.
-- This is the only definition of a change and of a gap.
select
    a.status as status_a,
    b.status as status_b,
    case
        when 'UNKNOWN' in (a.status, b.status) then 'unknown'
        when b.status = 'MISSED' then 'removed'
        when b.status in ('FAILED', 'ERROR') and a.status not in ('FAILED', 'ERROR') then 'regressed'
        when a.status = 'MISSED' then 'added'
        when b.status = 'SKIPPED' then 'newly_skipped'
        when a.status in ('FAILED', 'ERROR') and b.status = 'PASSED' then 'fixed'
        when a.status = 'SKIPPED' and b.status = 'PASSED' then 'unskipped'
        else 'changed'
    end as change,
    a.status in ('SKIPPED', 'MISSED') and b.status = 'PASSED' as is_gap,
    a.status in ('SKIPPED', 'MISSED', 'UNKNOWN') and b.status in ('PASSED', 'UNKNOWN') as may_be_gap
from _statuses a
cross join _statuses b
