-- How long did each shard's test files take?
-- One row per shard and file of a commit, lane and job config, the slowest first.
--
-- shard: The job's shard number.
-- seconds: The sum of its results' times, in every backend. Of a torchrun, the slowest rank's.
select shard, max(total) as total, module, sum(seconds) as seconds
from (
    {{ file_times("sha = :sha and lane = :lane and config = :config") }}
)
group by shard, module
order by seconds desc, module
