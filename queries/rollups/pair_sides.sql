-- Give each side of a commit the CUDA side that it is compared with: the commit's own, or its baseline's.
update _sides
set cuda_id = (
    select id from _sides cuda
    where cuda.sha = (select coalesce(baseline_sha, sha) from _commits where sha = :sha)
        and cuda.lane = 'cuda' and cuda.config = _sides.config
)
where sha = :sha and lane != 'cuda';

-- Outside a PR, a run that picks its tests makes the commit incomplete, unless it ran every class that the other side did.
update _losses
set expected = (select kind from _commits where sha = :sha) != 'pr' and (
    select count(*) = 0 or max(exists (
        select 1
        from _verdicts v
        cross join _blocks k on k.id = v.block_id
        where v.side_id = other.id
            and (select loss_id from _absences where side_id = own.id and class_id = k.class_id) is not null
    ))
    from _sides own
    cross join _sides other on other.sha = :sha and (other.id = own.cuda_id or (other.cuda_id = own.id and not {{ is_aside('other') }}))
    where own.id = _losses.side_id
)
where cause = 'not_picked' and side_id in (
    select s.id from _sides s cross join _lanes l using (sha, lane) where s.sha = :sha and l.vendor != 'other'
)
