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
    and {{ owner_and_age_filters() }}
    and (:new_since = '' or iif(
        test_name is null,
        (lane, config, coalesce(test_file, ''), signature) not in (
            select lane, config, coalesce(test_file, ''), signature from _unnamed_failures where sha = :new_since
        ),
        {{ is_new_failure() }}
    ))
order by lane, config, test_file, test_class, test_name
