-- Each test's file, class and name.
select t.block_id, t.slot, f.name as test_file, c.name as test_class, t.name as test_name, k.class_id, c.file_id, f.module
from _tests t
{{ join_block('t.block_id') }}
