-- The configs of each commit's ROCm lanes and imported lanes.
select c.sha, c.lane, c.config, c.tests, c.complete
from configs c
where c.lane != 'cuda' and (select vendor from lanes l where l.sha = c.sha and l.lane = c.lane) in ('amd', 'import')
