-- The tests that a side's logs show to be left out, by a term or with their whole file. Look rows up by key, for tests
-- that have no verdict. `outcome_id` holds the message that names the term, and is null for an excluded file.
select side_id, block_id, slot, iif(excluded, null, outcome_id) as outcome_id
from (
    select
        s.id as side_id,
        n.block_id,
        n.slot,
        exists (select 1 from _excluded_files where side_id = s.id and test_file = n.module) as excluded,
        {{ deselecting('s.id', 'n.module', 'n.test_class', 'n.test_name') }} as outcome_id
    from _sides s
    cross join _names n
)
where excluded or outcome_id is not null
