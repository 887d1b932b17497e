-- A failure's signature, and its innermost exception's line as written. Other outcomes have neither.
alter table _outcomes add column signature text;
alter table _outcomes add column cause text;

-- The failures that an earlier release stored. The upgrade signs them, which leaves this empty.
create index _outcomes_to_sign on _outcomes (id) where signature is null and status in ('FAILED', 'ERROR');
