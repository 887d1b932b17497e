-- What changed on a lane between two commits?
-- One row per two commits, lane and test whose status differs. A is before and B after.
select sha_a, sha_b, lane_a as lane, config, test_file, test_class, test_name, status_a, status_b, change, message_a, message_b
from lane_diff
where lane_a = lane_b
