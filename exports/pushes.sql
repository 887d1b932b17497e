-- One row when a push of a commit starts, and one when it is done. Rows are only ever added, so machines need no lock.
-- `loads` says, for each table, which rows are this copy's.
create table if not exists _pushes (
    sha String,
    id String,
    done UInt8,
    loads Map(String, String),
    repo String,
    pruned UInt8,
    forced UInt32,
    ci_results UInt64,
    ingested_at String,
    digests Map(String, String),
    pushed_at DateTime64(6, 'UTC') default now64(6)
)
engine = MergeTree order by sha
