-- What have people said about tests?
-- One row per test, config and field. An empty `config` holds for all; an empty `value` was cleared. The newest wins.
select test_file, test_class, test_name, config, field, value, updated_at
from _triage
