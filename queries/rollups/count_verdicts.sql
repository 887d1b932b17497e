-- A side's own totals.
insert or ignore into _homes
select v.block_id, s.config from _sides s cross join _verdicts v on v.side_id = s.id where s.id = :side;

update _sides
set tests = (
        select coalesce(sum(length(replace(l.codes, '-', ''))), 0)
        from _verdicts v
        cross join _lists l on l.id = v.list_id
        where v.side_id = :side
    ),
    (failed, flaky) = (select total(not a.flaky), total(a.flaky) from _alerts a where a.side_id = :side)
where id = :side
