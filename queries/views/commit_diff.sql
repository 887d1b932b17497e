-- What changed on a lane between two commits?
-- One row per two commits, lane and test whose status differs or that moved. A is before and B after.
select
    sha_a, sha_b, lane_a as lane, config, test_file, test_class, test_name, status_a, status_b, change, message_a, message_b,
    old_test_file, old_test_class, old_test_name
from lane_diff
where lane_a = lane_b
