-- Count the wont_fix gaps of one side, or of every side when :side is null.
create temp table if not exists wont_fix (config, block_id, slot, primary key (config, block_id, slot)) without rowid;

delete from temp.wont_fix;

insert into temp.wont_fix
select config, block_id, slot
from (
    select configs.config, n.*
    from (
        select test_file, test_class, test_name from _triage where field = 'state' and value = 'wont_fix'
        union
        select was.test_file, was.test_class, was.test_name from _former_names was
        cross join _triage said on (said.test_file, said.test_class, said.test_name) = (was.old_file, was.old_class, was.old_name)
        where said.field = 'state' and said.value = 'wont_fix'
    ) e
    cross join _known_tests n on (n.test_file, n.test_class, n.test_name) = (e.test_file, e.test_class, e.test_name)
    cross join (select distinct config from _sides where id between coalesce(:side, 0) and coalesce(:side, 1 << 62)) configs
) test
where {{ triage_value('test', 'state') }} = 'wont_fix';

update _sides
set wont_fix = case
    when not exists (select 1 from temp.wont_fix where config = _sides.config) then 0
    when :side is not null or not (select pruned from _commits where sha = _sides.sha) then (
        select count(*)
        from temp.wont_fix w
        cross join _gaps g on (g.side_id, g.block_id, g.slot) = (_sides.id, w.block_id, w.slot)
        where w.config = _sides.config
    )
end
where id between coalesce(:side, 0) and coalesce(:side, 1 << 62) and lane != 'cuda'
