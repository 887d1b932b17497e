-- S3 was asked for a log that an earlier release read, and has no usable one. `sync` does not ask again.
alter table _executions add column log_is_gone integer not null default 0;
