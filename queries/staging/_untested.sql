-- Each untested test with its message. That is looked up outside the union, so that a count does not pay for it.
select
    t.sha,
    t.config,
    t.test_file,
    t.test_class,
    t.test_name,
    t.lane,
    t.kind,
    (
        select (select message from _outcomes where id = {{ verdict_outcome_id() }})
        from _verdicts v
        cross join _lists sources on sources.id = v.sources_id
        where v.side_id = t.side_id and v.block_id = t.block_id
    ) as message,
    case when t.lane is null then (
        select other.config
        from _homes home
        cross join _sides other on other.sha = t.sha and other.config = home.config
        where home.block_id = t.block_id and home.config != t.config and other.id not in (select id from _sides_aside)
            and {{ of_verdict('status', 'other.id', 't.block_id', 't.slot') }} not in ('SKIPPED', 'UNKNOWN')
        order by home.config
    ) end as ran_in_config
from _untested_slots t
