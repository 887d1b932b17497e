-- Every test ever stored, in whichever join order suits the filter.
select k.id as block_id, t.slot, f.name as test_file, c.name as test_class, t.name as test_name, c.excluded, f.module, f.flat
from _files f
join _classes c on c.file_id = f.id
join _blocks k on k.class_id = c.id
join _tests t on t.block_id = k.id
