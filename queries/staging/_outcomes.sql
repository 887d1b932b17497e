-- Every outcome, with its message put together again.
select
    id, status, failed_first, spelling, detail, signature, cause,
    cast(iif(stem_id is null, message, (select stem from _stems where _stems.id = stem_id) || message) as text) as message
from _stored_outcomes
