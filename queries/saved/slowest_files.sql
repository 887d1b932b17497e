-- Which test files take longest?
-- A commit's files on each lane, by the time of their results in the jobs that count. `lane` and `config` are optional.
--
-- seconds: The sum of its results' times, retries and every backend included. Of a torchrun, the slowest rank's.
-- share_pct: Its share of the lane's time, in the configs asked for.
-- results: How many results that is.
-- cuda_seconds: The same sum on CUDA.
with times as materialized (
    select sha, lane, verdict_config as config, module as test_file, sum(seconds) as seconds, sum(results) as results
    from (
        {{ file_times("sha in (:sha, " ~ cuda_sha(':sha') ~ ") and (sha = :sha or lane = 'cuda') and (:lane = '' or lane in (:lane, 'cuda'))") }}
    )
    where {{ in_configs('verdict_config') }}
    group by sha, lane, verdict_config, module
)

select
    own.lane,
    own.config,
    own.test_file,
    own.seconds,
    100 * own.seconds / sum(own.seconds) over (partition by own.lane) as share_pct,
    own.results,
    cuda.seconds as cuda_seconds
from times own
left join times cuda on (cuda.lane, cuda.config, cuda.test_file) = ('cuda', own.config, own.test_file)
where own.sha = :sha and :lane in ('', own.lane)
order by own.seconds desc, own.lane, own.config, own.test_file
