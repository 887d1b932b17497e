-- Delete the lists and outcomes that nothing points to. Names stay: a test keeps its slot for ever.
delete from _memos;

delete from _lists
where id not in (
    select tests_id from _chunks
    union select outcomes_id from _chunks
    union select list_id from _verdicts
    union select sources_id from _verdicts
);

delete from _outcomes
where id not in (
    select j.value
    from _lists l
    cross join json_each(l.items) j
    where l.id in (select outcomes_id from _chunks union select list_id from _verdicts)
);

delete from _gap_labels where (block_id, slot, outcome_id) not in (select block_id, slot, outcome_id from _gaps);

delete from _stems where id not in (select stem_id from _reports)
