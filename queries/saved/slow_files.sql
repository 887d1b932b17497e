-- Which test files are slow?
-- Against the same lane on the commit `before`, or else against CUDA. Keeps files that take `ratio` times as long
-- (default 1.5) and `seconds` more (default 10). A file that may have lost part of its results is left out.
with times as materialized (
    {{ file_totals(':before, ' ~ cuda_sha(':sha')) }}
)

select
    own.lane,
    own.config,
    own.test_file,
    own.seconds,
    base.seconds as base_seconds,
    own.seconds - base.seconds as extra_seconds,
    own.seconds / base.seconds as ratio,
    own.results,
    base.results as base_results,
    base.sha as base_sha,
    base.lane as base_lane
from times own
join times base on (base.sha, base.lane, base.config, base.test_file)
    = (iif(:before = '', {{ cuda_sha(':sha') }}, :before), iif(:before = '', 'cuda', own.lane), own.config, own.test_file)
where own.sha = :sha and (:lane = '' or own.lane = :lane) and (own.sha, own.lane) != (base.sha, base.lane)
    and own.seconds >= base.seconds * cast(coalesce(nullif(:ratio, ''), 1.5) as real)
    and own.seconds - base.seconds >= cast(coalesce(nullif(:seconds, ''), 10) as real)
    and (own.results = base.results or not exists (
        select 1 from losses l
        where l.sha in (own.sha, base.sha) and l.lane in (own.lane, base.lane) and l.config = own.config
            and coalesce((select module from _files where name = l.test_file), l.test_file, own.test_file) = own.test_file
    ))
order by extra_seconds desc, own.lane, own.config, own.test_file
