-- Delete the lists, outcomes and sites that nothing points to. Names stay: a test keeps its slot for ever.
delete from _layouts;

delete from _usuals where id not in (select usual_id from _chunks);

delete from _last_usuals where usual_id not in (select id from _usuals);

delete from _lists
where id not in (
    select slots_id from _chunks
    union select numbers_id from _usuals
    union select list_id from _verdicts
    union select sources_id from _verdicts
);

delete from _stored_outcomes
where id not in (
    select j.value from _usuals u cross join json_each(u.outcomes) j
    union select j.value from _chunks x cross join json_each(x.exceptions) j
    union select outcome_id from _alerts
    union select outcome_id from _gaps
    union select outcome_id from _skipped_groups
    union select outcome_id from _skip_terms
);

delete from _gap_labels where (block_id, slot, outcome_id) not in (select block_id, slot, outcome_id from _gaps);

delete from _failure_owners
where message not in (select coalesce(message, '') from _outcomes union all select message from _unnamed_failures);

delete from _skips where id not in (select skip_id from _skip_sites);

delete from _sites where id not in (select site_id from _skip_sites where site_id is not null);

delete from _stems where id not in (select stem_id from _reports union select stem_id from _stored_outcomes where stem_id is not null)
