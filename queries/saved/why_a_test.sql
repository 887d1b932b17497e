-- Where does a test stand on one commit, and why?
-- One row per config and lane. `cause` explains MISSED and UNKNOWN. The columns from `skip_reason` on, other than
-- `job_id`, are set for a gap. `since_sha`, `last_passed_sha`, `compare_url` and `since_at_least` are set for a failure too.
--
-- signature: Of a failure.
-- job_id: The job that decided its status, or for UNKNOWN, the one whose evidence was lost.
-- site_text: The site's source, on one line.
-- site_author: Who last changed that line, in `site_commit_sha` and `site_pr`, at `site_authored_at`.
-- site_owners: Its file's `# Owner(s)` labels.
-- trial_outcome: Of the newest `parity unskip --run` that ran the test, on whichever commit: `passed` when every run did.
-- trial: That trial, in words.
{% set is_it = 'test_file = :test_file and test_class = :test_class and test_name = :test_name' -%}
with statuses as materialized (
    select *, max(status != 'MISSED') over (partition by config) as in_config, max(status != 'MISSED') over () as anywhere
    from test_history
    where sha in (:sha, {{ cuda_sha(':sha') }}) and (sha = :sha or lane = 'cuda') and {{ is_it }}
),

own_gaps as materialized (
    select *
    from gaps
    where sha = :sha and lane || ' ' || config in (select lane || ' ' || config from statuses where status in ('SKIPPED', 'MISSED'))
        and {{ is_it }}
),

own_sites as materialized (
    select *
    from gap_sites
    where sha = :sha and lane || ' ' || config in (select lane || ' ' || config from own_gaps where site is not null) and {{ is_it }}
),

own_failures as materialized (
    select *
    from failures
    where sha = :sha and exists (select 1 from statuses where status in ('FAILED', 'ERROR')) and {{ is_it }}
),

own_trials as materialized (
    select * from trial_runs where {{ is_it }} and newest
)

select
    s.sha,
    s.lane,
    s.config,
    s.test_file,
    s.test_class,
    s.test_name,
    s.status,
    s.flaky,
    s.seconds,
    s.message,
    s.cause,
    s.cause_detail,
    (select url from jobs where id = coalesce(s.lost_job_id, s.job_id)) as job_url,
    (select excluded from tests where {{ is_it }}) as excluded,
    cast(g.sha is not null as integer) as is_gap,
    g.skip_reason,
    g.rule,
    g.assignee,
    g.comments,
    coalesce(g.issue_url, b.issue_url) as issue_url,
    coalesce(g.since_sha, f.since_sha) as since_sha,
    coalesce(g.last_passed_sha, f.last_passed_sha) as last_passed_sha,
    coalesce(g.compare_url, {{ compare_url('f') }}) as compare_url,
    coalesce(s.lost_job_id, s.job_id) as job_id,
    coalesce(g.since_at_least, iif(f.since_sha is null, null, f.last_passed_sha is null)) as since_at_least,
    g.state,
    g.ticket,
    g.review_by,
    g.owner_rule,
    g.site,
    g.site_url,
    b.text as site_text,
    b.author as site_author,
    b.authored_at as site_authored_at,
    b.commit_sha as site_commit_sha,
    b.pr as site_pr,
    b.owners as site_owners,
    t.outcome as trial_outcome,
    t.passes || '/' || t.runs || ' runs passed with ' || t.site || ' lifted'
        || coalesce(', on ' || t.hardware, '') || coalesce(', ROCm ' || t.rocm_version, '')
        || ', at ' || iif(length(t.sha) = 40, substr(t.sha, 1, 9), t.sha)
        || iif(t.outcome = 'passed', '', '; ' || replace(t.outcome, '_', ' ') || coalesce(': ' || t.message, '')) as trial,
    f.signature
from statuses s
left join own_gaps g on g.lane = s.lane and g.config = s.config
left join own_failures f on f.lane = s.lane and f.config = s.config
left join own_sites b on b.lane = s.lane and b.config = s.config
left join own_trials t on t.config = g.config
where s.in_config or not s.anywhere
order by s.config, s.lane = 'cuda', s.lane
