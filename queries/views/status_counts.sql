-- How many tests have each pair of statuses?
-- One row per commit, lane, config and pair: the `parity` view, counted. `ran` and `cuda_ran` say which sides have a verdict.
select s.sha, s.lane, s.config, t.status, t.cuda_status, t.ran, t.cuda_ran, t.tests
from _sides s
cross join _tallies t on t.side_id = s.id
