-- Which tests pass on CUDA but are skipped or missing here, why, and since when?
-- One row per commit, lane and gap. `skip_reason` comes from triage, else from the rule named in `rule`. `since_sha`
-- begins its unbroken run as a gap, and is null outside a branch's history.
select
    sha,
    lane,
    config,
    test_file,
    test_class,
    test_name,
    status,
    message,
    coalesce(own_reason, reason) as skip_reason,
    assignee,
    comments,
    since_sha,
    last_passed_sha,
    'https://github.com/' || (select value from _settings where name = 'repo')
        || '/compare/' || last_passed_sha || '...' || since_sha as compare_url,
    case when own_reason is null then rule end as rule,
    cast(coalesce(own_reason, assignee, comments) is not null as integer) as triaged,
    issue_url,
    cause,
    mask as masked_message,
    template,
    operator,
    dtype,
    cuda_seconds
from (
    select
        s.sha,
        s.lane,
        s.config,
        n.test_file,
        n.test_class,
        n.test_name,
        case when g.outcome_id then 'SKIPPED' else 'MISSED' end as status,
        (select message from _outcomes where id = g.outcome_id) as message,
        (
            select nullif(value, '') from _triage r
            where (r.test_file, r.test_class, r.test_name, r.field) = (n.test_file, n.test_class, n.test_name, 'skip_reason')
                and r.config in ('', s.config)
            order by r.updated_at desc, r.config desc
        ) as own_reason,
        (
            select nullif(value, '') from _triage r
            where (r.test_file, r.test_class, r.test_name, r.field) = (n.test_file, n.test_class, n.test_name, 'assignee')
                and r.config in ('', s.config)
            order by r.updated_at desc, r.config desc
        ) as assignee,
        (
            select nullif(value, '') from _triage r
            where (r.test_file, r.test_class, r.test_name, r.field) = (n.test_file, n.test_class, n.test_name, 'comments')
                and r.config in ('', s.config)
            order by r.updated_at desc, r.config desc
        ) as comments,
        (
            select o.sha from _openings o
            where (o.track, o.block_id, o.slot) = (s.track, g.block_id, g.slot) and o.position <= s.position
            order by o.position desc
        ) as since_sha,
        (
            select o.passed_sha from _openings o
            where (o.track, o.block_id, o.slot) = (s.track, g.block_id, g.slot) and o.position <= s.position
            order by o.position desc
        ) as last_passed_sha,
        case when not g.outcome_id then (
            select cause from _causes where side_id = s.id and block_id = g.block_id and slot = g.slot
        ) end as cause,
        (select seconds from _standings where side_id = s.cuda_id and block_id = g.block_id and slot = g.slot)
            as cuda_seconds,
        l.reason,
        l.rule,
        l.issue_url,
        l.mask,
        l.template,
        l.operator,
        l.dtype
    from _sides s
    cross join _gaps g on g.side_id = s.id
    cross join _names n on n.block_id = g.block_id and n.slot = g.slot
    cross join _gap_labels l on l.block_id = g.block_id and l.slot = g.slot and l.outcome_id = g.outcome_id
)
