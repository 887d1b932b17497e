-- Today's tables, as the migrations beside this file leave them. `make docs` writes it.

CREATE TABLE _settings (name text primary key, value text not null) without rowid;
insert into _settings values ('database_id', lower(hex(randomblob(16))));

CREATE TABLE _commits (
    sha text primary key,
    kind text not null,
    branch text,
    pr integer,
    parent_sha text,
    base_sha text,          -- of a PR
    committed_at text,
    position integer,       -- orders a branch's history; null outside one
    title text,
    ingested_at text,       -- null while an ingest is under way, or after one was cut short
    pruned integer not null default 0
, baseline_sha text, torch_version text, rocm_version text) without rowid;

CREATE INDEX _commits_history on _commits (branch, position);

CREATE TABLE _requests (sha text, lane text, config text, primary key (sha, lane, config)) without rowid;

CREATE TABLE _runs (
    id integer primary key,
    sha text not null,
    workflow text not null,
    event text not null,
    branch text,
    attempt integer not null,
    status text,
    conclusion text,
    created_at text not null,
    updated_at text,
    listed text             -- the state in which its jobs were last listed
, runners_listed integer not null default 0);

CREATE INDEX _runs_sha on _runs (sha);

CREATE TABLE _jobs (
    id integer primary key,
    run_id integer not null,
    attempt integer not null,
    name text not null,
    label text,             -- its runner's, for a name that is cut short
    status text,
    conclusion text,
    started_at text,
    completed_at text,
    -- The rest is restated from the columns above and the rules.
    family text,
    kind text,
    config text,
    shard integer,
    total integer,
    runner text,
    variant text,
    lane text,
    vendor text,
    original_job_id integer,
    reason text             -- why it has no execution
, reason_kind text, build_lane text, runner_name text);

CREATE INDEX _jobs_run on _jobs (run_id);

CREATE TABLE _artifacts (
    run_id integer not null,
    source text not null,
    location text not null,
    name text not null,
    job_id integer,
    size integer,
    version text,           -- an ETag or digest
    expired integer not null default 0,
    primary key (run_id, source, location)
) without rowid;

CREATE TABLE _pages (sha text, url text, etag text not null, next_url text, primary key (sha, url)) without rowid;

CREATE TABLE _files (id integer primary key, name text not null unique, module text not null, flat text not null);

CREATE TABLE _classes (
    id integer primary key,
    file_id integer not null,
    name text not null,
    excluded integer not null,
    unique (file_id, name)
);

CREATE TABLE _blocks (id integer primary key, class_id integer not null);

CREATE INDEX _blocks_class on _blocks (class_id);

CREATE TABLE _tests (block_id integer, slot integer, name text not null, primary key (block_id, slot)) without rowid;

CREATE TABLE _stems (id integer primary key, stem text not null unique);

CREATE TABLE _executions (
    id integer primary key autoincrement,
    sha text not null,
    job_id integer unique,  -- null for an import
    name text not null,
    lane text not null,
    config text not null,
    kind text,
    shard integer,
    total integer,
    sequence integer,
    variant text not null default 'normal',
    counted integer not null default 0,
    reason text,
    reports integer,
    problem text,
    copy text,              -- lines of location and version: the artifact that was stored, then all that were read
    has_log integer not null default 0,
    ran_tests integer not null default 0,
    unreported text,        -- JSON: files that ran by the log, and had no report when it was read
    docker_image text,
    toolkit text,
    version integer not null default 0,
    pruned integer not null default 0
, slices blob, ending text, ended_badly integer not null default 0, reason_kind text, needs_token integer not null default 0, log_is_current integer not null default 0, log_is_gone integer not null default 0, job_conclusion text, last_words text, skip_lists text, passes_with_subtests text);

CREATE INDEX _executions_lane on _executions (sha, lane);

CREATE TABLE _reports (
    execution_id integer,
    place integer,
    number integer not null,    -- the same for all rows of one XML file
    file_id integer not null,
    moved integer not null,     -- to the distributed config
    stem_id integer not null,   -- the path is the stem, then the tail
    tail text not null,
    timestamp integer,
    rank integer,
    suite_ms integer,
    test_ms integer not null,
    results integer not null,
    first_chunk integer,
    last_chunk integer, stands_in integer not null default 0, tail_text as (iif(typeof(tail) = 'blob', '-' || lower(hex(tail)) || '.xml', tail)),
    primary key (execution_id, place)
) without rowid;

CREATE TABLE _incidents (
    execution_id integer not null,
    from_log integer not null,
    kind text not null,
    message text not null,
    test_file text,
    test_class text,
    test_name text,
    lines text
);

CREATE INDEX _incidents_execution on _incidents (execution_id);

CREATE TABLE _lanes (
    sha text,
    lane text,
    vendor text not null,       -- amd, nvidia, other or import
    fingerprint text not null,  -- of all that its sides were made from
    complete integer,
    sound integer,
    tests integer,
    failed integer,
    flaky integer,
    passed integer,
    cuda_total integer,
    cuda_passed integer,
    gaps integer,
    unknown integer,
    disagree_pct real,
    disagree_min_pct real,
    disagree_max_pct real,
    primary key (sha, lane)
) without rowid;

CREATE INDEX _lanes_lane on _lanes (lane);

CREATE TABLE _sides (
    id integer primary key,
    sha text not null,
    lane text not null,
    config text not null,
    cuda_id integer,            -- the side it is compared with
    track text,                 -- branch, lane and config, for a commit in a history
    position integer,
    family text,
    tie text,
    subset integer not null,
    four_gpu integer not null,
    unchecked integer not null,
    tests integer not null default 0,
    failed integer not null default 0,
    flaky integer not null default 0, unproved integer not null default 0, cuda_unproved integer not null default 0, wont_fix integer default 0, only_baseline integer not null default 0,
    unique (sha, lane, config)
);

CREATE TABLE _verdicts (
    side_id integer,
    block_id integer,
    list_id integer not null,
    sources_id integer not null, chunks text not null default '[]',
    primary key (side_id, block_id)
) without rowid;

CREATE TABLE _homes (block_id integer, config text, primary key (block_id, config)) without rowid;

CREATE TABLE _alerts (
    side_id integer,
    block_id integer,
    slot integer,
    outcome_id integer not null,
    execution_id integer not null,
    in_report integer not null, flaky integer not null default 0,
    primary key (side_id, block_id, slot)
) without rowid;

CREATE TABLE _tallies (
    side_id integer,
    status text,
    cuda_status text,
    ran integer,
    cuda_ran integer,
    tests integer not null,
    primary key (side_id, status, cuda_status, ran, cuda_ran)
) without rowid;

CREATE TABLE _summaries (
    side_id integer primary key,
    cuda_total integer not null,
    cuda_passed integer not null,
    passed integer not null,
    skipped_gaps integer not null,
    missed_gaps integer not null,
    unknown integer not null,
    failed integer not null,
    possible_gaps integer not null,
    possible_tests integer not null,    -- that CUDA may have run
    possible_both integer not null,
    excluded integer not null,
    complete integer not null
, ran integer not null default 0, passed_unmatched integer not null default 0);

CREATE TABLE _gaps (
    side_id integer,
    block_id integer,
    slot integer,
    outcome_id integer not null, missed integer not null default 0,
    primary key (side_id, block_id, slot)
) without rowid;

CREATE TABLE _gap_labels (
    block_id integer,
    slot integer,
    outcome_id integer,
    reason text,
    rule text,
    issue_url text,
    mask text,
    template text not null,
    operator text,
    dtype text, owners_id integer,
    primary key (block_id, slot, outcome_id)
) without rowid;

CREATE TABLE _triage (
    test_file text,
    test_class text,
    test_name text,
    field text,
    config text,            -- '' for every config
    value text not null,    -- '' once cleared
    updated_at text not null,
    replaced text not null, seen text not null default '[]', rivals text not null default '[]', -- JSON: the values it had before
    primary key (test_file, test_class, test_name, field, config)
) without rowid;

CREATE TABLE _statuses (status text primary key) without rowid;
insert into _statuses values ('ERROR'), ('FAILED'), ('MISSED'), ('PASSED'), ('SKIPPED'), ('UNKNOWN'), ('XFAILED');

CREATE TABLE _codes (code blob primary key, status text not null, four_gpu integer not null) without rowid;
insert into _codes values (X'45', 'ERROR', 0), (X'46', 'FAILED', 0), (X'50', 'PASSED', 0), (X'53', 'SKIPPED', 0), (X'55', 'UNKNOWN', 0), (X'58', 'XFAILED', 0), (X'65', 'ERROR', 1), (X'66', 'FAILED', 1), (X'70', 'PASSED', 1), (X'73', 'SKIPPED', 1), (X'78', 'XFAILED', 1);

CREATE TABLE _to_restate (sha text primary key) without rowid;

CREATE TABLE _statements (folder text, name text, sql text not null, primary key (folder, name));

CREATE TABLE _either (is_b integer primary key);
insert into _either values (0), (1);

CREATE TABLE _whole_files (side_id integer, file_id integer, primary key (side_id, file_id)) without rowid;

CREATE TABLE _moved_files (side_id integer, file_id integer, primary key (side_id, file_id)) without rowid;

CREATE TABLE _skipped_groups (
    side_id integer not null,
    file_id integer not null,
    test_class text,
    outcome_id integer not null
);

CREATE INDEX _skipped_groups_file on _skipped_groups (side_id, file_id);

CREATE TABLE "_losses" (
    id integer primary key,
    side_id integer not null,
    cause text not null,
    job_config text not null,
    detail text not null,
    remedy text not null,
    test_file text,
    job_id integer,
    shard text,
    expected integer not null,
    tests integer
);

CREATE INDEX _losses_side on _losses (side_id, ifnull(test_file, ''));

CREATE TABLE _blames (
    id integer primary key,
    sha text not null unique,
    at_commit integer not null,     -- 0 when a folder's files stood in for the commit's
    blamed_at text not null
);

CREATE TABLE _sites (
    id integer primary key,
    path text not null,
    line integer not null,
    kind text not null,
    text text not null,
    issue_url text,
    owners text,
    blob text not null,             -- git's id of the file's content
    commit_sha text,
    author text,
    authored_at text,
    pr integer
, condition text);

CREATE INDEX _sites_place on _sites (path, blob, line);

CREATE TABLE _skips (
    id integer primary key,
    test_file text not null,
    test_class text not null,
    test_name text not null,
    message text not null,          -- '' for none
    cause text not null,            -- '' for a test that was SKIPPED
    unique (test_file, test_class, test_name, message, cause)
);

CREATE TABLE _skip_sites (blame_id integer, skip_id integer, site_id integer, primary key (blame_id, skip_id)) without rowid;

CREATE TABLE _searches (test_file text primary key, search text not null);

CREATE TABLE _trials (
    id integer primary key,
    sha text not null,
    path text not null,
    line integer not null,
    ran_at text not null,
    hardware text not null,
    rocm_version text,
    torch_version text not null
);

CREATE TABLE _trial_tests (
    test_file text,
    test_class text,
    test_name text,
    trial_id integer,
    config text,
    runs integer not null,
    passes integer not null,
    outcome text not null,
    message text,
    primary key (test_file, test_class, test_name, trial_id, config)
) without rowid;

CREATE TRIGGER _sites_of_a_pruned_commit after update of pruned on _commits when new.pruned
begin
    delete from _skip_sites where blame_id = (select id from _blames where sha = new.sha);
    delete from _blames where sha = new.sha;
end;

CREATE TABLE _lists (id integer primary key, checksum integer not null, codes blob not null);

CREATE INDEX _lists_checksum on _lists (checksum);

CREATE TABLE _layouts (digest blob not null unique, chunks text not null, chunk_of blob);

CREATE TABLE _parts (first_slot integer primary key);
insert into _parts values (0), (16), (32), (48), (64), (80), (96), (112), (128), (144), (160), (176), (192), (208), (224), (240);

CREATE TABLE _owners (
    id integer,
    reason text collate nocase,  -- '' for any other reason, or none
    assignee text not null,
    rule text not null,
    primary key (id, reason)
) without rowid;

CREATE INDEX _triage_wont_fix on _triage (test_file) where field = 'state' and value = 'wont_fix';

CREATE TABLE _triage_edits (
    id integer primary key autoincrement,
    made_at text not null,
    description text not null,
    changes text not null  -- JSON: a list of test, field, values before and values after
);

CREATE TABLE _pull_requests (number integer primary key, head_sha text not null, base_sha text not null);

CREATE TABLE _gap_starts (
    branch text,
    lane text,
    config text,
    block_id integer,
    slot integer,
    position integer,
    sha text not null,
    at_least integer not null,  -- nothing stored shows that it was not a gap before
    passed_position integer,
    passed_sha text,
    primary key (branch, lane, config, block_id, slot, position)
) without rowid;

CREATE TABLE _state_lists (id integer primary key, letters text not null unique);

CREATE TABLE _pruned_states (
    side_id integer,
    block_id integer,  -- 0 stands for every block that has no row
    list_id integer not null,
    primary key (side_id, block_id)
) without rowid;

CREATE TABLE _outdated_lanes (sha text, lane text, primary key (sha, lane)) without rowid;

CREATE TABLE _format_1_gap_runs (
    branch text,
    lane text,
    config text,
    block_id integer,
    slot integer,
    first integer,
    last integer not null,  -- the last position that is known to be in the run
    just_before integer,
    passed_at integer,
    primary key (branch, lane, config, block_id, slot, first)
) without rowid;

CREATE TABLE _daily_sizes (day text primary key, bytes integer not null) without rowid;

CREATE INDEX _jobs_missing_builds on _jobs (run_id) where build_lane is not null;

CREATE TABLE _other_failures (
    side_id integer not null,
    execution_id integer not null,
    test_file text,
    test_class text,
    test_name text,
    status text not null,
    message text not null,
    signature text not null,
    cause text not null
);

CREATE INDEX _other_failures_side on _other_failures (side_id, test_file);

CREATE INDEX _other_failures_signature on _other_failures (signature);

CREATE TABLE _failure_changes (
    branch text,
    lane text,
    config text,
    block_id integer,
    slot integer,
    position integer,
    sha text not null,
    signature text,             -- null when it stopped failing
    was text,                   -- the signature before. Null when it did not fail
    before_position integer,    -- of that earlier commit, for a failure. Null when none is stored
    passed_position integer,    -- of the last pass, for a test that begins to fail
    passed_sha text,
    until integer,              -- the position of the test's next row, or else one past any commit's
    primary key (branch, lane, config, block_id, slot, position)
) without rowid;

CREATE INDEX _failure_changes_position
on _failure_changes (branch, lane, config, position, before_position, passed_position, signature, was);

CREATE INDEX _gap_starts_position on _gap_starts (branch, lane, config, position, passed_position);

CREATE INDEX _failure_changes_until on _failure_changes (branch, lane, config, until, signature) where signature is not null;

CREATE INDEX _failure_changes_signature on _failure_changes (signature, branch, lane, until, position, before_position)
where signature is not null;

CREATE TABLE _failure_owners (
    test_name text,
    test_class text,
    test_file text,
    message text,
    assignee text not null,
    rule text not null,
    primary key (test_name, test_class, test_file, message)
) without rowid;

CREATE INDEX _alerts_flaky on _alerts (side_id, flaky) where flaky;

CREATE INDEX _commits_baseline on _commits (baseline_sha) where baseline_sha is not null;

CREATE TABLE _team_imports (sha text, lane text, primary key (sha, lane)) without rowid;

CREATE INDEX _lanes_imported on _lanes (vendor) where vendor = 'import';

CREATE TABLE _skip_lists (side_id integer, test_file text, list integer, primary key (side_id, test_file, list)) without rowid;

CREATE TABLE _skip_terms (
    side_id integer,
    list integer,
    place integer,
    needle text not null,
    other_needles text not null,  -- JSON: the other words of `(TestA and test_x)`
    term text not null,
    outcome_id integer not null,
    primary key (side_id, list, place)
) without rowid;

CREATE INDEX _skip_terms_outcome on _skip_terms (side_id, outcome_id);

CREATE TABLE _excluded_files (side_id integer, test_file text, primary key (side_id, test_file)) without rowid;

CREATE TABLE _device_suffixes (suffix text primary key) without rowid;
insert into _device_suffixes values (''), ('_cpu'), ('_cuda'), ('_hpu'), ('_meta'), ('_mps'), ('_xpu');

CREATE TABLE _renames (
    branch text,
    lane text,
    config text,
    position integer,
    test integer,                   -- block_id * 256 + slot
    old_position integer not null,  -- of the commit that it was paired with
    old_test integer not null,
    primary key (branch, lane, config, position, test)
) without rowid;

CREATE TABLE _former_names (
    test_file text not null,
    test_class text not null,
    test_name text not null,
    old_file text not null,
    old_class text not null,
    old_name text not null,
    old_block_id integer not null,
    old_slot integer not null,
    until integer not null          -- the position at which it lost that name
);

CREATE INDEX _former_names_test on _former_names (test_name, test_class, test_file, until);

CREATE TABLE _usuals (
    id integer primary key,
    numbers_id integer not null,    -- a list: each slot's place in `outcomes`
    outcomes text not null,         -- JSON: the ids of its distinct outcomes
    unique (numbers_id, outcomes)
);

CREATE TABLE _last_usuals (block_id integer, series integer, usual_id integer not null, primary key (block_id, series)) without rowid;

CREATE TABLE _chunks (
    id integer primary key autoincrement,
    execution_id integer not null,
    block_id integer not null,
    slots_id integer not null,      -- a list: each result's slot
    usual_id integer not null,
    exceptions text,                -- JSON: by slot, the id of each outcome that is not the usual one
    high text,
    low text not null
);

CREATE TABLE _stored_outcomes (
    id integer primary key,
    digest blob,        -- null for a message with an address, which never recurs
    status text not null,
    failed_first integer not null,
    spelling integer not null,
    signature text,     -- of a failure, as is `cause`. They come first, so that reading them skips no traceback
    cause text,
    stem_id integer,    -- such a message up to its address. `message` is then the rest
    message text,
    detail text
);

CREATE UNIQUE INDEX _outcomes_digest on _stored_outcomes (digest) where digest is not null;

CREATE INDEX _outcomes_to_sign on _stored_outcomes (id) where signature is null and status in ('FAILED', 'ERROR');

CREATE TABLE _patch_files (name blob, digest text, primary key (name, digest)) without rowid;

CREATE TABLE _kept_commits (sha text primary key) without rowid;
