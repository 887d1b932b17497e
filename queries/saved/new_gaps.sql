-- Which gaps does B have that A surely did not?
-- Gaps that lost evidence may have hidden at A are left out.
select lane_b as lane, config, test_file, test_class, test_name, status, cause, message
from gap_changes
where sha_a = :sha_a and lane_a = :lane_a and sha_b = :sha_b and lane_b = :lane_b
    and count = 1 and cause not in ('evidence_regained', 'four_gpu_run')
order by config, test_file, test_class, test_name
