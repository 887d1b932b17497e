-- The tests that a side's logs show to be left out, by a term or with their whole file. Look rows up by key, for tests
-- that have no verdict. `outcome_id` holds the message that names the term, and is null for an excluded file.
select side_id, block_id, slot, iif(excluded, 'excluded', 'deselected') as cause, iif(excluded, null, outcome_id) as outcome_id
from (
    select
        s.id as side_id,
        k.id as block_id,
        t.slot,
        exists (select 1 from _excluded_files where side_id = s.id and test_file = f.module) as excluded,
        {{ deselecting('s.id', 'f.module', 'c.name', 't.name') }} as outcome_id
    from _sides s
    cross join _blocks k
    cross join _tests t on t.block_id = k.id
    cross join _classes c on c.id = k.class_id
    cross join _files f on f.id = c.file_id
)
where excluded or outcome_id is not null
