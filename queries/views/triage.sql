-- What have people said about tests and signatures?
-- One row per test, config and field. Of a row for one config and a row for all, the newer holds.
-- A signature's rows have an empty `test_file`, the `test_class` `signature`, and its id as `test_name`.
--
-- config: Empty when it holds for every config.
-- field: `skip_reason`, `assignee`, `comments`, `state`, `ticket` or `review_by`.
-- value: What was said. Empty when it was cleared.
-- updated_at: When, in UTC.
-- replaced: A JSON list of up to 20 earlier values. Null when there are none.
-- rivals: A JSON list of the values that lost a conflict to this one, until it is next changed. Null when there are none.
select
    test_file, test_class, test_name, config, field, value, updated_at,
    nullif(replaced, '[]') as replaced, nullif(rivals, '[]') as rivals
from _triage
