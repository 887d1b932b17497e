-- Why did the number of gaps move?
-- One row per two commits and lanes, and gap that only one of them has. `count` is 1 for a gap opened at B and -1 for
-- one closed, so the rows sum to the change exactly. The `other` columns describe the commit without the gap.
-- A pruned commit has no rows.
select
    sha_a,
    lane_a,
    sha_b,
    lane_b,
    config,
    test_file,
    test_class,
    test_name,
    cast(iif(opened, 1, -1) as integer) as count,
    case
        when p.may_be_gap and other_status is not null then iif(opened, 'evidence_regained', 'evidence_lost')
        when four_gpus_on_one_side then 'four_gpu_run'
        when p.may_be_gap then iif(opened, 'joined_subset', 'left_subset')
        when opened then case
            when p.status_a = 'MISSED' and other_cuda_status = 'MISSED'
                then iif(status = 'SKIPPED', 'born_skipped', 'born_missing')
            when p.status_a in ('SKIPPED', 'MISSED', 'UNKNOWN') then 'cuda_began_passing'
            else iif(status = 'SKIPPED', 'newly_skipped', 'stopped_running')
        end
        when other_status = 'PASSED' then 'enabled'
        when other_status in ('FAILED', 'ERROR') then 'now_failing'
        when other_status = 'XFAILED' then 'now_xfailed'
        when p.status_a = 'MISSED' and other_cuda_status = 'MISSED' then 'deleted'
        else 'cuda_stopped_passing'
    end as cause,
    status,
    other_status,
    other_cuda_status,
    message,
    masked_message
from (
    select
        a.sha as sha_a,
        a.lane as lane_a,
        b.sha as sha_b,
        b.lane as lane_b,
        own.config,
        n.test_file,
        n.test_class,
        n.test_name,
        _arms.arm as opened,
        iif(g.outcome_id, 'SKIPPED', 'MISSED') as status,
        (select message from _outcomes where id = g.outcome_id) as message,
        (select mask from _gap_labels l where (l.block_id, l.slot, l.outcome_id) = (g.block_id, g.slot, g.outcome_id))
            as masked_message,
        -- Null when a subset lane leaves the test out.
        iif(other.id is null, 'UNKNOWN', (
            select status from _standings where side_id = other.id and block_id = g.block_id and slot = g.slot
        )) as other_status,
        coalesce((select status from _standings where side_id = other.cuda_id and block_id = g.block_id and slot = g.slot), 'UNKNOWN')
            as other_cuda_status,
        exists (
            select 1
            from _sides x
            cross join _sides y on y.id = iif(x.id = own.id, other.id, other.cuda_id) and y.four_gpu != x.four_gpu
            cross join _verdicts v on v.side_id = iif(x.four_gpu, x.id, y.id) and v.block_id = g.block_id
            cross join _lists l on l.id = v.list_id
            cross join _codes code on code.code = substr(l.codes, g.slot + 1, 1)
            where x.id in (own.id, own.cuda_id) and code.four_gpu
        ) as four_gpus_on_one_side
    from _lanes a
    cross join _commits commit_a on commit_a.sha = a.sha and not commit_a.pruned
    cross join _lanes b
    cross join _commits commit_b on commit_b.sha = b.sha and not commit_b.pruned
    cross join _arms on _arms.arm in (0, 1)  -- tells the planner that it is small
    cross join _sides own on own.sha = iif(_arms.arm, b.sha, a.sha) and own.lane = iif(_arms.arm, b.lane, a.lane)
    left join _sides other
        on other.sha = iif(_arms.arm, a.sha, b.sha) and other.lane = iif(_arms.arm, a.lane, b.lane) and other.config = own.config
    cross join _gaps g on g.side_id = own.id
    cross join _names n on n.block_id = g.block_id and n.slot = g.slot
    where 'cuda' not in (a.lane, b.lane)
        and not exists (select 1 from _gaps where side_id = other.id and block_id = g.block_id and slot = g.slot)
)
cross join _status_pairs p on p.status_a = coalesce(other_status, 'MISSED') and p.status_b = other_cuda_status
