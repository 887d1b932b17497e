-- For each commit, the newest of its recent commits on which a ROCm lane ran a config: both complete, and incomplete.
select r.sha, c.lane, c.config, c.complete, c.sha as run_sha, max(r.position) as position
from _recent_commits r
cross join _rocm_configs c on c.sha = r.recent_sha
where c.tests
group by r.sha, c.lane, c.config, c.complete
