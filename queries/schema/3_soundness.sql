-- A loss that names no file is now unsound, whatever its cause. Pruned commits are never judged again, so it is set here.
update _lanes set sound = 0
where exists (
    select 1 from _sides s cross join _losses l on l.side_id in (s.id, s.cuda_id)
    where s.sha = _lanes.sha and s.lane = _lanes.lane
        and l.expected and l.test_file is null and l.cause not in ('ended_early', 'pruned')
);
