-- Which tests, files and jobs failed on a commit, and with which signature?
-- The filters match as they do for gaps. `new_since` keeps what that commit surely did not have, with this signature.
select *
from failures f
where sha = :sha
    and (:lane = '' or lane = :lane)
    and (:signature = '' or signature = :signature)
    and {{ test_filters() }}
    and (:test = '' or trim(test_file || '::' || coalesce(nullif(test_class, '') || '::', '') || test_name) = :test)
    and (:message = '' or instr(lower(message), lower(:message)) or instr(lower(exception), lower(:message)))
    and (:assignee = '' or coalesce(assignee, '(none)') = :assignee collate nocase)
    and (:untriaged in ('', '0') or not triaged)
    and (:state = '' or state = lower(:state))
    and (:ticket = '' or coalesce(ticket, '(none)') = :ticket collate nocase)
    and (:since = '' or instr(coalesce(since_sha, '(none)'), lower(:since)) = 1)
    and (:new_since = '' or iif(
        test_name is null,
        (lane, config, coalesce(test_file, ''), signature) not in (
            select lane, config, coalesce(test_file, ''), signature from _unnamed_failures where sha = :new_since
        ),
        (
            select t.status is not 'UNKNOWN' and (select signature from _outcomes where id = t.outcome_id and status = t.status) is not f.signature
            from _sides s
            cross join _names n on (n.test_file, n.test_class, n.test_name) = (f.test_file, f.test_class, f.test_name)
            cross join _sides own on (own.sha, own.lane, own.config) = (f.sha, f.lane, f.config)
            {{ join_partner('moved', 'own.id', 's.id', 'n.block_id', 'n.slot') }}
            cross join _test_statuses t
                on t.side_id = s.id and t.block_id = coalesce(moved.block_id, n.block_id) and t.slot = coalesce(moved.slot, n.slot)
            where (s.sha, s.lane, s.config) = (:new_since, f.lane, f.config)
        )
    ))
order by lane, config, test_file, test_class, test_name
