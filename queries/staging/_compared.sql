-- Every test that has a verdict on either of two sides of one config.
-- Blocks line up across sides, so a filter on `codes_differ` passes over 256 equal tests at a time, and then 16.
select
    a.id as side_a,
    b.id as side_b,
    a.cuda_id as cuda_a,
    a.sha as sha_a,
    a.lane as lane_a,
    b.sha as sha_b,
    b.lane as lane_b,
    a.config,
    f.name as test_file,
    c.name as test_class,
    t.name as test_name,
    c.excluded,
    k.id as block_id,
    t.slot,
    la.codes as codes_a,
    lb.codes as codes_b,
    la.codes is not lb.codes
        and substr(la.codes, part.first_slot + 1, 16) is not substr(lb.codes, part.first_slot + 1, 16)
        and substr(la.codes, t.slot + 1, 1) is not substr(lb.codes, t.slot + 1, 1) as codes_differ,
    code_a.code is not null as ran_a,
    code_b.code is not null as ran_b,
    code_a.code as code_a,
    code_b.code as code_b,
    coalesce(code_a.status, case
        when absent_a.status is not 'MISSED' then absent_a.status
        when apart.is_b then 'UNKNOWN'
        -- A test that only a baseline of another commit has may not be in the run's source, and then has no status.
        when b.id is not a.cuda_id or a.sha = b.sha or {{ is_in_source('a', 'c', 'f', 't') }} then 'MISSED'
    end) as status_a,
    absent_a.status as absent_a,
    coalesce(code_b.status, iif(apart.is_b and absent_b.status = 'MISSED', 'UNKNOWN', absent_b.status)) as status_b,
    apart.is_b as no_shared_file,
    a.four_gpu != b.four_gpu and 1 in (code_a.four_gpu, code_b.four_gpu) as four_gpus_on_one_side
from _sides a
cross join _sides b on b.config = a.config
-- Joined, so that it is worked out once for the two sides.
cross join _either apart on apart.is_b = {{ share_no_file('a', 'b') }}
-- First A's blocks, then those that only B has. SQLite 3.35 has no full join.
cross join _either on _either.is_b in (0, 1)
cross join _verdicts v on v.side_id = case _either.is_b when 0 then a.id else b.id end
left join _verdicts va on va.side_id = a.id and va.block_id = v.block_id
left join _verdicts vb on vb.side_id = b.id and vb.block_id = v.block_id
left join _lists la on la.id = va.list_id
left join _lists lb on lb.id = vb.list_id
{{ join_block('v.block_id') }}
-- Joined, not selected, so that each is worked out once for a block.
left join _statuses absent_a on absent_a.status = (select status from _absences where side_id = a.id and class_id = c.id)
left join _statuses absent_b on absent_b.status = (select status from _absences where side_id = b.id and class_id = c.id)
cross join _parts part on part.first_slot < max(length(coalesce(la.codes, '')), length(coalesce(lb.codes, '')))
cross join _tests t on t.block_id = k.id and t.slot between part.first_slot and part.first_slot + 15
left join _codes code_a on code_a.code = substr(la.codes, t.slot + 1, 1)
left join _codes code_b on code_b.code = substr(lb.codes, t.slot + 1, 1)
where (_either.is_b = 0 or va.side_id is null)
    and coalesce(code_a.code, code_b.code) is not null
