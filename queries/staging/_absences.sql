-- How a side shows a test of this class that it has no verdict for. Null means no row.
-- This is the only definition of MISSED and UNKNOWN. Losses are stored in their order of precedence.
select
    side_id,
    class_id,
    loss_id,
    {{ absent_status('loss_id is not null', 'left_out') }} as status
from (
    select
        s.id as side_id,
        c.id as class_id,
        s.subset or exists (select 1 from _moved_files where side_id = s.id and file_id = f.id) as left_out,
        -- Most sides have lost nothing, and then cost one look-up.
        case when exists (select 1 from _losses where side_id = s.id) then (
            select l.id
            from _losses l
            where l.side_id = s.id
                and ifnull(l.test_file, '') in ('', f.name, f.module, f.flat)
                and {{ hides(
                    'l.cause',
                    'l.test_file is null',
                    'l.test_file in (f.name, f.module, f.flat)',
                    'exists (
                        select 1 from _files named cross join _whole_files w on w.side_id = s.id and w.file_id = named.id
                        where named.name in (f.name, f.module)
                    )',
                    ran_any('s.id', 'id', 'c.id'),
                ) }}
            order by l.cause != 'pruned', l.id
            limit 1
        ) end as loss_id
    from _sides s
    cross join _classes c
    cross join _files f on f.id = c.file_id
)
