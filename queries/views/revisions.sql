-- Has a commit changed since it was copied elsewhere?
-- One row per commit.
--
-- revision: Changes whenever the commit gains evidence or the rules change. Its text means nothing else.
-- ci_results: The results that were downloaded from CI. Only pruning lowers it.
select
    c.sha,
    coalesce((select group_concat(fingerprint, ' ') from _lanes where sha = c.sha), '')
        || ' ' || (select count(*) || ' ' || total(id) || ' ' || total(version) from _executions where sha = c.sha)
        || coalesce((select ' ' || fingerprint from _lanes where sha = c.baseline_sha and lane = 'cuda'), '')
        as revision,
    cast((
        select total(r.results) from _executions e cross join _reports r on r.execution_id = e.id
        where e.sha = c.sha and e.job_id is not null
    ) as integer) as ci_results
from _commits c
