-- How does each verdict enter a diff? With `diff_absences`, it lets another database compute `commit_diff`.
-- One row per commit, lane and test. `status` is UNKNOWN for a skip that a lost job might have overruled. `four_gpu` is 1
-- when a 4-GPU job ran the test. `module` and `flat_name` are what a log and a torchrun suite call its file.
select
    s.sha,
    s.lane,
    s.config,
    f.name as test_file,
    c.name as test_class,
    t.name as test_name,
    code.status,
    code.four_gpu,
    (select message from _outcomes where id = json_extract(l.items, '$[' || t.slot || ']')) as message,
    f.module,
    f.flat as flat_name
from _sides s
cross join _verdicts v on v.side_id = s.id
cross join _lists l on l.id = v.list_id
cross join _blocks k on k.id = v.block_id
cross join _classes c on c.id = k.class_id
cross join _files f on f.id = c.file_id
cross join _tests t on t.block_id = k.id
cross join _codes code on code.code = substr(l.codes, t.slot + 1, 1)
