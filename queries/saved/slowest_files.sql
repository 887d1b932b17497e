-- Which test files take longest?
-- A commit's files on each lane, by the time of their results in the jobs that count. `lane` and `config` are optional.
--
-- seconds: The sum of its results' times, retries and every backend included. Of a torchrun, the slowest rank's.
-- share_pct: Its share of the lane's time, in the configs asked for.
-- results: How many results that is.
-- cuda_seconds: The same sum on CUDA.
with times as materialized (
    {{ file_totals(cuda_sha(':sha'), "(sha = :sha or lane = 'cuda')") }}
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
