-- Which files hold the gaps that did not run at all, and why?
-- One row per lane, file and cause. `lane` and `config` are optional.
--
-- tests: How many MISSED gaps that is.
select lane, test_file, cause, gaps as tests
from ({{ gap_groups(
    {'test_file': 'test_file', 'cause': 'cause'},
    "sha = :sha and :lane in ('', lane) and status = 'MISSED' and " ~ in_configs('config'),
    weighed='false',
) }})
order by tests desc, lane, test_file
