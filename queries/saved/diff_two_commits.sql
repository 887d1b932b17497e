-- What changed between two commits?
-- `sha_a` is before and `sha_b` after. `lane`, `config` and `change` are optional. Regressions come first.
select lane, config, test_file, test_class, test_name, status_a, status_b, change, message_a, message_b,
    old_test_file, old_test_class, old_test_name
from commit_diff
where sha_a = :sha_a and sha_b = :sha_b
    and :lane in ('', lane) and {{ in_configs('config') }} and :change in ('', change)
order by
    instr(' regressed newly_skipped removed fixed unskipped added renamed changed unknown ', ' ' || change || ' '),
    lane, config, test_file, test_class, test_name
