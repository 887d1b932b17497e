-- The gaps that only one of two commits and lanes has. `opened` is 1 when that is B. The `other` columns describe the one
-- without the gap, where a test that moved has its other name.
select
    a.sha as sha_a,
    a.lane as lane_a,
    b.sha as sha_b,
    b.lane as lane_b,
    own.config,
    n.test_file,
    n.test_class,
    n.test_name,
    _either.is_b as opened,
    iif(g.outcome_id, 'SKIPPED', 'MISSED') as status,
    (select message from _outcomes where id = g.outcome_id) as message,
    (select mask from _gap_labels l where (l.block_id, l.slot, l.outcome_id) = (g.block_id, g.slot, g.outcome_id))
        as masked_message,
    -- Null when a subset lane leaves the test out.
    iif(other.id is null, 'UNKNOWN', {{ on_side('status', 'other.id', 'g', 'moved') }}) as other_status,
    coalesce({{ on_side('status', 'other.cuda_id', 'g', 'moved') }}, 'UNKNOWN') as other_cuda_status,
    moved.slot is null and exists (
        select 1
        from _sides x
        cross join _sides y on y.id = iif(x.id = own.id, other.id, other.cuda_id) and y.four_gpu != x.four_gpu
        where x.id in (own.id, own.cuda_id) and {{ of_verdict('four_gpu', 'iif(x.four_gpu, x.id, y.id)', 'g.block_id', 'g.slot') }}
    ) as four_gpus_on_one_side
from _lanes a
cross join _commits commit_a on commit_a.sha = a.sha and not commit_a.pruned
cross join _lanes b
cross join _commits commit_b on commit_b.sha = b.sha and not commit_b.pruned
cross join _either on _either.is_b in (0, 1)  -- tells the planner that it is small
cross join _sides own on own.sha = iif(_either.is_b, b.sha, a.sha) and own.lane = iif(_either.is_b, b.lane, a.lane)
left join _sides other
    on other.sha = iif(_either.is_b, a.sha, b.sha) and other.lane = iif(_either.is_b, a.lane, b.lane) and other.config = own.config
cross join _gaps g on g.side_id = own.id
cross join _names n on n.block_id = g.block_id and n.slot = g.slot
{{ join_partner('moved', 'own.id', 'other.id', 'g.block_id', 'g.slot') }}
where 'cuda' not in (a.lane, b.lane)
    and not exists (select 1 from _gaps where side_id = other.id and block_id = g.block_id and slot = g.slot)
    and not exists (select 1 from _gaps where side_id = other.id and block_id = moved.block_id and slot = moved.slot)
