-- How far could UNKNOWN tests move a config's figures?
-- One row per commit, lane and config. `possible_gaps` may be gaps, `possible_tests` may belong in `cuda_total`, and
-- `possible_both` are in both groups. The range in `lanes` is made of these.
select s.sha, s.lane, s.config, m.possible_gaps, m.possible_tests, m.possible_both
from _sides s
cross join _summaries m on m.side_id = s.id
